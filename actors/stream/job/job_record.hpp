#pragma once

// Everything that the controller knows of a job. It lives in the store, changes by test-and-set alone, and
// is sent whole to every node, which makes what it runs and keeps match it.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/runtime/address.hpp"
#include "actors/stream/job/adaptation.hpp"
#include "actors/stream/job/policy_record.hpp"
#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"

namespace meander {

/// One task's part of the stable checkpoint.
struct checkpoint_ref {
  segment_id manifest;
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
  /// The manifests of redundant copies and standbys. Nobody restores them, but later ones build on them.
  std::vector<segment_id> spares;
  /// Of a source whose job is being resumed: its log as the generation that saved this left it.
  log_plan log;

  /// Whether the state means the same to that component.
  bool fits(const component_plan& component) const {
    return type == component.type && state_layout == component.state_layout;
  }
  void serialize(auto& archive) { archive(type, state_layout, matters, state_since, parts, spares, log); }
};

enum class job_phase : std::uint8_t { running, stopping, stopped, finished, failed, cancelled };

/// The fields that a job uses, and that no record has yet been seen to have.
struct unseen_fields {
  /// A component's name, and a field's name or path.
  std::set<std::pair<std::string, std::string>> uses;
  /// A fingerprint of the reports that they were last held against.
  std::uint64_t reports = 0;

  bool operator==(const unseen_fields&) const = default;
  void serialize(auto& archive) { archive(uses, reports); }
};

struct job_record {
  std::string name;
  /// Names the job's stored data. Never used again, even for a job of the same name.
  std::uint64_t incarnation = 0;
  /// Rises when the job is resumed with a description that may differ.
  std::uint32_t generation = 1;
  /// The generation's first step. It is an empty barrier step, and no record flows until it is stable.
  step_number first_step = 1;
  /// Earlier generations may have put out steps after the one that this generation began from.
  bool overlaps = false;
  std::uint64_t last_epoch = 0;

  /// With the options that apply at the stable step, those of the adaptation `settings_aid`.
  job_description description;
  std::uint64_t settings_aid = 0;
  /// Rises whenever `description` changes.
  std::uint64_t edition = 0;
  /// Of the description as it was submitted.
  std::uint64_t fingerprint = 0;
  std::uint32_t last_serial = 0;
  /// The checksum of each plug-in that the job uses.
  std::map<std::string, std::uint64_t> plugins;
  std::uint16_t replicas = 1;
  std::vector<component_plan> components;
  /// The components that were submitted as part of their input's stage, and are placed with it.
  std::set<std::string> fused;

  job_phase phase = job_phase::running;
  std::string reason;
  step_number stable = 0;
  /// The stable checkpoint, by component name.
  std::map<std::string, saved_component> saved;

  /// Raising the barrier request makes the leader seal a barrier step, whose header and all later ones carry
  /// it.
  std::uint64_t barrier_request = 0;
  std::uint64_t stable_barrier_request = 0;
  std::optional<adaptation> adapting;
  std::vector<queued_adaptation> queue;
  std::vector<adaptation_entry> history;
  /// The AIDs of recent requests, by token.
  std::map<std::uint64_t, std::uint64_t> tokens;
  policy_book policies;

  /// The files that the job has written, and those of them that this incarnation may replace, each with its
  /// writer's operation::output_seal().
  std::map<std::string, std::string> written;
  std::map<std::string, std::string> inherited;

  /// Rises with every write, whatever the store's revisions do.
  std::uint64_t version = 0;
  /// Of that write, in milliseconds since 1970.
  std::int64_t changed_at = 0;
  /// Its source does not wait for the other copies of its log. See may_run_alone().
  bool runs_alone = false;
  /// By component, how many late and bad records `saved` holds, if any. Those parts outlast a job that
  /// finishes.
  std::map<std::string, std::uint64_t> kept_rejects;
  unseen_fields unseen;
  /// False in a generation that version 0.1.0 began.
  bool exact_numbers = false;

  bool active() const { return phase == job_phase::running || phase == job_phase::stopping; }
  bool keeps_state() const { return phase != job_phase::finished && phase != job_phase::cancelled; }
  bool has_data() const { return keeps_state() || !kept_rejects.empty(); }
  bool started() const { return stable >= first_step; }

