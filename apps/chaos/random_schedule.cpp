#include "apps/chaos/random_schedule.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <random>

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr duration mean_time_between_faults = 500ms;
constexpr std::int64_t least_random_faults = 4;

/// Those that a node with work to do reaches again and again, or in a recovery.
constexpr std::array likely_failpoints{
    failpoint::origin_sealed,      failpoint::origin_durable,    failpoint::origin_released,
    failpoint::log_before_sync,    failpoint::log_after_sync,    failpoint::log_trimmed,
    failpoint::task_restored,      failpoint::task_processed,    failpoint::task_published,
    failpoint::checkpoint_taken,   failpoint::checkpoint_stored, failpoint::checkpoint_replicated,
    failpoint::checkpoint_trimmed, failpoint::controller_placed, failpoint::controller_stable,
    failpoint::node_plan_received};

class schedule_dice {
 public:
  schedule_dice(std::uint64_t seed, const scenario& cluster, const job_graph& job)
      : random_(seed), cluster_(cluster), job_(job) {}

  /// The standard distributions differ between libraries.
  std::size_t below(std::size_t bound) { return random_() % bound; }

  duration between(duration least, duration most) {
    const auto span = static_cast<std::size_t>((most - least) / 1ms);
    return std::chrono::floor<std::chrono::milliseconds>(least) +
           1ms * static_cast<std::int64_t>(below(span + 1));
  }

  /// On either side of the heartbeat timeout.
  duration fault_length() { return between(chaos_heartbeat_timeout / 4, 2 * chaos_heartbeat_timeout); }
  std::string any_node() { return cluster_.node_names()[below(cluster_.nodes)]; }

  fault next_fault() {
    using kind = fault::kind;
    constexpr std::array of_nodes{kind::kill,     kind::kill,     kind::kill, kind::pause,
                                  kind::pause,    kind::disk,     kind::disk, kind::disk,
                                  kind::crash_at, kind::crash_at, kind::load};
    constexpr std::array of_links{kind::partition, kind::partition, kind::partition, kind::delay,
                                  kind::half_open};
    const std::size_t choice = below(of_nodes.size() + (cluster_.nodes > 1 ? of_links.size() : 0));
    fault strike{.what = choice < of_nodes.size() ? of_nodes[choice] : of_links[choice - of_nodes.size()]};
    strike.node = any_target();
    strike.length = fault_length();

    if (choice >= of_nodes.size()) shape_link_fault(strike);
    if (strike.what == kind::disk) shape_disk_fault(strike);
    if (strike.what == kind::crash_at) strike.point = likely_failpoints[below(likely_failpoints.size())];
    if (strike.what == kind::crash_at && name_of(strike.point).starts_with(controller_role)) {
      strike.node = controller_role;
    }
    return strike;
  }

  /// A disk or the store is lost, goes back or falls sick, or a stranger comes. There is one at most, so that
  /// the job survives however slowly copies are rebuilt.
  fault_schedule mishap(duration length) {
    using kind = fault::kind;
    const std::size_t replicas = job_.replicas.value_or(2);
    if (cluster_.nodes < 2 || replicas < 2) return {};
    const duration at = between(length / 4, length * 8 / 10);
    const std::size_t spared = cluster_.store_is_replicated() ? 0 : 1;
    fault strike{.what = kind::kill,
                 .node = cluster_.node_names()[spared + below(cluster_.nodes - spared)],
                 .length = fault_length()};
    switch (below(cluster_.nodes > replicas ? 6 : 5)) {
      case 0:
        strike.wipe = true;
        break;
      case 1:
        strike.node = store_role;
        [[fallthrough]];
      case 2:
        strike.what = kind::restore;
        return {{between(length / 20, at - length / 10), {.what = kind::snapshot, .node = strike.node}},
                {at, strike}};
      case 3:
        strike.what = kind::disk;
        strike.disk = disk_fault::cut_log;
        break;
      case 4:
        strike.what = kind::stranger;
        strike.length *= 2;
        strike.alias = below(2) == 0 ? "stranger" : "";
        strike.foreign = below(2) == 0;
        break;
      default:
        // It has no end, so the job must finish without that disk.
        strike = {.what = kind::disk,
                  .node = std::string(replica_role),
                  .disk = below(2) == 0 ? disk_fault::full : disk_fault::failing};
    }
    return {{at, strike}};
  }

