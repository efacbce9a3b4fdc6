#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/catalog.hpp>

#include "actors/engine/vector/port.hpp"

namespace meander {

/// A job as its user wrote it. It is stored, and every node builds the same graph from it.
struct job_description {
  options root;
  /// The absolute folder against which paths are resolved.
  std::string folder;

  /// Equal for descriptions that differ only in layout, comments and places.
  std::uint64_t fingerprint() const;
  /// What is needed before the graph can be built. Both throw `job_error`.
  std::string name() const;
  std::vector<std::string> plugins() const;

  void serialize(auto& archive) { archive(root, folder); }
};

enum class error_policy : std::uint8_t { fail, skip, dead_letter };
/// From the one that holds on to the least.
enum class late_policy : std::uint8_t { drop, keep, dead_letter };

struct graph_input {
  std::uint16_t component = 0;
  meander::port port = port::main;
  /// It closes a cycle, so it delivers each step's records in a later step.
  bool feedback = false;
};

/// One way in which a stateless component can work, and where its workers go.
struct graph_operation {
  std::string name;
  bool data_parallel = false;
  /// 0 for as many as the operation before it had.
  std::uint16_t tasks = 0;
  /// Where its workers start, in turn. Empty for anywhere.
  std::vector<std::string> nodes;
  /// Besides those that the component requires.
  std::map<std::string, std::string> required_labels;

  void serialize(auto& archive) { archive(name, data_parallel, tasks, nodes, required_labels); }
};

struct graph_component {
  std::string name;
  std::string type;
  meander::blueprint blueprint;
  std::vector<graph_input> inputs;
  std::uint16_t tasks = 1;
  /// Where each task starts: empty, or one name per task.
  std::vector<std::string> nodes;
  /// Labels that its nodes must have. An empty value matches any.
  std::map<std::string, std::string> required_labels;
  error_policy on_error = error_policy::fail;
  /// With `dead_letter`, a sink takes its `late` port.
  late_policy on_late = late_policy::keep;
  /// It is a source that cannot read its records again, or one of those leads to it.
  bool has_live_input = false;
  /// Where it assigns time to live input: a time further ahead of the clock does not move the watermark.
  std::optional<std::chrono::milliseconds> max_ahead;
  /// `repeatable: false`: its results are logged before anyone sees them, and never computed again.
  bool logs_results = false;
  /// Empty unless it is stateless and no sink. It starts with the one at `operation`.
  std::vector<graph_operation> operations;
  std::uint16_t operation = 0;
  bool ordered = true;
  /// For a source: records per second.
  std::optional<double> rate;
  /// Changes with the meaning of any option but `tasks`, `node` and a source's `rate`. 0 for a dead-letter
  /// sink.
  std::uint64_t options_fingerprint = 0;
};

/// A checked job. A dead-letter file is a component too: a file sink of the ports that name it.
struct job_graph {
  static constexpr std::size_t max_components = 1000;

  std::string name;
  std::optional<std::uint16_t> replicas;
  std::chrono::milliseconds checkpoint_interval{1000};
  /// `recovery: regenerate`: message logs keep nothing once it is consumed.
  bool regenerate = false;
  /// The most records that a source puts into one step.
  std::uint32_t step_records = 8192;
  /// The most late records that a task keeps with the job. See kept_rejects.hpp.
  std::uint64_t max_rejects = 100'000;
  /// Tasks keep a digest of their output, by which two runs of a job can be compared.
  bool audit = false;
  std::vector<std::string> plugins;
  /// Sources first, and every component after its inputs, feedback aside; otherwise in the order written.
  std::vector<graph_component> components;
};

/// The type of a component's inputs once they are merged: a table, if they differ.
const record_type* input_type(const job_graph& graph, const graph_component& consumer);

/// Throws `job_error`. With `local_files`, components may look at their input to refuse more mistakes;
/// with `sole_reader`, only the component of that name.
job_graph build_graph(const job_description& description, const catalog& types, files* local_files,
                      std::string_view sole_reader = {});

}  // namespace meander
