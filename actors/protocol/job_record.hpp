#pragma once

// Everything that the controller knows of a job. It lives in the store, changes by test-and-set alone, and
// is sent whole to every node, which makes what it runs and keeps match it.

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/data/counts.hpp"
#include "actors/data/job_graph.hpp"
#include "actors/protocol/address.hpp"
#include "storage/checkpoint_store.hpp"

namespace meander {

using node_set = std::set<node_id>;

inline bool covers(const node_set& all, const node_set& some) {
  return std::includes(all.begin(), all.end(), some.begin(), some.end());
}

/// Who may write an origin's log, and who has it.
struct log_plan {
  /// Rises whenever the origin or its keepers change.
  std::uint64_t epoch = 0;
  /// The origin serves only while this equals `epoch`.
  std::uint64_t recorded_epoch = 0;
  /// Each of these has every acknowledged entry. None if there is no entry after the stable step.
  node_set holders;

  void serialize(auto& archive) { archive(epoch, recorded_epoch, holders); }
};

struct task_plan {
  node_id node = 0;  ///< 0 until it is placed.
  std::uint64_t boot = 0;
  /// Rises each time that the task is started. Reports from an earlier attempt count for nothing.
  std::uint32_t attempt = 0;
  std::uint32_t restarts = 0;
  /// The `replicas` nodes, its own among them, to which it writes checkpoints and its origin log.
  node_set keepers;
  log_plan log;
  /// Why its last attempt could not go on, until an attempt gets past `trouble_step`.
  std::string trouble;
  step_number trouble_step = 0;
  /// As last reported when the record was written.
  record_counts counts;

  void serialize(auto& archive) {
    archive(node, boot, attempt, restarts, keepers, log, trouble, trouble_step, counts);
  }
};

/// What the controller needs of a component, so that it never runs users' code.
struct component_plan {
  std::string name;
  std::string type;
  meander::structure structure = structure::stateless;
  bool sink = false;
  /// It makes choices, so each of its tasks has a replicated log: a source, or a component that is not
  /// repeatable.
  bool origin = false;
  std::string state_layout;
  bool pinned = false;
  /// The node on which each task starts, and where a pinned one stays. Empty for any.
  std::vector<std::string> homes;
  /// It is pinned to the node at which the job was submitted, for want of a `node` option.
  bool home_by_default = false;
  std::map<std::string, std::string> required_labels;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  /// The first generation whose checkpoints and log entries it may use.
  std::uint32_t state_since = 0;
  std::vector<task_plan> tasks;

  std::string log_name(std::size_t task) const { return name + "/" + std::to_string(task); }

  void serialize(auto& archive) {
    archive(name, type, structure, sink, origin, state_layout, pinned, homes, home_by_default,
            required_labels, reads, writes, state_since, tasks);
  }
};

/// One task's part of the stable checkpoint.
struct checkpoint_ref {
  piece_id manifest;
  group_range groups;
  node_set holders;

  void serialize(auto& archive) { archive(manifest, groups, holders); }
};

struct saved_component {
  std::string type;
  std::string state_layout;
  /// False if nothing would be lost without it.
  bool matters = false;
  std::uint32_t state_since = 0;
  std::vector<checkpoint_ref> parts;
  /// Of a source whose job is being resumed: its log as the generation that saved this left it.
  log_plan log;

  void serialize(auto& archive) { archive(type, state_layout, matters, state_since, parts, log); }
};

enum class job_phase : std::uint8_t { running, stopping, stopped, finished, failed, cancelled };

struct job_record {
  std::string name;
  /// Names the job's stored data. Never used again, even for a job of the same name.
  std::uint64_t incarnation = 0;
  /// Rises when the job is resumed with a description that may differ.
  std::uint32_t generation = 1;
  /// The generation's first step. It is empty and marked, and no record flows until it is stable.
  step_number first_step = 1;
  /// Earlier generations may have put out steps after the one that this generation began from.
  bool overlaps = false;
  std::uint64_t last_epoch = 0;

  job_description description;
  /// The checksum of each plug-in that the job uses.
  std::map<std::string, std::uint64_t> plugins;
  std::uint16_t replicas = 1;
  std::vector<component_plan> components;

  job_phase phase = job_phase::running;
  std::string reason;
  step_number stable = 0;
  /// The stable checkpoint, by component name.
  std::map<std::string, saved_component> saved;

  /// The files that this incarnation has written, and those that discarded ones did.
  std::set<std::string> written;
  std::set<std::string> inherited;

  bool active() const { return phase == job_phase::running || phase == job_phase::stopping; }
  bool keeps_state() const { return phase != job_phase::finished && phase != job_phase::cancelled; }
  bool started() const { return stable >= first_step; }

  task_id id_of(std::size_t component, std::size_t task) const {
    return {incarnation, generation, static_cast<std::uint16_t>(component), static_cast<std::uint16_t>(task)};
  }
  const task_plan& task(const task_id& id) const { return components.at(id.component).tasks.at(id.index); }
  address address_of(const task_id& id) const { return {task(id).node, role::task, id}; }
  /// The first source seals every step's header.
  address leader() const { return address_of(id_of(0, 0)); }

  /// Null if the component starts empty.
  const saved_component* saved_for(const component_plan& component) const {
    const auto found = saved.find(component.name);
    return found != saved.end() && found->second.state_since == component.state_since ? &found->second
                                                                                      : nullptr;
  }

  void serialize(auto& archive) {
    archive(name, incarnation, generation, first_step, overlaps, last_epoch, description, plugins, replicas,
            components, phase, reason, stable, saved, written, inherited);
  }
};

/// Calls `visit(id, component, task)` for each task of a job record, const or not.
void for_each_task(auto& job, const auto& visit) {
  for (std::size_t component = 0; component < job.components.size(); ++component) {
    auto& plan = job.components[component];
    for (std::size_t task = 0; task < plan.tasks.size(); ++task) {
      visit(job.id_of(component, task), plan, plan.tasks[task]);
    }
  }
}

}  // namespace meander
