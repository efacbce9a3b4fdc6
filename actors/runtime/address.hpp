#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

#include "actors/runtime/net/node_info.hpp"

namespace meander {

enum class role : std::uint8_t {
  agent,       ///< Starts and stops a node's tasks, and speaks for the node to the controller.
  controller,  ///< On every node; only the elected one acts.
  elector,
  log_replica,
  checkpoint_replica,
  task,
  reader,  ///< Runs a source's own code, which may block.
  client,
  worker,  ///< Of a parallel module.
  broker,
  broker_disk,
  store_caller,  ///< Waits for the store on the broker's behalf.
  monitor,
  supervisor,  ///< Of the policies. It is beside each controller, and gathers the monitors' summaries.
  policy,
  store,       ///< The node's part of the store that the nodes keep themselves.
  plan_store,  ///< Keeps what the controller has told the node.
  job_store,   ///< Waits for the store on the controller's behalf.
};

inline std::string_view name_of(role which) {
  constexpr std::array names{"agent",       "controller",  "elector",  "log replica", "checkpoint replica",
                             "task",        "reader",      "client",   "worker",      "broker",
                             "broker disk", "store clerk", "monitor",  "supervisor",  "policy",
                             "store",       "plan store",  "job store"};
  static_assert(names.size() == static_cast<std::size_t>(role::job_store) + 1);
  return names.at(static_cast<std::size_t>(which));
}

/// Names a task wherever it runs.
struct task_id {
  std::uint64_t job = 0;  ///< The incarnation.
  std::uint32_t generation = 0;
  std::uint16_t component = 0;
  /// Never used again in its generation, so a task that takes over from another is never mistaken for it.
  std::uint32_t serial = 0;

  auto operator<=>(const task_id&) const = default;
  void serialize(auto& archive) { archive(job, generation, component, serial); }
};

/// Where an actor gets its mail. Actors never exchange handles, so a restart or reconnect leaves none stale.
struct address {
  node_id node = 0;
  meander::role role = role::agent;
  task_id task;
  /// Tells apart readers, clients and a task's temporary copies. 0 for a task itself.
  std::uint64_t instance = 0;

  auto operator<=>(const address&) const = default;
  void serialize(auto& archive) { archive(node, role, task, instance); }
};

}  // namespace meander
