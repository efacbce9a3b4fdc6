#pragma once

// What nodes tell the controller. Each report replaces the one before, so a lost report or a new controller
// needs nothing but the next.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/stream/job/job_record.hpp"

namespace meander {

struct checkpoint_report {
  segment_id manifest;
  node_set holders;
  /// Of the step's header.
  std::uint64_t barrier_request = 0;
  std::uint64_t settings_aid = 0;
  /// What the component has asked for since its checkpoint before. The controller queues them when their
  /// step becomes stable, and so exactly once.
  std::vector<control_event> events;
  record_counts counts;
  std::string output_seal;
  std::uint64_t kept_rejects = 0;

  bool operator==(const checkpoint_report& other) const {
    return manifest == other.manifest && holders == other.holders;
  }
  void serialize(auto& archive) {
    archive(manifest, holders, barrier_request, settings_aid, events, counts, output_seal, kept_rejects);
  }
};

/// The last step of a job, as its leader sealed it.
struct job_end {
  step_number step = 0;
  bool finished = false;  ///< Otherwise it was stopped.

  bool operator==(const job_end&) const = default;
  void serialize(auto& archive) { archive(step, finished); }
};

/// A task's part in the adaptation under way.
struct adaptation_report {
  std::uint64_t aid = 0;
  /// Why it votes against, if it does.
  std::string refusal;
  /// With its vote on new options or a branch: the fields of the file that it reads, or of the table that it
  /// has loaded. Only the controller learns of all, and so can check a name where they meet. Empty if
  /// unknown.
  std::vector<std::string> fields;
  /// For a standby.
  bool restored = false;
  bool caught_up = false;
  /// For a task of a new branch: its empty state, without which it takes no record.
  std::optional<checkpoint_report> first_checkpoint;
  /// For a head whose workers change: with its vote, and once the old ones are done with.
  std::optional<switch_costs> costs;
  std::optional<switch_outcome> handed_over;

  bool operator==(const adaptation_report&) const = default;
  void serialize(auto& archive) {
    archive(aid, refusal, fields, restored, caught_up, first_checkpoint, costs, handed_over);
  }
};

/// The fields of what a file source has put out, or of the table that a lookup has loaded.
struct field_report {
  enum class extent : std::uint8_t {
    some,
    /// Of a followed file that has had only a few records.
    all_so_far,
    /// No other field is to be expected.
    enough,
    /// There were no records, or too many names.
    unknowable,
  };

  std::vector<std::string> names;
  extent covers = extent::some;

  bool operator==(const field_report&) const = default;
  void serialize(auto& archive) { archive(names, covers); }
};

struct task_report {
  task_id id;
  std::uint32_t attempt = 0;
  step_number step = 0;
  record_counts counts;
  time_status time;
  bool is_restored = false;
  /// Those after the stable step that all its replicas hold.
  std::map<step_number, checkpoint_report> checkpoints;
  /// The epoch in which a source has copied its log to all its replicas.
  std::uint64_t installed_epoch = 0;
  /// The replicas whose answer an origin waits for.
  node_set log_awaits;
  /// It has read copies of its log, but only on nodes that have started again since they were written.
  bool doubts_log = false;
  std::optional<job_end> end;
  /// Why a source waits, if it does and the controller cannot tell.
  std::string waits_for;
  /// While the job has unseen fields.
  field_report fields;
  adaptation_report adapting;
  /// The longest that the adaptation has kept this task from its steps.
  std::chrono::microseconds pause{0};
  /// The producers whose results lost a vote, each with the first step at which.
  std::map<task_id, step_number> outvoted;
  /// From a head that has had workers.
  std::optional<module_report> module;
  /// Why the attempt has ended. After `unavailable` there is another; anything else fails the job.
  std::optional<failure> failed;

  void serialize(auto& archive) {
    archive(id, attempt, step, counts, time, is_restored, checkpoints, installed_epoch, log_awaits,
            doubts_log, end, waits_for, fields, adapting, pause, outvoted, module, failed);
  }
};

struct node_report {
  std::map<task_id, task_report> tasks;
  node_set links;
  std::string disk_trouble;
  std::optional<std::vector<std::string>> file_roots;
  /// The job and AID of each running adaptation that the node has tried to save, which has tested its disk.
  std::set<std::pair<std::uint64_t, std::uint64_t>> adaptations;

  void serialize(auto& archive) { archive(tasks, links, disk_trouble, file_roots, adaptations); }
};

namespace msg {

/// From a replica to the agent. Empty once the disk works again.
struct disk_trouble {
  std::string cause;
};

}  // namespace msg
}  // namespace meander
