#pragma once

// What nodes tell the controller. Each report replaces the one before, so a lost report or a new controller
// needs nothing but the next.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/protocol/job_record.hpp"

namespace meander {

struct checkpoint_report {
  piece_id manifest;
  node_set holders;

  bool operator==(const checkpoint_report&) const = default;
  void serialize(auto& archive) { archive(manifest, holders); }
};

/// The last step of a job, as its leader sealed it.
struct job_end {
  step_number step = 0;
  bool finished = false;  ///< Otherwise it was stopped.

  bool operator==(const job_end&) const = default;
  void serialize(auto& archive) { archive(step, finished); }
};

struct task_report {
  task_id id;
  std::uint32_t attempt = 0;
  step_number step = 0;
  record_counts counts;
  /// Those after the stable step that all its keepers hold.
  std::map<step_number, checkpoint_report> checkpoints;
  /// The epoch in which a source has copied its log to all its keepers.
  std::uint64_t installed_epoch = 0;
  std::optional<job_end> end;
  /// Why a source waits, if it does and the controller cannot tell.
  std::string waits_for;
  /// Why the attempt has ended. After `unavailable` there is another; anything else fails the job.
  std::optional<failure> failed;

  void serialize(auto& archive) {
    archive(id, attempt, step, counts, checkpoints, installed_epoch, end, waits_for, failed);
  }
};

struct node_report {
  std::map<task_id, task_report> tasks;
  node_set links;
  std::string disk_trouble;
  std::optional<std::vector<std::string>> file_roots;

  void serialize(auto& archive) { archive(tasks, links, disk_trouble, file_roots); }
};

}  // namespace meander
