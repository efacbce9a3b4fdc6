#include "actors/control/adaptation/reshaping.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/control/adaptation/amending.hpp"
#include "actors/control/adaptation/change_checks.hpp"
#include "actors/control/adaptation/worker_placement.hpp"
#include "actors/control/placement.hpp"

namespace meander {
namespace {

using split_mode = change::split_mode;

template <class... Arguments>
[[noreturn]] void refuse_change(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw job_error(fmt::format(cause, std::forward<Arguments>(arguments)...));
}

/// Applies migrations, splits and merges to the layout that a component is to have.
class reshaper {
 public:
  reshaper(job_record& job, cluster_state& cluster, std::uint16_t number)
      : job_(job), cluster_(cluster), component_(job.components[number]), goal_{number, component_.copies} {
    // These act on the world or make choices, so a second instance cannot run beside the first.
    goal_.cold = component_.origin || component_.sink;
    for (const task_plan& task : component_.tasks) goal_.places.push_back({task.serial, task.share});
  }

  void apply(const change& wanted) {
    if (wanted.what == change::kind::migrate) return migrate(wanted);
    const std::size_t now = goal_.places.size();
    const bool splits = wanted.what == change::kind::split;
    if (wanted.tasks == now) return;
    check_new_total(component_.name, wanted, now);
    const std::size_t parts = now / goal_.copies;
    if (splits ? wanted.mode == split_mode::redundant : goal_.copies > 1 && wanted.tasks >= parts) {
      set_copies(wanted.tasks, parts);
    } else {
      set_parts(wanted.tasks, splits ? goal_.copies : 1);
    }
  }

  std::optional<reshaping> goal() const {
    const auto moves = [](const reshaping::place& each) { return each.node != 0; };
    const bool changes =
        goal_.places.size() != component_.tasks.size() || std::ranges::any_of(goal_.places, moves);
    return changes ? std::optional(goal_) : std::nullopt;
  }

 private:
  node_id node_of(const reshaping::place& place) const {
    const auto task = std::ranges::find(component_.tasks, place.serial, &task_plan::serial);
    return place.node != 0 ? place.node : task->node;
  }

  /// The nodes of the other copies of a share.
  node_set siblings_of(const reshaping::place& place) const {
    node_set nodes;
    for (const reshaping::place& other : goal_.places) {
      if (other.share == place.share && other.serial != place.serial) nodes.insert(node_of(other));
    }
    return nodes;
  }

  node_id choose(const reshaping::place& place, node_set avoided) {
    avoided.merge(siblings_of(place));
    std::vector<node_id> used;
    for (const reshaping::place& other : goal_.places) {
      if (other.serial != place.serial) used.push_back(node_of(other));
    }
    const auto chosen = choose_free_node(job_, component_, cluster_, used, avoided);
    if (!chosen) refuse_change("{}", chosen.error().message);
    ++cluster_.nodes.at(*chosen).load;
    return *chosen;
  }

  void migrate(change wanted) {
    if (!component_.workers.empty()) wanted.task.reset();
    check_task_number(component_.name, wanted, goal_.places.size());
    const node_id target = wanted.node.empty() ? 0 : find_node(cluster_, wanted.node);
    for (std::size_t index = 0; index < goal_.places.size(); ++index) {
      reshaping::place& place = goal_.places[index];
      if (wanted.task.value_or(index) != index || node_of(place) == target) continue;
      check_move(job_, component_, target, cluster_);
      if (siblings_of(place).contains(target)) {
        refuse_change("'{}' cannot move to node '{}', which has another copy of that task", component_.name,
                      wanted.node);
      }
      place.node = target != 0 ? target : choose(place, {node_of(place)});
      goal_.cold = goal_.cold || wanted.protocol == change::move_protocol::rollback;
      // A task that moves cold keeps its name, and with it its origin log.
      if (!goal_.cold) place.serial = ++job_.last_serial;
    }
  }

  void add_place(share part) {
    const reshaping::place added{++job_.last_serial, part};
    check_move(job_, component_, 0, cluster_);
    const node_id node = choose(added, {});
    const auto next = std::ranges::upper_bound(goal_.places, part, {}, &reshaping::place::share);
    goal_.places.insert(next, added)->node = node;
  }