 private:
  std::string any_target() {
    const std::size_t choice = below(5);
    if (choice == 0) return std::string(controller_role);
    if (choice > 2) return any_node();
    const graph_component& component = job_.components[below(job_.components.size())];
    return component.name + "/" + std::to_string(below(component.tasks));
  }

  void shape_link_fault(fault& strike) {
    if (below(2) == 0) {
      const std::size_t one = below(cluster_.nodes);
      strike.node = cluster_.node_names()[one];
      strike.peer = cluster_.node_names()[(one + 1 + below(cluster_.nodes - 1)) % cluster_.nodes];
    }
    strike.one_way = strike.what != fault::kind::half_open && below(3) == 0;
    if (strike.what != fault::kind::delay) return;
    strike.added_delay = between(10ms, chaos_heartbeat_timeout / 2);
    if (below(2) == 0) strike.bytes_per_second = 50'000 * (1 + below(10));
  }

  void shape_disk_fault(fault& strike) {
    constexpr std::array modes{disk_fault::full, disk_fault::slow, disk_fault::failing,
                               disk_fault::lose_unsynced, disk_fault::tear_unsynced};
    strike.disk = modes[below(modes.size())];
    if (strike.disk == disk_fault::slow) strike.added_delay = between(10ms, 200ms);
  }

  std::mt19937_64 random_;
  const scenario& cluster_;
  const job_graph& job_;
};

/// Draws changes, and keeps the shape that each component has after them.
class change_dice {
 public:
  change_dice(schedule_dice& dice, const scenario& cluster, const job_graph& job)
      : dice_(dice), cluster_(cluster), job_(job) {
    for (const graph_component& component : job.components)
      shapes_.push_back({.parts = component.tasks, .operation = component.operation});
  }

  /// Nothing if the component that was drawn cannot take the kind of change that was.
  std::optional<change> draw() {
    const std::size_t index = dice_.below(shapes_.size());
    const graph_component& component = job_.components[index];
    shape& now = shapes_[index];
    if (component.blueprint.pinned) return std::nullopt;
    if (now.copies > 1) {
      now.copies = 1;
      return change::merge(component.name, now.parts);
    }
    if (component.operations.size() > 1 && dice_.below(3) != 0) return switched(component, now);
    const std::size_t choice = dice_.below(6);
    if (choice < 2) return moved(component, now);
    const bool has_workers = !component.operations.empty() && (now.parts > 1 || component.blueprint.module);
    if (has_workers) return resized(component, now);
    const bool runs_twice =
        !component.inputs.empty() && component.blueprint.output != nullptr && !component.logs_results;
    if (!runs_twice) return std::nullopt;
    return choice == 2 ? copied(component, now) : resized(component, now);
  }

 private:
  struct shape {
    std::uint16_t parts = 1;
    std::uint16_t copies = 1;
    std::uint16_t operation = 0;
  };

  change switched(const graph_component& component, shape& now) {
    const std::size_t count = component.operations.size();
    now.operation = static_cast<std::uint16_t>((now.operation + 1 + dice_.below(count - 1)) % count);
    const graph_operation& next = component.operations[now.operation];
    if (next.tasks != 0) now.parts = next.tasks;
    const auto protocol = static_cast<change::move_protocol>(dice_.below(3));
    return change::switch_to(
        component.name, next.name, protocol,
        dice_.below(3) == 0 ? change::consistency_level::weak : change::consistency_level::strong);
  }

  std::optional<change> moved(const graph_component& component, const shape& now) {
    if (cluster_.nodes == 1) return std::nullopt;
    change move = change::migrate(component.name, dice_.any_node());
    if (now.parts > 1 && dice_.below(3) != 0) move.task = static_cast<std::uint16_t>(dice_.below(now.parts));
    if (dice_.below(4) == 0) move.protocol = change::move_protocol::rollback;
    return move;
  }

  std::optional<change> copied(const graph_component& component, shape& now) {
    if (cluster_.nodes == 1) return std::nullopt;
    now.copies = cluster_.nodes > 2 && dice_.below(2) == 0 ? 3 : 2;
    return change::split(component.name, static_cast<std::uint16_t>(now.parts * now.copies),
                         change::split_mode::redundant);
  }

