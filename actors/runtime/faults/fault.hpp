#pragma once

// The faults that users and tests inject. Real nodes and the simulator understand the same ones.

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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
  /// The node dies, and its latest writes are gone, synced ones too: its write-ahead log was cut short.
  cut_log,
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
    /// Copies the node's data folder as it is, or with `store_role` the store. It replaces the last copy.
    snapshot,
    /// Ends the node and puts its snapshot back. With `store_role` the store alone goes back, and if the
    /// nodes hold it, all of them are ended for that.
    restore,
    /// Ends the node. For `length` one that is no member, and is told to join nobody, has its address.
    stranger,
    /// Ends every lasting fault of the node, or of all nodes if none is named.
    heal,
  };

  kind what = kind::heal;
  /// A node's name. In a schedule it may also be "controller", "replica", or a task as "COMPONENT/INDEX",
  /// which stand for the node that has that role when the fault strikes.
  std::string node;
  /// For faults of links: the other end, named likewise. Empty for all other nodes.
  std::string peer;
  /// Only what `node` sends is affected.
  bool one_way = false;
  /// How long it lasts; zero for "until healed". For a fault that ends the process, how long a schedule
  /// leaves the node down before starting it again.
  duration length{0};
  duration added_delay{0};
  std::uint64_t bytes_per_second = 0;  ///< Zero for no cap.
  disk_fault disk = disk_fault::full;
  failpoint point = failpoint::origin_sealed;
  /// For `kill` in a schedule: the node comes back with an empty data folder.
  bool wipe = false;
  /// For `stranger`: its name, if not that of the node which it replaces.
  std::string alias;
  /// For `stranger`: it has founded a cluster of its own. Otherwise its data folder is empty.
  bool foreign = false;

  bool operator==(const fault&) const = default;
};

// As users write them, in the order of the enumerations.
inline constexpr std::array<std::string_view, 12> fault_kind_names = {
    "kill",     "pause", "partition", "delay",   "half-open", "disk",
    "crash-at", "load",  "snapshot",  "restore", "stranger",  "heal"};
inline constexpr std::array<std::string_view, 7> disk_fault_names = {
    "full", "slow", "failing", "corrupt", "lose-unsynced", "tear-unsynced", "cut-log"};

inline std::string_view name_of(fault::kind what) {
  return fault_kind_names[static_cast<std::size_t>(what)];
}
inline std::string_view name_of(disk_fault what) {
  return disk_fault_names[static_cast<std::size_t>(what)];
}
inline std::string_view name_of(failpoint point) {
  return all_failpoints()[static_cast<std::size_t>(point)].name;
}

inline constexpr std::string_view controller_role = "controller";
/// A node that holds copies of the job's logs or checkpoints, and runs none of its tasks.
inline constexpr std::string_view replica_role = "replica";
/// No node: what `snapshot` and `restore` name for the cluster's store.
inline constexpr std::string_view store_role = "store";
/// The keys of a node's database, from the first up to the second, that hold its part of the store.
inline constexpr std::array<std::string_view, 2> store_key_range = {"r", "t"};

inline bool strikes_store(const fault& strike) {
  return strike.node == store_role &&
         (strike.what == fault::kind::snapshot || strike.what == fault::kind::restore);
}

/// Whether the node's process ends: at once, or when it reaches the failpoint.
inline bool ends_process(const fault& strike) {
  using enum fault::kind;
  return strike.what == kill || strike.what == crash_at || strike.what == restore ||
         strike.what == stranger || (strike.what == disk && strike.disk >= disk_fault::lose_unsynced);
}

/// Whether it costs a job one of its `replicas`. A cluster may take in a stranger that has no cluster, and
/// give it copies, with which it then leaves.
inline bool loses_disk(const fault& strike) {
  using enum fault::kind;
  return strike.wipe || (strike.what == restore && !strikes_store(strike)) ||
         (strike.what == stranger && !strike.foreign) ||
         (strike.what == disk && strike.disk == disk_fault::cut_log);
}

/// "COMPONENT/INDEX", where a schedule names a node by a task that it runs.
struct task_role {
  std::string component;
  std::size_t index = 0;

  static std::optional<task_role> parse(std::string_view name) {
    const std::size_t slash = name.rfind('/');
    if (slash == 0 || slash == std::string_view::npos) return std::nullopt;
    task_role role{.component = std::string(name.substr(0, slash))};
    const char* const end = name.data() + name.size();
    const auto [rest, error] = std::from_chars(name.data() + slash + 1, end, role.index);
    if (error != std::errc() || rest != end) return std::nullopt;
    return role;
  }
};

struct timed_fault {
  /// Counted from when the job has started.
  duration at{0};
  fault strike;

  bool operator==(const timed_fault&) const = default;
};

using fault_schedule = std::vector<timed_fault>;

}  // namespace meander
