#pragma once

// A scenario file: a cluster, perhaps a job, the faults that strike it and the adaptations that reshape it.
// See docs/reference/faults.md.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <meander/change.hpp>
#include <meander/options.hpp>

#include "actors/runtime/faults/fault.hpp"

namespace meander {

/// A migration, or a split or merge of tasks: a change that leaves the output as it is.
struct timed_change {
  /// Counted from when the job has started.
  duration at{0};
  change wanted;
};

struct scenario {
  enum class store_kind : std::uint8_t { embedded, etcd };
  static constexpr std::size_t max_nodes = 16;

  std::string description;
  /// They are named n1, n2 and so on.
  std::size_t nodes = 3;
  store_kind store = store_kind::embedded;
  /// Every node is a broker, and events are published and checked.
  bool brokers = true;
  /// The absolute path of a file of events to publish for the job, or empty.
  std::string events;
  /// The job file's absolute path, or empty.
  std::string job;
  /// Overrides for the job, as --set takes them.
  std::vector<std::string> set;
  /// How long `meander chaos` makes finite sources last. Zero leaves that to it.
  duration length{0};
  /// In order of time.
  fault_schedule faults;
  /// In order of time too.
  std::vector<timed_change> adaptations;

  std::vector<std::string> node_names() const;
  /// Otherwise n1 has its only copy.
  bool store_is_replicated() const { return store == store_kind::etcd || nodes >= 3; }
};

/// Throws `job_error`, naming file and line. Components and tasks are not checked against the job.
scenario read_scenario(const std::string& path);
/// The same for a file's bytes. `name` stands for the file in messages, and `folder` is absolute.
scenario parse_scenario(std::string_view bytes, const std::string& name, const std::string& folder);

/// Checks a value for scenario::length.
duration read_trial_length(const options& given);

/// YAML that reads back as the same scenario, with times rounded down to milliseconds.
std::string to_yaml(const scenario& plan);

}  // namespace meander