  /// How many of an origin's replicas it does not wait for.
  std::uint16_t spares_of(const task_plan& origin) const {
    return static_cast<std::uint16_t>(origin.replica_nodes.size() - (runs_alone ? 1 : replicas));
  }

  task_id id_of(std::size_t component, const task_plan& task) const {
    return {incarnation, generation, static_cast<std::uint16_t>(component), task.serial};
  }
  /// Null if the plan has no such task: not yet, or no longer.
  const task_plan* find(const task_id& id) const {
    if (id.component >= components.size()) return nullptr;
    const std::vector<task_plan>& tasks = components[id.component].tasks;
    const auto found = std::ranges::find(tasks, id.serial, &task_plan::serial);
    return found == tasks.end() ? nullptr : &*found;
  }
  /// Whether the task has left the plan for good. What comes from one that the plan has yet to hold is kept.
  bool has_retired(const task_id& id) const {
    return id.serial <= last_serial && find(id) == nullptr && !(adapting && adapting->names(id.serial));
  }
  const task_plan& task(const task_id& id) const {
    const task_plan* found = find(id);
    invariant(found != nullptr, "the task is in the plan");
    return *found;
  }
  address address_of(const task_id& id) const { return {task(id).node, role::task, id}; }
  /// The first source seals every step's header.
  address leader() const { return address_of(id_of(0, components.front().tasks.front())); }

  /// Of the components that have not been removed.
  std::vector<std::string> component_names() const {
    std::vector<std::string> names;
    for (const component_plan& each : components) {
      if (!each.name.empty()) names.push_back(each.name);
    }
    return names;
  }
  /// The component's number, if there is one of that name.
  std::optional<std::uint16_t> number_of(const std::string& component) const {
    const auto found = std::ranges::find(components, component, &component_plan::name);
    if (component.empty() || found == components.end()) return std::nullopt;
    return static_cast<std::uint16_t>(found - components.begin());
  }

  /// Enters a task's part of the stable checkpoint. A component's tasks must come in order.
  void save(const component_plan& component, const task_plan& task, const segment_id& manifest,
            const std::string& output_seal) {
    saved_component& entry = saved[component.name];
    entry.type = component.type;
    entry.state_layout = component.state_layout;
    entry.matters = component.structure != structure::stateless && !component.sink;
    entry.state_since = component.state_since;
    if (task.standby || entry.parts.size() > task.share.part) {
      entry.spares.push_back(manifest);
    } else {
      entry.parts.push_back({manifest, task.share.groups(), task.replica_nodes});
    }
    for (const std::string& path : component.writes) written[path] = output_seal;
  }

  /// Null if the component starts empty.
  const saved_component* saved_for(const component_plan& component) const {
    const auto found = saved.find(component.name);
    return found != saved.end() && found->second.state_since == component.state_since ? &found->second
                                                                                      : nullptr;
  }

  void serialize(auto& archive) {
    archive(name, incarnation, generation, first_step, overlaps, last_epoch, description, settings_aid,
            edition, fingerprint, last_serial, plugins, replicas, components, phase, reason, stable, saved,
            barrier_request, stable_barrier_request, adapting, queue, history, tokens, written, inherited,
            policies);
    serialize_additions(archive);
  }
  /// What a record of version 0.1.0 ends without.
  void serialize_additions(auto& archive) {
    archive(version, changed_at, runs_alone, kept_rejects, unseen, exact_numbers, fused);
  }
};

/// Calls `visit(id, component, task)` for each task of a job record, const or not; standbys too.
void for_each_task(auto& job, const auto& visit) {
  for (std::size_t component = 0; component < job.components.size(); ++component) {
    for (auto& task : job.components[component].tasks)
      visit(job.id_of(component, task), job.components[component], task);
  }
}

/// The same for each worker.
void for_each_worker(auto& job, const auto& visit) {
  for (std::size_t component = 0; component < job.components.size(); ++component) {
    for (auto& worker : job.components[component].workers)
      visit(job.id_of(component, worker), job.components[component], worker);
  }
}

namespace msg {

/// Tells a node's actors of a job's new record. It never leaves its node.
struct plan_changed {
  std::shared_ptr<const job_record> job;
  /// For a task: the graph of the plan's description, and of the one that an adaptation amends it to.
  std::shared_ptr<const job_graph> graph;
  std::shared_ptr<const job_graph> amended;
};

}  // namespace msg
}  // namespace meander
