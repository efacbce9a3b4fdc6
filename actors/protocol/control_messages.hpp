#pragma once

// What the controller and the elector tell the nodes.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/protocol/cluster_record.hpp"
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
  /// Rises each time that a controller takes over.
  revision term = 0;
  std::uint64_t edition = 0;
  std::uint64_t cluster = 0;
  node_id controller = 0;
  std::vector<node_card> members;
  retain kept;
  /// The rest of the cluster's record, so that the nodes can give it back to a store that has lost it.
  std::uint64_t version = 0;
  std::map<std::string, drain_record> draining;
  /// As `kept`, for the jobs' records, which outlast their state.
  retain recorded;

  void serialize(auto& archive) {
    archive(term, edition, cluster, controller, members, kept, version, draining, recorded);
  }
};

struct plan {
  revision term = 0;
  job_record job;

  void serialize(auto& archive) { archive(term, job); }
};

/// A controller asks what a node remembers before it tells the node anything.
struct recall {
  std::uint64_t cluster = 0;

  void serialize(auto& archive) { archive(cluster); }
};

/// The last that the node was told, by any controller and in any of its own runs.
struct recollection {
  revision term = 0;
  std::optional<msg::roster> roster;
  std::vector<job_record> jobs;

  void serialize(auto& archive) { archive(term, roster, jobs); }
};

/// Where the sender's other peers listen, since all may have moved since the last roster.
struct introductions {
  std::uint64_t cluster = 0;
  std::set<std::string> addresses;

  void serialize(auto& archive) { archive(cluster, addresses); }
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
  /// The store's revision at which this node won; 0 unless it holds the lease.
  revision won_at = 0;
  std::uint64_t cluster = 0;
  std::string controller_address;
  /// Why the store cannot be used. Unless it is `unavailable`, this node must end.
  std::optional<failure> failed;

  bool operator==(const election&) const = default;
};

/// The node has founded or joined this cluster.
struct joined {
  std::uint64_t cluster = 0;
};

/// Which nodes hold the store.
struct store_layout {
  node_set voters;
  node_set standbys;
};

struct resign {};
struct store_changed {};

}  // namespace meander::msg
