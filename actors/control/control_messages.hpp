#pragma once

// What the controller and the elector tell the nodes.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/runtime/roster.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/metadata/store.hpp"

namespace meander::msg {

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
struct state_report {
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
