#pragma once

// What monitors, the supervisor, policies and the controller say to each other. None of it is repeated: what
// is lost is outdated by the next round.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/control/adaptation/policy_admission.hpp"
#include "actors/control/monitor/summaries.hpp"
#include "storage/base/clock.hpp"

namespace meander::msg {

/// A node's own, and those that it relays.
struct summaries {
  std::vector<node_summary> nodes;

  void serialize(auto& archive) { archive(nodes); }
};

/// Gives the link a frame to time.
struct probe {
  std::string padding;

  void serialize(auto& archive) { archive(padding); }
};

// The rest never leave their node.

struct briefing {
  /// False unless this node's controller is at work.
  bool elected = false;
  /// Without the nodes' reports.
  cluster_state cluster;
  /// The jobs that run, and their tasks' reports.
  std::vector<job_record> jobs;
  std::map<task_id, task_report> reports;
  /// Set if it is for a client's request instead of a round.
  std::optional<address> client;
  timestamp since = 0;
};

/// The nodes that are brokers, with only that filled in.
struct brokers {
  std::vector<node_facts> nodes;
};

struct round {
  std::shared_ptr<const cluster_facts> facts;
  std::vector<policy_event> events;
};

/// To a policy's actor, once the policy's code has returned or has been given up on.
struct round_ended {
  bool has_returned = false;
};

}  // namespace meander::msg
