#pragma once

// Carries out a schedule on a local cluster, and starts again the nodes that it ends.

#include <optional>
#include <string>
#include <vector>

#include "apps/chaos/job_watch.hpp"
#include "apps/chaos/private_etcd.hpp"
#include "apps/chaos/scenario.hpp"
#include "apps/setup/local_cluster.hpp"

namespace meander {

// Times count from the job's start.

struct timeline_event {
  duration at{0};
  std::string text;
};

struct fault_outcome {
  timed_fault planned;
  /// The node that it hit, once it has.
  std::string node;
  std::optional<duration> struck_at;
  /// What it did, or why it has not struck.
  std::string note = "the job ended first";
};

struct fault_record {
  std::vector<timeline_event> timeline;
  /// In the schedule's order.
  std::vector<fault_outcome> faults;
  /// What the nodes did that no fault excuses, such as dying by themselves.
  std::vector<std::string> problems;
  /// The last words of nodes that found a flipped bit and would not go on. They stay down.
  std::vector<std::string> damage_reports;
  bool flipped_a_bit = false;
};

/// Whether a cause says that stored data is not what was written.
bool names_damage(const std::string& cause);

class fault_driver {
 public:
  /// The job starts now. The arguments must outlive this. `etcd` is null if the nodes hold the store.
  fault_driver(local_cluster& cluster, private_etcd* etcd, const scenario& plan);

  /// Does all that is due. A fault waits while its node is down or paused.
  void advance(const job_watch::sighting& seen);
  /// Whether every fault has had its time, and the nodes that it ended are back.
  bool schedule_is_over() const;
  /// Ends the faults that the schedule left in force, but for a replica's sick disk that `job` can do
  /// without.
  void heal_all(const job_status& job);
  /// Drops the faults that have yet to strike and ends all others. advance() then starts what is down.
  void stand_down();

  void note(std::string text);
  instant started_at() const { return started_at_; }
  const fault_record& record() const { return record_; }

 private:
  struct victim {
    std::optional<duration> restart_at;  ///< While it is down.
    std::optional<duration> resume_at;   ///< While it is paused.
    bool wipe = false;
    bool corrupted = false;
    /// Its disk was made to fail or fill while it was only a replica, and no node has started since.
    bool sick_replica = false;
    /// Its process is a stranger's, and it is down until that has gone.
    bool stranger = false;
    int failed_starts = 0;
    int own_deaths = 0;
    /// The crash-at faults that it has been given, as indices into the schedule.
    std::vector<std::size_t> armed;
  };

  duration now() const { return system_clock().now() - started_at_; }
  std::optional<std::size_t> find_node(const std::string& target, const job_watch::sighting& seen);
  std::optional<std::size_t> find_replica();
  /// Returns false if it is to be tried again.
  bool attempt(std::size_t index, const job_watch::sighting& seen);
  bool strike_node(std::size_t index, std::size_t node, const fault& strike);
  bool strike_store(std::size_t index);
  void mark_struck(std::size_t index, std::size_t node, duration at, std::string what_it_did);
  void heal(std::size_t node);
  void resume(std::size_t node);
  void take_down(std::size_t node, duration downtime, bool wipe);
  void handle_death(std::size_t node, const std::string& ending);
  void restart(std::size_t node);
  void give_up_on(std::size_t node, const std::string& cause);

  local_cluster& cluster_;
  private_etcd* etcd_;
  const scenario& plan_;
  std::vector<std::string> names_;
  instant started_at_ = system_clock().now();
  std::vector<victim> victims_;
  std::vector<std::size_t> pending_;
  duration next_replica_search_{0};
  fault_record record_;
};

}  // namespace meander
