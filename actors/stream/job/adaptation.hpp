#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include <meander/change.hpp>

#include "actors/stream/job/component_plan.hpp"

namespace meander {

/// The tasks that a component will have once an adaptation is committed.
struct reshaping {
  struct place {
    /// Of a task that there is already, or of a new one.
    std::uint32_t serial = 0;
    meander::share share;
    /// Where it is to start; 0 if it stays where it is.
    node_id node = 0;

    void serialize(auto& archive) { archive(serial, share, node); }
  };

  std::uint16_t component = 0;
  std::uint16_t copies = 1;
  /// The tasks start at the commit, as in a recovery, instead of catching up beforehand.
  bool cold = false;
  std::vector<place> places;

  void serialize(auto& archive) { archive(component, copies, cold, places); }
};

/// The workers that a component will have once an adaptation is committed.
struct worker_change {
  std::uint16_t component = 0;
  std::uint16_t operation = 0;
  std::vector<worker_plan> workers;
  /// No longer `automatic` after the commit.
  change::move_protocol protocol = change::move_protocol::rollforward;
  change::consistency_level consistency = change::consistency_level::strong;
  bool switches = false;

  void serialize(auto& archive) { archive(component, operation, workers, protocol, consistency, switches); }
};

/// The adaptation transaction under way.
struct adaptation {
  enum class stage : std::uint8_t {
    preparing,  ///< Tasks vote, log what new tasks will need, and take a checkpoint to start those from.
    copying,    ///< Standbys restore that checkpoint and catch up.
    growing,    ///< The tasks of new branches start.
    settling,   ///< It is committed, and ends with the next stable step.
  };

  std::uint64_t aid = 0;
  stage now = stage::preparing;
  std::int64_t began_at = 0;
  std::vector<change> changes;

  std::vector<reshaping> reshapings;
  std::vector<worker_change> worker_changes;
  std::vector<component_plan> grown;
  std::set<std::uint16_t> removed;
  /// The job with its new branches, for as long as they are not yet in its record; then the job without them.
  std::optional<job_description> swapped;
  /// The job as of the commit, if branches go.
  std::optional<job_description> pruned;
  /// The job with its new options, which apply from the first step whose header names this AID.
  std::optional<job_description> amended;

  bool committed() const { return now == stage::settling; }
  /// Whether it changes anything that a checkpoint holds or depends on, as workers do not.
  bool needs_checkpoint() const {
    return !reshapings.empty() || !grown.empty() || !removed.empty() || amended;
  }
  /// Whether it provides for that task. New ones get their serials before they enter the plan.
  bool names(std::uint32_t serial) const {
    const auto places_it = [&](const reshaping& goal) {
      return std::ranges::count(goal.places, serial, &reshaping::place::serial) > 0;
    };
    const auto grows_it = [&](const component_plan& component) {
      return std::ranges::count(component.tasks, serial, &task_plan::serial) > 0;
    };
    return std::ranges::any_of(reshapings, places_it) || std::ranges::any_of(grown, grows_it);
  }
  /// Null if the component's workers stay as they are.
  const worker_change* worker_change_of(std::uint16_t component) const {
    const auto found = std::ranges::find(worker_changes, component, &worker_change::component);
    return found == worker_changes.end() ? nullptr : &*found;
  }
  void serialize(auto& archive) {
    archive(aid, now, began_at, changes, reshapings, worker_changes, grown, removed, swapped, pruned,
            amended);
  }
};

/// The description that an adaptation's new options or branches make, while it is being prepared.
inline const std::optional<job_description>& proposal_of(const adaptation& adapting) {
  return adapting.amended ? adapting.amended : adapting.swapped;
}

struct queued_adaptation {
  std::uint64_t aid = 0;
  std::vector<change> changes;

  void serialize(auto& archive) { archive(aid, changes); }
};

}  // namespace meander
