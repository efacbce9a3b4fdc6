#include "actors/connectors/file/sink_settings.hpp"

#include <fmt/core.h>

#include <meander/error.hpp>

#include "actors/connectors/saved_bytes.hpp"

namespace meander {

void earlier_file::if_unchanged(files& node_files, bool shared, const std::function<void()>& destroy) const {
  const auto is_unchanged = [&] {
    const auto now = node_files.inspect(path);
    return now && now->size == size && now->modified_ns == modified_ns;
  };
  if (!is_unchanged()) return;
  const auto lock = shared ? node_files.lock(path) : nullptr;
  if (is_unchanged()) destroy();
}

std::string seal_bytes(const sink_settings& settings, const sink_seal& seal) {
  return to_saved_bytes(settings.existing == if_exists::append ? sink_seal{} : seal);
}

std::optional<sink_seal> inherited_seal(const task_context& context) {
  if (!context.owns_output) return std::nullopt;
  return context.earlier_seal.empty() ? sink_seal{} : from_saved_bytes<sink_seal>(context.earlier_seal);
}

void require_own_output(const std::optional<sink_seal>& inherited, file& existing, const std::string& path) {
  if (inherited && inherited->written.begins(existing) &&
      (!inherited->complete || existing.size() == inherited->written.size))
    return;
  throw fatal_error(fmt::format("{} already exists{}; remove it, or set `if_exists` to `replace` or `append`",
                                path, inherited ? ", and is not as this job left it" : ""));
}

bool starts_with(files& node_files, const std::string& path, const file_fingerprint& written) {
  return written.size == 0 || (node_files.inspect(path) && written.begins(*node_files.open_to_read(path)));
}

void require_leave_to_begin_anew(const task_context& context, const std::string& path,
                                 std::uint64_t written) {
  const auto found = context.files->inspect(path);
  if (found && found->size > 0) {
    throw fatal_error(fmt::format(
        "{} does not start with the {} bytes that the job had written; put that file back, or move "
        "this one away and go on in a new one with --resume",
        path, written));
  }
  if (context.edited) return;
  throw fatal_error(fmt::format(
      "{} is {}, and the job has not finished writing it; put it back, or go on in a new file with "
      "--resume, which begins it at the last checkpoint",
      path, found ? "empty" : "missing"));
}

void keep_header(const change& proposed, const std::string& sink, const writing_state& text) {
  if (proposed.what != change::kind::set || proposed.component != sink || !text.begun) return;
  for (const options& setting : proposed.settings.entries()) {
    const std::string& name = setting.name();
    if (name != "columns" && name != "delimiter" && name != "quote" && name != "escape") continue;
    throw job_error("'" + name + "' cannot change, since the header has been written");
  }
}

}  // namespace meander
