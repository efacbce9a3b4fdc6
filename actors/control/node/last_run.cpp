#include "actors/control/node/last_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <meander/detail/part_names.hpp>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr const char* last_run_name = "/last-run";
constexpr std::uint64_t most_checksummed_bytes = 16 << 20;

/// Trouble with a file is for its component to report.
std::optional<file_details> regular_file_at(files& local, const std::string& path) {
  try {
    const auto found = path == "-" ? std::nullopt : local.inspect(path);
    return found && found->regular ? found : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<std::string> content_at(files& local, const std::string& path) {
  try {
    const auto opened = local.open_to_read(path);
    std::string bytes(opened->size(), '\0');
    bytes.resize(opened->read(0, bytes));
    return bytes;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::vector<std::string> paths_of(const job_graph& graph, std::vector<std::string> blueprint::*use) {
  std::vector<std::string> paths;
  for (const graph_component& each : graph.components)
    paths.insert(paths.end(), (each.blueprint.*use).begin(), (each.blueprint.*use).end());
  return paths;
}

}  // namespace

last_run::last_run(const job_description& job, const job_graph& graph, files& local,
                   const std::string& data_folder)
    : job_(job), graph_(graph), files_(local), folder_(data_folder) {
  const auto saved = decode<note>(content_at(files_, folder_ + last_run_name).value_or(""));
  if (saved && saved->format == note().format) note_ = *saved;
}

bool last_run::goes_on(submit_mode mode) const {
  if (mode != submit_mode::rerun) return false;
  if (note_) return !note_->finished && note_->fingerprint == job_.fingerprint();
  return regular_file_at(files_, folder_ + "/CURRENT") || regular_file_at(files_, folder_ + "/nodes");
}

result<submit_receipt> last_run::submit(cluster_client& cluster, const submit_options& how) {
  using outcome = submit_receipt::outcome;
  auto inputs = stamp_inputs();
  auto receipt = cluster.submit(job_, how);
  if (receipt && receipt->what == outcome::already_finished) {
    if (!has_no_output_left()) {
      std::string cause = changed_input(inputs);
      if (cause.empty()) cause = lost_output();
      if (cause.empty()) return receipt;
      return failure{failure::kind::conflict,
                     fmt::format("job '{}' has finished, but {}; run it again from the start with --fresh",
                                 graph_.name, cause)};
    }
    receipt = cluster.submit(job_, {.mode = submit_mode::fresh});
  }
  if (!receipt) return receipt;
  // Without --resume, a job goes on with the input that it began with.
  if (note_ && receipt->what == outcome::resumed && how.mode == submit_mode::rerun) return receipt;
  note_ = note{.fingerprint = job_.fingerprint(), .inputs = std::move(inputs)};
  save();
  return receipt;
}

void last_run::note_finish() {
  if (!note_ || note_->finished) return;
  note_->finished = true;
  for (const std::string& path : paths_of(graph_, &blueprint::writes)) {
    if (const auto found = regular_file_at(files_, path)) note_->output_sizes[path] = found->size;
    // A sink that rolls lists only its first part.
    const auto first = detail::parse_part_path(path);
    if (!first || first->number != 1) continue;
    for (std::uint64_t part = 2;; ++part) {
      const std::string next = detail::part_path(first->whole, part);
      const auto found = regular_file_at(files_, next);
      if (!found) break;
      note_->output_sizes[next] = found->size;
    }
  }
  save();
}

std::map<std::string, last_run::input_stamp> last_run::stamp_inputs() const {
  std::vector<std::string> paths = paths_of(graph_, &blueprint::reads);
  for (const graph_component& each : graph_.components) {
    if (each.type == "lookup")
      paths.push_back(
          component_setup{.folder = job_.folder}.path(job_.root["components"][each.name]["table"]));
  }
  std::map<std::string, input_stamp> stamps;
  std::uint64_t allowance = most_checksummed_bytes;
  for (const std::string& path : paths) {
    const auto found = regular_file_at(files_, path);
    if (!found || stamps.contains(path)) continue;
    input_stamp& stamp = stamps[path] = {found->size, found->modified_ns};
    if (found->size > allowance) continue;
    allowance -= found->size;
    if (const auto bytes = content_at(files_, path)) stamp.checksum = checksum(*bytes);
  }
  return stamps;
}

std::string last_run::changed_input(const std::map<std::string, input_stamp>& now) const {
  if (std::ranges::count(paths_of(graph_, &blueprint::reads), "-") > 0) return "its standard input is new";
  if (!note_) {
    std::int64_t last_written = std::numeric_limits<std::int64_t>::min();
    for (const std::string& path : paths_of(graph_, &blueprint::writes)) {
      if (const auto found = regular_file_at(files_, path))
        last_written = std::max(last_written, found->modified_ns);
    }
    for (const auto& [path, stamp] : now) {
      if (last_written > 0 && stamp.modified_ns > last_written) return path + " is newer than its output";
    }
    return "";
  }
  for (const auto& [path, stamp] : now) {
    const auto found = note_->inputs.find(path);
    if (found == note_->inputs.end()) return "its input " + path + " is new";
    const input_stamp& then = found->second;
    const bool is_same = stamp.checksum && then.checksum
                             ? stamp.checksum == then.checksum
                             : stamp.size == then.size && stamp.modified_ns == then.modified_ns;
    if (!is_same) return "its input " + path + " has changed";
  }
  for (const auto& [path, stamp] : note_->inputs) {
    if (!now.contains(path)) return "its input " + path + " is gone";
  }
  return "";
}

std::string last_run::lost_output() const {
  std::vector<std::string> paths = paths_of(graph_, &blueprint::writes);
  if (note_) {
    for (const auto& [path, size] : note_->output_sizes) paths.push_back(path);
  }
  for (const std::string& path : paths) {
    if (path == "-") return "what it printed was not kept";
    const auto found = regular_file_at(files_, path);
    if (!found) return "its output " + path + " is gone";
    if (note_ && note_->output_sizes.contains(path) && found->size < note_->output_sizes.at(path))
      return "its output " + path + " is shorter than it was";
  }
  return "";
}

/// A new run then replaces nothing, and sends nothing to anyone twice.
bool last_run::has_no_output_left() const {
  const std::vector<std::string> written = paths_of(graph_, &blueprint::writes);
  const auto exists = [&](const std::string& path) { return regular_file_at(files_, path).has_value(); };
  const auto has_unlisted_output = [&](const graph_component& each) {
    if (each.blueprint.output != nullptr || each.type == "discard") return false;
    // A sink that rolls lists only its first part.
    return each.type != "file_sink" || static_cast<bool>(job_.root["components"][each.name]["roll"]);
  };
  return !written.empty() && std::ranges::none_of(written, exists) &&
         std::ranges::none_of(graph_.components, has_unlisted_output);
}

void last_run::save() {
  try {
    // A crash in between leaves none, and the files' times then decide.
    const auto file = files_.open_to_write(folder_ + last_run_name);
    file->truncate(0);
    file->write(0, encode(note_.value()));
    file->sync();
  } catch (const std::runtime_error&) {
    // The job itself reports a disk that is full or failing.
  }
}

}  // namespace meander
