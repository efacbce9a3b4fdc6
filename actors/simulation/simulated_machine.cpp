#include "actors/simulation/simulated_machine.hpp"

#include <algorithm>
#include <utility>

namespace meander {

simulated_machine::simulated_machine(simulated_site& world, node_settings settings)
    : world_(world), settings_(std::move(settings)) {}

void simulated_machine::start() {
  if (is_up() || retired_) return;
  if (stranger() != nullptr) stranger()->retire();
  runs_.push_back(std::make_unique<run>(
      world_, [this](failpoint point) { reached(point); }, data_));
  run& next = *runs_.back();
  for (const failpoint_details& each : all_failpoints()) next.crash_points.arm(each.point);
  next.process.set_cores(world_.cores);
  apply_slowness();
  if (boot(next)) return;
  next.process.end();
  world_.time.after(std::chrono::milliseconds(200), [this] { start(); });
}

result<> simulated_machine::boot(run& next) {
  if (world_.etcd != nullptr) next.connection = connect_to(*world_.etcd, next.process, world_.time);
  const auto open_network = [this](node_info info) -> result<std::unique_ptr<network>> {
    info.address = address();
    return world_.hub.open(info);
  };
  auto started = node::start(settings_, world_.installed,
                             {.host = next.process,
                              .time = world_.time,
                              .files = files(),
                              .data = *data_,
                              .outside_store = next.connection.get(),
                              .open_network = open_network,
                              .crash_points = next.crash_points,
                              .boot = world_.time.random().next() | 1,
                              .gauge = [&next] { return next.process.gauge(); }});
  if (!started) return started.error();
  next.actors = std::move(*started);
  return {};
}

void simulated_machine::kill(duration downtime) {
  if (!is_up()) return;
  run& last = *runs_.back();
  last.process.end();
  last.actors->close();
  last.actors->disconnect();
  if (std::exchange(paused_, false)) world_.hub.resume(address());
  data_->process_crash();
  own_files_.process_crash();
  if (downtime.count() > 0) world_.time.after(downtime, [this] { start(); });
}

std::optional<failure> simulated_machine::actor_death() const {
  for (const auto& each : runs_) {
    if (auto death = each->actors ? each->actors->router().first_failure() : std::nullopt) return death;
  }
  return std::nullopt;
}

void simulated_machine::cut_power(bool tears, duration downtime) {
  if (is_up()) world_.hub.power_off(address());
  kill(downtime);
  dice& random = world_.time.random();
  data_->power_cut(tears ? random.below(4) : 0);
  own_files_.power_cut(random.next(), tears ? memory_disk::unsynced::torn : memory_disk::unsynced::dropped);
}

void simulated_machine::wipe() {
  invariant(!is_up(), "a disk is wiped while its node is down");
  data_ = std::make_shared<memory_database>();
  // The node that the new disk makes had no part in the store of that time.
  if (store_snapshot_) store_snapshot_->clear();
}

bool simulated_machine::cut_log(duration downtime) {
  kill(downtime);
  dice& random = world_.time.random();
  // The loss of a few writes is the hardest to notice.
  const std::size_t most = std::min(data_->logged_writes(), random.one_in(2) ? std::size_t{8} : SIZE_MAX);
  if (most > 0) data_->cut_log(1 + random.below(most));
  return most > 0;
}

void simulated_machine::take_snapshot(bool of_store) {
  (of_store ? store_snapshot_ : folder_snapshot_) = data_->take_snapshot();
}

bool simulated_machine::restore_snapshot(bool of_store, duration downtime) {
  if (!(of_store ? store_snapshot_ : folder_snapshot_)) return false;
  kill(downtime);
  if (of_store) {
    data_->restore(*store_snapshot_, store_key_range[0], store_key_range[1]);
  } else {
    data_->restore(*folder_snapshot_);
  }
  return true;
}

void simulated_machine::admit_stranger(simulated_site& outside, const std::string& name, bool foreign) {
  invariant(is_up(), "a stranger takes the place of a running node");
  kill({});
  node_settings settings = settings_;
  settings.name = name;
  settings.join = {};
  simulated_machine& guest =
      *strangers_.emplace_back(std::make_unique<simulated_machine>(outside, std::move(settings)));
  guest.address_ = address_;
  guest.files_ = files_;
  if (foreign) guest.found_own_cluster();
  guest.start();
}

void simulated_machine::retire() {
  retired_ = true;
  kill({});
  if (stranger() != nullptr) stranger()->retire();
}

// It happens in a world of its own, so that no time passes in this one.
void simulated_machine::found_own_cluster() {
  timeline time(world_.time.random().next());
  simulated_hub hub(time.random().next(), time, std::bind_front(&timeline::after, &time));
  simulated_site elsewhere{time, hub, nullptr, world_.shared_files, world_.installed};
  simulated_machine founder(elsewhere, settings_);
  founder.address_ = address_;
  founder.data_ = data_;
  founder.start();
  const auto has_joined = [&] { return founder.is_up() && founder.running()->notices().joined; };
  const bool founded = time.run_until(has_joined, time.now() + std::chrono::minutes(1));
  invariant(founded, "a node by itself founds a cluster");
  founder.retire();
  time.settle();
}

void simulated_machine::set_paused(bool paused) {
  if (!is_up() || std::exchange(paused_, paused) == paused) return;
  runs_.back()->process.set_paused(paused);
  if (paused) {
    world_.hub.pause(address());
  } else {
    world_.hub.resume(address());
  }
}

void simulated_machine::set_load(duration slowness) {
  load_ = slowness;
  apply_slowness();
}

bool simulated_machine::break_disk(disk_fault how, duration slowness) {
  if (how == disk_fault::full) {
    data_->fill();
    own_files_.fill();
  } else if (how == disk_fault::failing) {
    data_->fail_syncs();
    own_files_.fail();
  } else if (how == disk_fault::slow) {
    disk_slowness_ = slowness;
    apply_slowness();
  } else {
    // Checkpoints, then logs.
    const auto keys = data_->keys("c", "m");
    return keys && !keys->empty() && data_->corrupt(world_.time.random().pick(*keys));
  }
  return true;
}

void simulated_machine::mend_disk() {
  data_->heal();
  own_files_.heal();
  disk_slowness_ = {};
  apply_slowness();
}

void simulated_machine::reached(failpoint point) {
  world_.reached.set(static_cast<std::size_t>(point));
  if (!armed_ || armed_->first != point || !is_up()) return;
  world_.crashed_at.set(static_cast<std::size_t>(point));
  const duration downtime = std::exchange(armed_, std::nullopt)->second;
  // What a protocol has not synced by this point must not matter, so half of these are power cuts.
  if (world_.time.random().one_in(2)) {
    cut_power(true, downtime);
  } else {
    kill(downtime);
  }
  throw simulated_crash{};
}

void simulated_machine::apply_slowness() {
  if (runs_.empty()) return;
  runs_.back()->process.set_slowness(load_, disk_slowness_);
  // As the loads of the ACDS paper did, this makes work take three times as long.
  runs_.back()->process.set_foreign_load(load_.count() > 0 ? 2.0 / 3 : 0);
}

}  // namespace meander