  std::optional<change> resized(const graph_component& component, shape& now) {
    constexpr std::size_t most_parts = 5;
    const auto parts = static_cast<std::uint16_t>(1 + dice_.below(most_parts));
    if (component.blueprint.structure == structure::sequential || parts == now.parts) return std::nullopt;
    return std::exchange(now.parts, parts) < parts ? change::split(component.name, parts)
                                                   : change::merge(component.name, parts);
  }

  schedule_dice& dice_;
  const scenario& cluster_;
  const job_graph& job_;
  std::vector<shape> shapes_;
};

/// A failpoint that the change passes on its way to the commit or after, and who passes it.
fault crash_during(const change& wanted, schedule_dice& dice) {
  const std::string controller(controller_role);
  std::vector<std::pair<failpoint, std::string>> moments{{failpoint::adaptation_queued, controller},
                                                         {failpoint::adaptation_committed, controller},
                                                         {failpoint::adaptation_ended, controller}};
  if (wanted.what == change::kind::switch_operation) {
    for (const failpoint point :
         {failpoint::switch_begun, failpoint::switch_handed_over, failpoint::farm_worked,
          failpoint::farm_collected, failpoint::parts_exchanged, failpoint::parts_gathered})
      moments.emplace_back(point, wanted.component + "/0");
  } else if (wanted.protocol == change::move_protocol::rollforward) {
    moments.insert(moments.end(), {{failpoint::adaptation_begun, controller},
                                   {failpoint::adaptation_copying, controller},
                                   {failpoint::adaptation_voted, wanted.component + "/0"}});
    const std::string target = wanted.node.empty() ? dice.any_node() : wanted.node;
    moments.insert(moments.end(), {{failpoint::adaptation_restored, target},
                                   {failpoint::adaptation_caught_up, target},
                                   {failpoint::adaptation_turned, dice.any_node()}});
  }
  const auto& [point, node] = moments[dice.below(moments.size())];
  return {.what = fault::kind::crash_at, .node = node, .length = dice.fault_length(), .point = point};
}

}  // namespace

fault_schedule random_schedule(std::uint64_t seed, const scenario& cluster, const job_graph& job,
                               duration length) {
  schedule_dice dice(seed, cluster, job);
  fault_schedule schedule = dice.mishap(length);
  for (std::int64_t left = std::max(length / mean_time_between_faults, least_random_faults); left > 0;
       --left) {
    schedule.push_back({dice.between(length / 20, length * 9 / 10), dice.next_fault()});
  }
  std::ranges::stable_sort(schedule, {}, &timed_fault::at);
  return schedule;
}

std::vector<timed_change> random_adaptations(std::uint64_t seed, const scenario& cluster,
                                             const job_graph& job, duration length) {
  // Some jobs take few changes or none, such as a source and a sink on one node.
  constexpr std::size_t draws_for_each = 50;
  const auto wanted =
      static_cast<std::size_t>(std::max(length / mean_time_between_faults, least_random_faults));
  schedule_dice dice(~seed, cluster, job);
  change_dice changes(dice, cluster, job);
  std::vector<timed_change> schedule;
  std::vector<duration> times;
  for (std::size_t left = wanted * draws_for_each; left > 0 && schedule.size() < wanted; --left) {
    auto drawn = changes.draw();
    if (!drawn) continue;
    schedule.push_back({.wanted = std::move(*drawn)});
    times.push_back(dice.between(length / 20, length * 8 / 10));
  }
  std::ranges::sort(times);
  for (std::size_t i = 0; i < schedule.size(); ++i) schedule[i].at = times[i];
  return schedule;
}

void add_adaptation_crashes(std::uint64_t seed, scenario& plan, const job_graph& job) {
  constexpr duration time_to_arm = 50ms;
  schedule_dice dice(seed + 1, plan, job);
  for (const auto& [at, wanted] : plan.adaptations) {
    if (dice.below(4) == 0)
      plan.faults.push_back({at - std::min(at, time_to_arm), crash_during(wanted, dice)});
  }
  std::ranges::stable_sort(plan.faults, {}, &timed_fault::at);
}

}  // namespace meander