  void set_parts(std::size_t tasks, std::uint16_t copies) {
    const bool is_parallel =
        component_.structure == structure::keyed || component_.structure == structure::stateless;
    if (component_.structure == structure::source)
      refuse_change("'{}' runs as one task, since a source decides the order of its records",
                    component_.name);
    if (!is_parallel) {
      refuse_change("'{}' runs as one task, since it must see every record{}", component_.name,
                    goal_.cold ? "" : "; it can be split with --mode redundant");
    }
    if (tasks % copies != 0) {
      refuse_change("'{}' has {} copies of each task, so the total must be a multiple of that",
                    component_.name, copies);
    }
    if (tasks / copies > key_group_count)
      refuse_change("a component has at most {} parallel tasks", key_group_count);
    for (const task_plan& task : component_.tasks) {
      if (const auto node = cluster_.nodes.find(task.node);
          node != cluster_.nodes.end() && node->second.load > 0)
        --node->second.load;
    }
    goal_.places.clear();
    goal_.copies = copies;
    const auto parts = static_cast<std::uint16_t>(tasks / copies);
    for (std::size_t task = 0; task < tasks; ++task)
      add_place({static_cast<std::uint16_t>(task / copies), parts});
  }

  void set_copies(std::size_t tasks, std::size_t parts) {
    if (component_.origin || component_.sink) {
      refuse_change("'{}' cannot have redundant copies, since it {}", component_.name,
                    component_.sink ? "is a sink" : "decides what its records are");
    }
    if (tasks % parts != 0 || tasks / parts > 3) {
      refuse_change("'{}' can have 1, 2 or 3 copies of its {} parallel task{}: a total of {}, {} or {}",
                    component_.name, parts, parts == 1 ? "" : "s", parts, 2 * parts, 3 * parts);
    }
    const auto copies = static_cast<std::uint16_t>(tasks / parts);
    const std::uint16_t before = std::exchange(goal_.copies, copies);
    std::size_t index = 0;
    std::erase_if(goal_.places, [&](const reshaping::place&) { return index++ % before >= copies; });
    for (std::size_t added = 0; copies > before && added < (copies - before) * parts; ++added) {
      add_place({static_cast<std::uint16_t>(added % parts), static_cast<std::uint16_t>(parts)});
    }
  }

  job_record& job_;
  cluster_state& cluster_;
  const component_plan& component_;
  reshaping goal_;
};

}  // namespace

result<adaptation> plan_adaptation(job_record& job, std::vector<change> changes, cluster_state cluster,
                                   const outliner& outline) try {
  adaptation planned{.changes = std::move(changes)};
  std::map<std::uint16_t, reshaper> reshapers;
  std::map<std::uint16_t, worker_change> worker_changes;
  for (const change& each : planned.changes) {
    const auto number = job.number_of(each.component);
    if (!number) {
      refuse_change("job '{}' has no component '{}'; {}", job.name, each.component,
                    suggest(each.component, job.component_names()));
    }
    const bool of_workers = changes_workers(job.components[*number], each);
    if (of_workers)
      plan_workers(job, cluster, each,
                   worker_changes.try_emplace(*number, present_workers(job, *number)).first->second);
    if (of_workers ? each.what == change::kind::migrate && !each.task : !changes_description(each))
      reshapers.try_emplace(*number, job, cluster, *number).first->second.apply(each);
  }
  amend(job, outline, planned);
  for (const auto& [number, layout] : reshapers) {
    auto goal = layout.goal();
    if (goal && !planned.removed.contains(number)) planned.reshapings.push_back(std::move(*goal));
  }
  for (auto& [number, goal] : worker_changes) {
    if (are_present_workers(job, goal) || planned.removed.contains(number)) continue;
    const auto copies = [number = number](const reshaping& each) {
      return each.component == number && each.copies > 1;
    };
    if (std::ranges::any_of(planned.reshapings, copies))
      refuse_change("'{}' cannot have both workers and redundant copies", job.components[number].name);
    planned.worker_changes.push_back(std::move(goal));
  }
  return planned;
} catch (const job_error& cause) {
  return failure{failure::kind::invalid, cause.what()};
}

}  // namespace meander
