#include "apps/chaos/trial_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "actors/broker/client/gateway.hpp"
#include "actors/engine/plan/node_files.hpp"
#include "apps/chaos/event_traffic.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/job_file.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr auto trial_checkpoint_interval = 200ms;
constexpr auto counting_patience = 20s;
constexpr std::size_t counting_batch_records = 8192;

files& files_of_this_machine() {
  static node_files all(system_disk(), file_access::everything());
  return all;
}

void put_text(options& map, const std::string& key, std::string text) {
  map.set(key, options::scalar(std::move(text)).placed_at(map.place()));
}

[[noreturn]] void refuse_endless(const options& entry, const std::string& why, const std::string& advice) {
  throw job_error(fmt::format("{}: chaos compares whole outputs, but source '{}' {}; {}", entry.place(),
                              entry.name(), why, advice));
}

/// A trial would take the job's real messages, or send every record to its real receiver, several times over.
void refuse_endpoint(const graph_component& component, const options& entry) {
  if (!component.type.starts_with("http_") && !component.type.starts_with("mqtt_")) return;
  throw job_error(fmt::format(
      "{}: chaos talks to nothing outside its own nodes, but '{}' is an {}; put a file in its place",
      entry.place(), entry.name(), component.type));
}

std::uint64_t count_records(const job_graph& graph, const graph_component& source, const options& entry) {
  if (source.type == "generate" && !entry["count"]) {
    refuse_endless(entry, "never ends", fmt::format("add --set {}.count=100000", source.name));
  }
  const task_context context{.job = graph.name, .component = source.name, .files = &files_of_this_machine()};
  const auto reader = source.blueprint.make_source(context);
  reader->start();
  std::uint64_t count = 0;
  for (const instant deadline = system_clock().now() + counting_patience; system_clock().now() < deadline;) {
    source_output read;
    reader->read(counting_batch_records, read);
    count += (read.rows ? read.rows->size() : 0) + read.rejected.size();
    if (read.finished) return count;
  }
  refuse_endless(entry, fmt::format("had not ended after {} records", count), "give it a smaller input");
}

std::vector<std::string> read_events_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw job_error(disk_failure("open", path, errno).message);
  std::vector<std::string> events;
  std::size_t number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    try {
      for (checked_events& each : check_events(line)) {
        if (each.count > 0) events.push_back(std::move(each.lines));
      }
    } catch (const event_error& error) {
      throw job_error(fmt::format("{}:{}: {}", path, number, error.cause()));
    }
  }
  if (events.empty()) throw job_error(path + " has no events");
  return events;
}

class job_rewriter {
 public:
  job_rewriter(const checked_job& job, const trial_job_settings& settings) : job_(job), settings_(settings) {
    for (const graph_component& component : job.graph.components) {
      for (const std::string& path : component.blueprint.writes) {
        // The extension chooses the format.
        const std::string name = path == "-" ? "stdout" : path.substr(path.rfind('/') + 1);
        made_.outputs.push_back({component.name, component.name + "-" + name});
        new_paths_[path] = settings.output_folder + "/" + made_.outputs.back().file;
      }
    }
  }

  trial_job rewrite() && {
    if (!settings_.events_file.empty()) made_.events = read_events_file(settings_.events_file);
    options root = job_.description.root;
    options components = root["components"];
    for (const options& entry : root["components"].entries()) components.set(entry.name(), rewritten(entry));
    root.set("components", components);
    redirect_dead_letters(root);
    put_text(root, "audit", "true");
    if (!settings_.keep_checkpoint_interval && job_.graph.checkpoint_interval > trial_checkpoint_interval) {
      put_text(root, "checkpoint_interval", milliseconds_text(trial_checkpoint_interval));
    }
    made_.description = {.root = std::move(root), .folder = job_.description.folder};
    made_.graph = build_graph(made_.description, job_.types.installed.types, &files_of_this_machine());
    check_redirected();
    find_varying();
    return std::move(made_);
  }

 private:
  options rewritten(const options& original) {
    const graph_component& component =
        *std::ranges::find(job_.graph.components, original.name(), &graph_component::name);
    refuse_endpoint(component, original);
    // Every node of the trial is alike, and has no name but n1, n2 and so on.
    std::vector<std::string> dropped{"requires"};
    const auto is_here = [&](const std::string& node) {
      return std::ranges::count(settings_.nodes, node) > 0;
    };
    if (!std::ranges::all_of(component.nodes, is_here)) dropped.emplace_back("node");
    // Outputs are compared file by file.
    if (component.type == "file_sink") dropped.emplace_back("roll");
    options entry = without_keys(original, dropped);

    if (component.type == "subscribe") confine_subscriber(original, entry);
    if (component.blueprint.structure == structure::source) pace_source(component, original, entry);
    if (component.type == "file_source" || component.type == "file_sink" || component.type == "lookup") {
      put_text(entry, "shared", "true");
    }
    if (component.type == "file_sink") {
      put_text(entry, "path", new_paths_.at(component.blueprint.writes.at(0)));
    } else if (!component.blueprint.writes.empty()) {
      for (const options& option : options(entry).entries()) {
        if (option.name() == "type" || option.name() == "input") continue;
        entry.set(option.name(), redirected(option, component.blueprint.writes));
      }
    }
    redirect_dead_letters(entry);
    return entry;
  }

