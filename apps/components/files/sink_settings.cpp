#include "sink_settings.hpp"

#include <fmt/core.h>

#include <meander/error.hpp>

#include "saved_bytes.hpp"

namespace meander {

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

std::unique_ptr<file> reopen_output(files& node_files, const std::string& path) {
  if (node_files.inspect(path)) return node_files.open_to_write(path);
  throw fatal_error(
      path + " is missing, and the job has not finished writing it; put it back, or start over with --fresh");
}

void keep_header(const change& proposed, const std::string& sink, const writing_state& text) {
  if (proposed.what != change::kind::set || proposed.component != sink || !text.begun) return;
  for (const options& setting : proposed.settings.entries()) {
    if (setting.name() != "columns" && setting.name() != "delimiter") continue;
    throw job_error("'" + setting.name() + "' cannot change, since the header has been written");
  }
}

std::string part_path(const std::string& path, std::uint64_t part) {
  const std::size_t dot = path.rfind('.');
  const std::size_t stem_end = dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
  return fmt::format("{}-{:06}{}", path.substr(0, stem_end), part, path.substr(stem_end));
}

}  // namespace meander
