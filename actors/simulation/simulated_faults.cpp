// How a simulated cluster carries out faults.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <meander/options.hpp>

#include "actors/simulation/simulated_cluster.hpp"
#include "actors/stream/job/replica_role.hpp"

namespace meander {

result<bool> simulated_cluster::strike(const fault& blow, const std::string& job) {
  if (blow.what == fault::kind::heal && blow.node.empty()) {
    heal();
    return true;
  }
  if (strikes_store(blow)) return strike_store(blow);
  const auto target = resolve(blow.node, job);
  if (!target) return target.error();
  const auto peer = blow.peer.empty() ? nullptr : resolve(blow.peer, job);
  if (!peer) return peer.error();
  if (*target == nullptr || *target == *peer || (*peer == nullptr && !blow.peer.empty())) return false;

  if (blow.what == fault::kind::partition || blow.what == fault::kind::delay ||
      blow.what == fault::kind::half_open) {
    strike_links(blow, **target, *peer);
    return true;
  }
  return strike_machine(blow, **target);
}

result<std::size_t> simulated_cluster::play(const fault_schedule& schedule, const std::string& job) {
  const instant start = time_.now();
  std::size_t struck = 0;
  for (const timed_fault& each : schedule) {
    run_for(start + each.at - time_.now());
    const auto outcome = strike(each.strike, job);
    if (!outcome) return outcome.error();
    if (*outcome) ++struck;
  }
  return struck;
}

void simulated_cluster::fail_store(duration length) {
  if (etcd_) etcd_->fail_until(time_.now() + length);
}

void simulated_cluster::heal() {
  fail_store({});
  for (const auto& each : machines_) heal(*each);
}

result<simulated_machine*> simulated_cluster::resolve(const std::string& name, const std::string& job) {
  if (simulated_machine* named = machine(name)) return named;
  if (name == replica_role) return find_replica(job);
  if (name != "controller" && name.find('/') == std::string::npos) {
    std::vector<std::string> names;
    for (const auto& each : machines_) names.push_back(each->name());
    return failure{failure::kind::missing,
                   fmt::format("there is no node '{}', and the roles are 'controller' and 'replica'; {}",
                               name, suggest(name, names))};
  }
  const auto shown = status();
  if (!shown) return nullptr;
  if (name == "controller") return machine(shown->controller);
  const job_status* running = shown->job(job);
  if (running == nullptr) return nullptr;
  std::vector<std::string> tasks;
  for (const component_status& component : running->components) {
    for (std::size_t index = 0; index < component.tasks.size(); ++index) {
      tasks.push_back(fmt::format("{}/{}", component.name, index));
      if (tasks.back() == name) return machine(component.tasks[index].node);
    }
  }
  return failure{failure::kind::missing,
                 fmt::format("there is no task '{}'; {}", name, suggest(name, tasks))};
}

simulated_machine* simulated_cluster::find_replica(const std::string& job) const {
  for (const auto& each : machines_) {
    const node* running = each->running();
    if (running == nullptr) continue;
    const auto plans = running->notices().plans;
    if (plans.contains(job) && is_only_replica(*plans.at(job), running->router().node())) return each.get();
  }
  return nullptr;
}

void simulated_cluster::strike_links(const fault& blow, simulated_machine& target,
                                     const simulated_machine* peer) {
  const auto disturb = [&](const std::string& from, const std::string& to) {
    if (blow.what == fault::kind::partition) {
      hub_.partition(from, to);
    } else {
      hub_.delay(from, to, blow.added_delay, blow.bytes_per_second);
    }
    after_fault(blow, [this, from, to] { hub_.heal(from, to); });
  };
  for (const auto& other : machines_) {
    if (other.get() == &target || (peer != nullptr && other.get() != peer)) continue;
    if (blow.what == fault::kind::half_open) {
      hub_.half_open(target.address(), other->address());
      continue;
    }
    disturb(target.address(), other->address());
    if (!blow.one_way) disturb(other->address(), target.address());
  }
}

bool simulated_cluster::strike_machine(const fault& blow, simulated_machine& target) {
  const bool was_up = target.running() != nullptr;
  switch (blow.what) {
    case fault::kind::kill:
      target.kill(blow.length);
      if (blow.wipe) target.wipe();
      return was_up || blow.wipe;
    case fault::kind::pause:
      target.set_paused(true);
      after_fault(blow, [&target] { target.set_paused(false); });
      return was_up;
    case fault::kind::crash_at:
      target.crash_at(blow.point, blow.length);
      return true;
    case fault::kind::load:
      target.set_load(std::chrono::milliseconds(10));
      after_fault(blow, [&target] { target.set_load({}); });
      return was_up;
    case fault::kind::snapshot:
      target.take_snapshot(/*of_store=*/false);
      return true;
    case fault::kind::restore:
      return target.restore_snapshot(/*of_store=*/false, blow.length);
    case fault::kind::stranger:
      if (!was_up) return false;
      target.admit_stranger(outside_, blow.alias.empty() ? target.name() : blow.alias, blow.foreign);
      after_fault(blow, [&target] { target.start(); });
      return true;
    case fault::kind::disk:
      if (blow.disk == disk_fault::cut_log) return target.cut_log(blow.length) || was_up;
      if (blow.disk == disk_fault::lose_unsynced || blow.disk == disk_fault::tear_unsynced) {
        target.cut_power(blow.disk == disk_fault::tear_unsynced, blow.length);
        return was_up;
      }
      after_fault(blow, [&target] { target.mend_disk(); });
      return target.break_disk(blow.disk, blow.added_delay);
    default:
      heal(target);
      return true;
  }
}

bool simulated_cluster::strike_store(const fault& blow) {
  if (blow.what == fault::kind::snapshot) {
    if (etcd_) etcd_->take_snapshot();
    for (const auto& each : machines_) each->take_snapshot(/*of_store=*/true);
    return true;
  }
  if (etcd_) return etcd_->restore_snapshot();
  bool restored = false;
  for (const auto& each : machines_) restored = each->restore_snapshot(/*of_store=*/true, blow.length);
  return restored;
}

void simulated_cluster::heal(simulated_machine& target) {
  for (const auto& other : machines_) {
    hub_.heal(target.address(), other->address());
    hub_.heal(other->address(), target.address());
  }
  target.set_paused(false);
  target.set_load({});
  target.mend_disk();
  target.disarm();
  target.start();
}

void simulated_cluster::after_fault(const fault& blow, std::function<void()> undo) {
  if (blow.length.count() > 0) time_.after(blow.length, std::move(undo));
}

}  // namespace meander
