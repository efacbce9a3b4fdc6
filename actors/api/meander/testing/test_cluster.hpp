#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/change.hpp>
#include <meander/job.hpp>

namespace meander {

/// A job with its input files. Relative paths are under /shared, a folder that every node has.
struct test_job {
  test_job(const job& typed, std::map<std::string, std::string> files = {})
      : test_job(typed.description(), typed.own_types(), std::move(files)) {}
  /// `description` is shaped like a job file, and may name the built-in types and those of `types`.
  test_job(options description, catalog types = {}, std::map<std::string, std::string> files = {})
      : description(std::move(description)), types(std::move(types)), files(std::move(files)) {}

  options description;
  catalog types;
  /// The bytes of each, by path.
  std::map<std::string, std::string> files;
};

struct test_cluster_settings {
  std::uint64_t seed = 1;
  /// From 1 to 16, named n1, n2 and so on.
  std::size_t nodes = 3;
  /// In n1. Otherwise the store stands apart, as etcd does.
  bool embedded_store = false;
};

struct test_status {
  /// "running", "waiting", "stopped", "finished", "failed" or "cancelled".
  std::string state;
  /// Why it waits or failed.
  std::string reason;
  std::vector<component_summary> components;
  /// Of all tasks together.
  std::uint64_t restarts = 0;

  bool finished() const { return state == "finished"; }
  /// Throws `job_error` if there is none.
  const component_summary& component(std::string_view name) const;
};

/// A job on a cluster of the real runtime in the calling thread, with a simulated clock, network, disk and
/// store. The same seed and calls give the same run. Time passes only inside calls, so component code must
/// not block.
class test_cluster {
 public:
  using span = std::chrono::milliseconds;

  /// Starts the nodes and submits the job. Throws `job_error` if the job or the settings are wrong.
  explicit test_cluster(const test_job& job, const test_cluster_settings& settings = {});
  test_cluster(const test_cluster&) = delete;
  test_cluster& operator=(const test_cluster&) = delete;
  ~test_cluster();

  // A node is named as "n2", or by its present role: "controller", "replica", or a task such as "sum/0". A
  // fault lasts for `length`, or until heal() if that is zero. Each returns whether it struck; it does not,
  // for example, when the node is already down. An unknown name throws `job_error`, with the valid ones.
  bool kill(const std::string& node, span length = {});
  /// Kills the node and erases its logs and checkpoints.
  bool wipe(const std::string& node, span length = {});
  bool pause(const std::string& node, span length = {});
  /// An empty `peer` stands for all other nodes.
  bool partition(const std::string& node, const std::string& peer = {}, span length = {});
  bool delay(const std::string& node, span by, span length = {});
  /// `mode` is "full", "slow", "failing", "corrupt", "lose-unsynced", "tear-unsynced" or "cut-log".
  bool break_disk(const std::string& node, const std::string& mode, span length = {});
  /// The node dies when it next reaches the failpoint, and is then down for `length`.
  bool crash_at(const std::string& node, const std::string& failpoint, span length = {});
  /// Copies the node's logs and checkpoints, or with "store" the cluster's store.
  bool snapshot(const std::string& node);
  /// Kills the node and puts its snapshot back. With "store", it kills all nodes if they hold the store.
  bool restore(const std::string& node, span length = {});
  /// Kills the node. A namesake from another cluster has its address meanwhile.
  bool stranger(const std::string& node, span length = {});
  /// Ends every fault, and starts the nodes that are down.
  void heal();
  /// Runs for about `length` under faults that follow from the seed and that a correct job survives, then
  /// heals. Returns a line for each that struck before the job ended.
  std::vector<std::string> run_with_random_faults(span length);

  /// Makes the changes, all or none, and runs until that has ended. Returns an empty text if it was
  /// committed, and otherwise why not.
  [[nodiscard]] std::string adapt(const std::vector<change>& changes);

  void run_for(span length);
  /// Returns when the job has ended or `limit` has passed, whichever is first.
  test_status run_to_end(span limit = std::chrono::minutes(10));
  /// Throws `unavailable` if no controller answers within ten simulated seconds.
  test_status status();
  /// Throws `fatal_error` if no node can read it.
  std::string read_file(const std::string& path);

 private:
  friend class fault_checker;
  struct parts;
  std::unique_ptr<parts> parts_;
};

struct fault_check_settings {
  std::size_t seeds = 20;
  std::uint64_t first_seed = 1;
  std::size_t nodes = 3;
  bool embedded_store = false;
};

/// Runs a job over finite input undisturbed, then under the random faults of each seed, and compares its
/// files and what each component took and emitted. Returns an empty text if all agree and faults did strike;
/// otherwise what went wrong, with the seed and its faults. Sources without a `rate` are paced.
[[nodiscard]] std::string check_under_faults(const test_job& job, const fault_check_settings& settings = {});

}  // namespace meander
