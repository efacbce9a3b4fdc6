#pragma once

// The stages of build_graph(). Each throws `job_error`.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/detail/field_notes.hpp>

#include "actors/engine/plan/job_graph.hpp"

namespace meander::graph_parts {

/// Where the fields that come round a cycle can stem from.
struct cycle_origins {
  /// The earlier declarations that feed it.
  std::vector<std::uint16_t> inputs;
  /// The fields that its own components compute.
  std::vector<std::string> computed;
};

/// A component as written, with its type and inputs resolved.
struct declaration {
  std::string name;
  options entry;
  const component_type* type = nullptr;
  /// Indexes of declarations, one for each item of `input`. Those that are not earlier are feedback.
  std::vector<std::uint16_t> inputs;
  /// For one that closes a cycle of maps and filters. Other types do not say beforehand what they add.
  std::optional<cycle_origins> cycle;
};

using notes_by_component = std::map<std::string, detail::field_notes>;

/// The graph so far. Its vectors run in parallel, in the order of job_graph::components.
struct draft {
  const catalog& types;
  const std::string& folder;
  files* local_files = nullptr;
  std::string_view sole_reader;
  notes_by_component notes;

  std::vector<graph_component> components;
  /// Where to report a mistake in each component.
  std::vector<options> entries;
  std::vector<stream_facts> outputs;

  /// Feedback is taken to have event time if the other inputs do, until check_feedback().
  bool has_timed_input(const graph_component& component) const;
  /// Whatever the type throws becomes a `job_error` at the entry.
  blueprint configure(const component_type& type, const std::string& name, const options& entry,
                      std::vector<stream_facts> inputs) const;
  void add(graph_component component, options entry);
};

/// Refuses a name that is not safe as a folder's name and in a URL.
void check_name(const options& where, const std::string& name, bool may_hold_dots);

/// The entries of `components`, in the order of job_graph::components.
std::vector<declaration> read_declarations(const options& components, const catalog& types);
std::vector<declaration> read_declarations(const job_description& job, const catalog& types);

/// Whether it is a `file_source` or a `lookup`.
bool reads_a_file(const declaration& declared);
/// The fields of its file that such a reader needs itself: for the time, or as the table's key.
std::vector<std::string> own_fields(const declaration& reader);

/// The names that the job uses of each source, lookup and join whose fields come from headers.
notes_by_component trace_fields(const std::vector<declaration>& declared, const catalog& types,
                                const std::string& folder);

std::uint64_t fingerprint_of_options(const declaration& declared);

std::vector<std::string> read_node_names(const options& node);
std::map<std::string, std::string> read_labels(const options& required);
error_policy read_error_policy(const options& on_error);
/// Completes a component whose other options have been read.
void read_operations(const declaration& declared, graph_component& component);

void add_component(draft& graph, const declaration& declared);

/// Checks what add_component() had to assume of inputs that were not yet built.
void check_feedback(const draft& graph);

/// Adds a file sink for each path that `on_error` or `on_late` names. `on_late` is the job's own.
void add_dead_letter_sinks(draft& graph, const options& on_late);

/// Refuses components that would get in each other's way in a file or a standard stream.
void check_file_use(const draft& graph);

}  // namespace meander::graph_parts