  /// Of a component, or of the whole job.
  void redirect_dead_letters(options& entry) {
    for (const char* key : {"on_error", "on_late"}) {
      options request = entry[key];
      if (request.type() != options::kind::map) continue;
      // A file that no component's records can reach has no sink.
      const auto moved = new_paths_.find(absolute(request["dead_letter"]));
      if (moved == new_paths_.end()) continue;
      put_text(request, "dead_letter", moved->second);
      put_text(request, "shared", "true");
      entry.set(key, request);
    }
  }

  /// It takes the same events in each run, whenever it starts, and none of those with which chaos probes.
  void confine_subscriber(const options& original, options& entry) const {
    if (made_.events.empty() && components_of_type(job_.graph, "publish").empty()) {
      refuse_endless(original, "would get no events", "give --events FILE");
    }
    if (!original["count"]) {
      refuse_endless(original, "never ends",
                     fmt::format("add --set {}.count=N, for the N events that it selects", original.name()));
    }
    const std::string where = original["where"] ? original["where"].text() : "";
    const bool takes_all = where.find_first_not_of(" \t\r\n") == std::string::npos;
    put_text(entry, "where", fmt::format("{} IS NULL AND ({}\n)", probe_field, takes_all ? "TRUE" : where));
    put_text(entry, "from", "beginning");
  }

  void pace_source(const graph_component& source, const options& original, options& entry) {
    if (std::ranges::count(source.blueprint.reads, "-") > 0) {
      refuse_endless(original, "reads standard input, which can be read only once", "give it a file");
    }
    if (source.type == "file_source" && original["follow"] && original["follow"].boolean()) {
      refuse_endless(original, "follows its files and so never ends", "remove `follow`");
    }
    if (!source.blueprint.repeatable) return made_.live_sources.push_back(source.name);
    const auto count = std::max<std::uint64_t>(count_records(job_.graph, source, original), 1);
    const double seconds = std::chrono::duration<double>(settings_.length).count();
    put_text(entry, "rate", fmt::format("{:.5f}", static_cast<double>(count) / seconds));
  }

  std::string absolute(const options& path) const {
    return component_setup{.folder = job_.description.folder}.path(path);
  }

  /// A plug-in's paths may be in any of its options.
  options redirected(const options& part, const std::vector<std::string>& written) const {
    options copy = part;
    if (part.type() == options::kind::map) {
      for (const options& entry : part.entries()) copy.set(entry.name(), redirected(entry, written));
    } else if (part.type() == options::kind::list) {
      std::vector<options> items;
      for (const options& item : part.items()) items.push_back(redirected(item, written));
      copy = options::list(std::move(items));
    } else if (part && !part.text().empty() && std::ranges::count(written, absolute(part)) > 0) {
      copy = options::scalar(new_paths_.at(absolute(part)));
    }
    return copy.placed_at(part.place());
  }

  void find_varying() {
    const auto varies = [&](graph_input input) {
      return made_.varying.contains(made_.graph.components[input.component].name);
    };
    for (const graph_component& component : made_.graph.components) {
      if (component.logs_results || std::ranges::any_of(component.inputs, varies))
        made_.varying.insert(component.name);
    }
  }

  void check_redirected() const {
    for (const graph_component& component : made_.graph.components) {
      for (const std::string& path : component.blueprint.writes) {
        if (path.starts_with(settings_.output_folder + "/")) continue;
        throw job_error(
            fmt::format("{}: chaos cannot redirect {}, which '{}' writes; name that file in an option",
                        job_.description.root["components"][component.name].place(), path, component.name));
      }
    }
  }

  const checked_job& job_;
  const trial_job_settings& settings_;
  std::map<std::string, std::string> new_paths_;
  trial_job made_;
};

}  // namespace

trial_job prepare_trial_job(const checked_job& job, const trial_job_settings& settings) {
  return job_rewriter(job, settings).rewrite();
}

std::uint64_t events_due(const trial_job& job, const job_status& run) {
  std::uint64_t due = job.events.size();
  for (const component_status& component : run.components) {
    if (component.type == "publish") due += component.total().in - component.total().rejected;
  }
  return due;
}

}  // namespace meander
