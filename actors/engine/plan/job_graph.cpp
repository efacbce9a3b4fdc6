#include "actors/engine/plan/job_graph.hpp"

#include <algorithm>
#include <utility>

#include "actors/engine/plan/job_graph_parts.hpp"
#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr std::int64_t max_replicas = 9;

/// A stored description has lost the labels by which messages name its options.
options labelled(options root) {
  root.belonging_to("");
  return root;
}

/// Depth 0 holds the job's settings, 1 its components, and 2 their options. Only at 0 and 2 is the order
/// certain to mean nothing: elsewhere it may decide the order of sources, or of fields.
void encode_meaning(const options& part, int depth, encoder& out) {
  out(part.type());
  if (part.type() == options::kind::scalar) {
    out(part.text());
    return;
  }
  const bool is_map = part.type() == options::kind::map;
  std::vector<options> children = is_map ? part.entries() : part.items();
  if (is_map && (depth == 0 || depth == 2)) std::ranges::sort(children, {}, &options::name);
  out(static_cast<std::uint32_t>(children.size()));
  for (const options& child : children) {
    if (is_map) out(child.name());
    encode_meaning(child, depth + 1, out);
  }
}

void check_keys(const options& root) {
  if (root.type() != options::kind::map) root.fail("a job is a map with the keys 'job' and 'components'");
  root.allow_only({"job", "replicas", "checkpoint_interval", "recovery", "step_records", "audit", "plugins",
                   "on_error", "on_late", "max_rejects", "components", "policies"});
}

void read_settings(const options& root, job_graph& graph) {
  if (const options replicas = root["replicas"]) {
    graph.replicas = static_cast<std::uint16_t>(replicas.integer_between(1, max_replicas));
  }
  if (const options interval = root["checkpoint_interval"]) {
    graph.checkpoint_interval = interval.duration();
    if (graph.checkpoint_interval.count() == 0) interval.fail("must be at least 1ms");
  }
  if (const options records = root["step_records"]) {
    graph.step_records = static_cast<std::uint32_t>(records.integer_between(1, 1 << 20));
  }
  if (const options most = root["max_rejects"])
    graph.max_rejects = static_cast<std::uint64_t>(most.integer_between(1, 1'000'000));
  if (const options audit = root["audit"]) graph.audit = audit.boolean();
  if (const options recovery = root["recovery"])
    graph.regenerate = recovery.one_of({"log", "regenerate"}) == 1;
}

}  // namespace

std::uint64_t graph_parts::fingerprint_of_options(const declaration& declared) {
  // A function may have an option of its own that is called `rate`.
  const bool is_source = declared.inputs.empty();
  options meant = options::map();
  for (const options& option : declared.entry.entries()) {
    const std::string& name = option.name();
    if (option && name != "tasks" && name != "node" && !(name == "rate" && is_source))
      meant.set(name, option);
  }
  std::string bytes;
  encoder out(bytes);
  encode_meaning(meant, 2, out);
  return checksum(bytes);
}

std::uint64_t job_description::fingerprint() const {
  std::string bytes;
  encoder out(bytes);
  out(folder);
  encode_meaning(root, 0, out);
  return checksum(bytes);
}

std::string job_description::name() const {
  const options all = labelled(root);
  check_keys(all);
  const options job = all["job"];
  graph_parts::check_name(job, job.text(), /*may_hold_dots=*/true);
  return job.text();
}

std::vector<std::string> job_description::plugins() const {
  const options all = labelled(root);
  check_keys(all);
  std::vector<std::string> names;
  for (const options& plugin : all["plugins"].items()) {
    const std::string& name = plugin.text();
    if (name.find('/') != std::string::npos) {
      plugin.fail("'" + name + "' is a path; a job names its plug-ins, and --plugin loads a file");
    }
    graph_parts::check_name(plugin, name, /*may_hold_dots=*/true);
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return names;
}

job_graph build_graph(const job_description& description, const catalog& types, files* local_files,
                      std::string_view sole_reader) {
  job_graph graph;
  graph.name = description.name();
  graph.plugins = description.plugins();
  const options root = labelled(description.root);
  read_settings(root, graph);

  graph_parts::draft draft{
      .types = types, .folder = description.folder, .local_files = local_files, .sole_reader = sole_reader};
  // Refuses a wrong default even if every component has an `on_error` of its own.
  graph_parts::read_error_policy(root["on_error"]);
  auto declarations = graph_parts::read_declarations(root["components"], types);
  for (auto& declared : declarations) {
    if (root["on_error"] && !declared.entry["on_error"]) declared.entry.set("on_error", root["on_error"]);
  }
  draft.notes = graph_parts::trace_fields(declarations, types, description.folder);
  for (const auto& declared : declarations) graph_parts::add_component(draft, declared);
  graph_parts::check_feedback(draft);
  graph_parts::add_dead_letter_sinks(draft, root["on_late"]);
  if (draft.components.size() > job_graph::max_components) {
    root["components"].fail("with its dead-letter files the job has more than " +
                            std::to_string(job_graph::max_components) + " components");
  }
  graph_parts::check_file_use(draft);

  graph.components = std::move(draft.components);
  return graph;
}

}  // namespace meander
