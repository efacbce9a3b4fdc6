#pragma once

// The faults that users and tests inject. Real nodes and the simulator understand the same ones.

#include <cstdint>
#include <string>
#include <vector>

#include "storage/base/clock.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

enum class disk_fault : std::uint8_t {
  full,
  slow,     ///< Each sync takes `added_delay` longer.
  failing,  ///< Reads, writes and syncs fail.
  corrupt,  ///< One stored bit of a log entry or a checkpoint flips.
  /// A power cut: the node dies, and what it had not synced is gone.
  lose_unsynced,
  /// The same, but part of the unsynced tail survives.
  tear_unsynced,
};

struct fault {
  enum class kind : std::uint8_t {
    kill,
    pause,
    partition,
    delay,
    /// The node's links break at its own end alone; its peers find out late.
    half_open,
    disk,
    crash_at,
    load,
    /// Ends every lasting fault of the node, or of all nodes if none is named.
    heal,
  };

  kind what = kind::heal;
  /// A node's name. In a schedule it may also be "controller", or a task as "COMPONENT/INDEX", which stand for
  /// the node that has that role when the fault strikes.
  std::string node;
  /// For faults of links: the other end, named likewise. Empty for all other nodes.
  std::string peer;
  /// Only what `node` sends is affected.
  bool one_way = false;
  /// How long it lasts; zero for "until healed". For a fault that ends the process, how long a schedule leaves
  /// the node down before starting it again.
  duration length{0};
  duration added_delay{0};
  std::uint64_t bytes_per_second = 0;  ///< Zero for no cap.
  disk_fault disk = disk_fault::full;
  failpoint point = failpoint::origin_sealed;
  /// For `kill` in a schedule: the node comes back with an empty data folder.
  bool wipe = false;
};

struct timed_fault {
  /// Counted from when the job has started.
  duration at{0};
  fault strike;
};

using fault_schedule = std::vector<timed_fault>;

}  // namespace meander
