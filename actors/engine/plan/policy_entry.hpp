#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// An item under `policies`, with its options checked.
struct policy_entry {
  static constexpr std::size_t most_per_job = 16;

  std::string name;
  bool advises = false;
  std::vector<std::string> components;
  /// How long one round may take.
  std::chrono::milliseconds timeout{5000};
  policy_maker make;
};

/// Throws `job_error`. `components` are those that the entry may name.
policy_entry read_policy(options entry, const catalog& types, const std::vector<std::string>& components,
                         const std::string& folder);

/// Checks a job's policies, and gives their entries by name. Throws `job_error`. This is no part of
/// build_graph(), since a task must start whether or not its node has the job's policies.
std::map<std::string, options> read_policies(const job_description& description, const job_graph& graph,
                                             const catalog& types);

}  // namespace meander
