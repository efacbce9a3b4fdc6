#pragma once

// What the controller and the elector tell the nodes.

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/protocol/job_record.hpp"
#include "storage/store.hpp"

namespace meander::msg {

/// What to keep of all jobs. It comes in the roster, and the agent hands it to its node's keepers.
struct retain {
  /// Stored data of any other incarnation below `next_incarnation` is garbage.
  std::set<std::uint64_t> incarnations;
  std::uint64_t next_incarnation = 0;

  bool is_garbage(std::uint64_t job) const { return job < next_incarnation && !incarnations.contains(job); }
  void serialize(auto& archive) { archive(incarnations, next_incarnation); }
};

struct roster {
  /// The store's revision when the sender's controller was elected.
  revision term = 0;
  std::uint64_t edition = 0;
  std::uint64_t cluster = 0;
  node_id controller = 0;
  std::vector<node_card> members;
  retain kept;

  void serialize(auto& archive) { archive(term, edition, cluster, controller, members, kept); }
};

struct plan {
  revision term = 0;
  revision modified = 0;
  job_record job;

  void serialize(auto& archive) { archive(term, modified, job); }
};

/// The receiving node may not be a member.
struct refusal {
  std::string cause;

  void serialize(auto& archive) { archive(cause); }
};

// The rest never leave their node.

struct plan_changed {
  std::shared_ptr<const job_record> job;
  /// For a task: the graph of the plan's description, and of the one that an adaptation amends it to.
  std::shared_ptr<const job_graph> graph;
  std::shared_ptr<const job_graph> amended;
};

struct election {
  /// 0 unless this node holds the lease.
  revision term = 0;
  std::uint64_t cluster = 0;
  std::string controller_address;
  /// Why the store cannot be used. Unless it is `unavailable`, this node must end.
  std::optional<failure> failed;

  bool operator==(const election&) const = default;
};

struct resign {};
struct store_changed {};

}  // namespace meander::msg
