// The files of a job: those for dead letters, and who may read and write which.

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include <meander/detail/part_names.hpp>

#include "actors/engine/plan/job_graph_parts.hpp"

namespace meander::graph_parts {
namespace {

struct dead_letter_file {
  std::string name;
  std::string path;
  /// The first {dead_letter: ...} that names it.
  options request;
  /// Empty, or the node of that request's component.
  std::vector<std::string> nodes;
  std::vector<graph_input> inputs;
};

bool is_shared(const options& request) {
  return request["shared"] && request["shared"].boolean();
}

std::string if_exists(const options& request) {
  return request["if_exists"] ? request["if_exists"].text() : "fail";
}

/// Never `lines`, which cannot hold a dead letter's fields.
std::string format_of(std::string path) {
  for (char& letter : path) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (path.ends_with(".csv") || path.ends_with(".tsv")) return "csv";
  return path.ends_with(".json") ? "json" : "jsonl";
}

/// Returns the index of the file that `request` names, adding it if it is new.
std::size_t file_for(std::vector<dead_letter_file>& known, const draft& graph, const graph_component& owner,
                     const options& request, const char* suffix) {
  request.allow_only({"dead_letter", "shared", "if_exists"});
  std::string path = component_setup{.folder = graph.folder}.path(request["dead_letter"]);
  const auto same = std::ranges::find(known, path, &dead_letter_file::path);
  if (same == known.end()) {
    known.push_back({.name = owner.name + suffix, .path = std::move(path), .request = request});
    if (!owner.nodes.empty()) known.back().nodes = {owner.nodes.front()};
    return known.size() - 1;
  }
  if (is_shared(request) != is_shared(same->request) || if_exists(request) != if_exists(same->request)) {
    request.fail("'shared' and 'if_exists' must be as at " + same->request.place() +
                 ", which names the same file");
  }
  return static_cast<std::size_t>(same - known.begin());
}

/// An `on_late`, with the index of its file if it names one.
struct late_route {
  late_policy policy = late_policy::keep;
  std::size_t file = 0;
};

late_route read_late_route(std::vector<dead_letter_file>& known, const draft& graph,
                           const graph_component& owner, const options& on_late) {
  if (on_late.type() == options::kind::map)
    return {late_policy::dead_letter, file_for(known, graph, owner, on_late, ".late")};
  const auto policy = static_cast<late_policy>(on_late.one_of({"drop", "keep", "dead_letter"}));
  if (policy == late_policy::dead_letter) on_late.fail("name the file, as in {dead_letter: late.jsonl}");
  return {policy};
}

/// Connects the `rejected` and `late` ports to the files that take them.
std::vector<dead_letter_file> route_dead_letters(draft& graph, const options& job_on_late) {
  std::vector<dead_letter_file> known;
  const late_route by_default =
      job_on_late ? read_late_route(known, graph, graph.components.front(), job_on_late) : late_route{};
  // Per component: what the components downstream of it inherit.
  std::vector<late_route> handed_down;
  for (std::size_t i = 0; i < graph.components.size(); ++i) {
    graph_component& component = graph.components[i];
    const auto index = static_cast<std::uint16_t>(i);
    if (component.on_error == error_policy::dead_letter) {
      const std::size_t file =
          file_for(known, graph, component, graph.entries[i]["on_error"], ".dead_letter");
      known[file].inputs.push_back({.component = index, .port = port::rejected});
    }

    // One input's `drop` is no leave to drop another's records.
    late_route route = component.inputs.empty() ? by_default : late_route{late_policy::drop};
    for (const graph_input input : component.inputs) {
      if (!input.feedback && handed_down[input.component].policy > route.policy)
        route = handed_down[input.component];
    }
    handed_down.push_back(route);
    if (const options on_late = graph.entries[i]["on_late"]) {
      if (!graph.outputs[i].timed) {
        on_late.fail("records without event time are never late; set 'time' on every source that leads here");
      }
      route = read_late_route(known, graph, component, on_late);
      if (component.blueprint.event_time) handed_down.back() = route;
    }
    if (route.policy == late_policy::dead_letter) {
      if (!graph.has_timed_input(component)) continue;
      known[route.file].inputs.push_back({.component = index, .port = port::late});
    }
    component.on_late = route.policy;
  }
  return known;
}

void add_sink(draft& graph, const dead_letter_file& file) {
  const component_type* type = graph.types.find("file_sink");
  if (type == nullptr) file.request.fail("dead letters need the built-in type 'file_sink'");

  const std::string& place = file.request.place();
  options entry = options::map();
  entry.placed_at(place).belonging_to("component '" + file.name + "'");
  entry.set("type", options::scalar(type->name).placed_at(place));
  entry.set("path", options::scalar(file.path).placed_at(place));
  entry.set("format", options::scalar(format_of(file.path)).placed_at(place));
  for (const char* name : {"shared", "if_exists"}) {
    if (file.request[name]) entry.set(name, file.request[name]);
  }
  const stream_facts letters{.fields = std::vector<std::string>{"component", "place", "cause", "record"}};
  graph_component sink{.name = file.name, .type = type->name, .inputs = file.inputs, .nodes = file.nodes};
  sink.blueprint = graph.configure(*type, file.name, entry, std::vector(file.inputs.size(), letters));
  graph.add(std::move(sink), std::move(entry));
}

/// What a source reads may be a glob, which would pick up the job's own output.
bool covers(const std::string& read, const std::string& written) {
  const std::size_t any_depth = read.find("/**/");
  if (any_depth == std::string::npos)
    return read == written || ::fnmatch(read.c_str(), written.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0;
  std::string folders = read.substr(0, any_depth);
  for (auto left = std::ranges::count(written, '/'); left > 0; --left, folders += "/*") {
    if (covers(folders + read.substr(any_depth + 3), written)) return true;
  }
  return false;
}

/// A sink that rolls declares only its first part.
bool is_other_part(const std::string& read, const std::string& first_part) {
  const auto part = detail::parse_part_path(read);
  return part && detail::part_path(part->whole, 1) == first_part;
}

bool is_same_file(files& local, const std::string& first, const std::string& second) {
  try {
    const auto one = local.inspect(first);
    const auto other = local.inspect(second);
    // Two file systems may use the same number, and a simulated one has none for folders.
    return one && other && one->identity != 0 && one->identity == other->identity &&
           one->modified_ns == other->modified_ns;
  } catch (const std::runtime_error&) {
    return false;  // The component reports it when it starts.
  }
}

/// Whether a link, to the file or to its folder, makes `written` a file that `used` names.
bool is_linked(const draft& graph, const std::string& used, const std::string& written) {
  if (graph.local_files == nullptr) return false;
  if (is_same_file(*graph.local_files, used, written)) return true;
  const std::size_t used_name = used.rfind('/') + 1;
  const std::size_t written_name = written.rfind('/') + 1;
  return covers(used.substr(used_name), written.substr(written_name)) &&
         is_same_file(*graph.local_files, used.substr(0, used_name), written.substr(0, written_name));
}

/// A lookup's table is not among its `reads`, since it can be set while the job runs.
std::vector<std::string> paths_read(const draft& graph, std::size_t component) {
  std::vector<std::string> paths = graph.components[component].blueprint.reads;
  if (const options table = graph.entries[component]["table"];
      table && graph.components[component].type == "lookup")
    paths.push_back(component_setup{.folder = graph.folder}.path(table));
  return paths;
}

}  // namespace

void add_dead_letter_sinks(draft& graph, const options& on_late) {
  for (const dead_letter_file& file : route_dead_letters(graph, on_late)) {
    if (!file.inputs.empty()) add_sink(graph, file);
  }
}

void check_file_use(const draft& graph) {
  const auto named = [&](std::size_t i) {
    const std::string& place = graph.entries[i].place();
    return "'" + graph.components[i].name + "'" + (place.empty() ? "" : " (" + place + ")");
  };

  std::map<std::string, std::size_t> writers;
  for (std::size_t i = 0; i < graph.components.size(); ++i) {
    for (const std::string& path : graph.components[i].blueprint.writes) {
      for (const auto& [written, writer] : writers) {
        if (path != written && (path == "-" || written == "-" || !is_linked(graph, path, written))) continue;
        graph.entries[i].fail((path == "-" ? "standard output" : path) + " is also written by " +
                              named(writer) + "; to merge streams, give one sink several inputs");
      }
      writers.emplace(path, i);
    }
  }

  std::optional<std::size_t> reads_standard_input;
  for (std::size_t i = 0; i < graph.components.size(); ++i) {
    for (std::string path : paths_read(graph, i)) {
      if (path == "-") {
        if (reads_standard_input) {
          graph.entries[i].fail("standard input is also read by " + named(*reads_standard_input) +
                                "; one source can be the input of several components");
        }
        reads_standard_input = i;
        path = "/dev/stdin";
      }
      for (const auto& [written, writer] : writers) {
        if (written == "-") continue;
        const bool is_part = graph.entries[writer]["roll"] && is_other_part(path, written);
        if (!is_part && !covers(path, written) && !is_linked(graph, path, written)) continue;
        graph.entries[writer].fail((is_part ? path : written) + " is read by " + named(i) +
                                   ", so the job cannot write it");
      }
    }
  }
}

}  // namespace meander::graph_parts
