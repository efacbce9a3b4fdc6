#include "actors/runtime/faults/fault_injector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <random>

#include "actors/runtime/faults/bit_flip.hpp"
#include "actors/runtime/faults/old_copies.hpp"
#include "actors/runtime/machine_gauge.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

void die_at_once() {
  (void)std::raise(SIGKILL);
}

/// The kernel's timers run on while the process is stopped. This one repeats, in case it first fires before
/// the stop.
void stop_process_for(duration length) {
  sigevent wake{};
  wake.sigev_notify = SIGEV_SIGNAL;
  wake.sigev_signo = SIGCONT;
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &wake, &timer) != 0) {
    return log(log_level::error, "fault: not pausing, since no timer could be made to end the pause");
  }
  const itimerspec when{.it_interval = {0, 10'000'000},
                        .it_value = {length.count() / 1'000'000, length.count() % 1'000'000 * 1000}};
  if (::timer_settime(timer, 0, &when, nullptr) == 0) (void)std::raise(SIGSTOP);
  ::timer_delete(timer);
}

void spin(const std::stop_token& stop) {
  for (duration counted{0}; !stop.stop_requested();) {
    const duration used = system_clock().thread_time();
    disown_processor_time(used - std::exchange(counted, used));
  }
}

}  // namespace

fault_injector::fault_injector(std::string data_folder, bool holds_store)
    : data_folder_(std::move(data_folder)),
      holds_store_(holds_store),
      disk_(system_disk(), data_folder_),
      links_(system_clock()),
      crash_points_([this](failpoint point) { crash(point); }),
      timer_([this](const std::stop_token& stop) { expire(stop); }) {}

void fault_injector::use_database(database& data) {
  data_ = &data;
  if (const auto restored = finish_store_restore(data, data_folder_); !restored)
    log(log_level::error, "fault: the store is not restored: " + restored.error().message);
}

fault fault_injector::stranger() const {
  const std::lock_guard lock(mutex_);
  return stranger_;
}

result<fault_injector::injected> fault_injector::inject(const fault& strike) {
  const bool is_timed = strike.length > duration::zero();
  if (ends_process(strike) && strike.what != fault::kind::stranger && (is_timed || strike.wipe)) {
    return failure{failure::kind::invalid,
                   "a node cannot start itself again: 'for' and 'wipe' are for scenarios"};
  }
  if (strikes_store(strike)) return strike_store(strike);
  switch (strike.what) {
    case fault::kind::kill:
      return injected{.last_act = die_at_once};
    case fault::kind::pause:
      if (!is_timed)
        return failure{failure::kind::invalid, "a pause needs 'for': a paused node hears no heal"};
      return injected{.last_act = [length = strike.length] { stop_process_for(length); }};
    case fault::kind::half_open:
      if (is_timed) begin(strike);
      links_.break_silently(strike.peer);
      break;
    case fault::kind::disk:
      return strike_disk(strike);
    case fault::kind::crash_at:
      ++unanswered_;
      begin(strike);
      return injected{.last_act = [this] {
        --unanswered_;
        unanswered_.notify_all();
      }};
    case fault::kind::heal: {
      const std::lock_guard lock(mutex_);
      lasting_.clear();
      crash_points_.disarm_all();
      enforce();
      break;
    }
    case fault::kind::snapshot:
      if (const auto taken = disk_.hold_still([&] { return snapshot_folder(data_folder_); }); !taken)
        return taken.error();
      break;
    case fault::kind::restore:
      return restore();
    case fault::kind::stranger: {
      // The node has to wind up, which a slow disk would hold back.
      (void)inject({.what = fault::kind::heal});
      const std::lock_guard lock(mutex_);
      stranger_ = strike;
      return injected{.last_act = [this] { stranger_due_.request_stop(); }};
    }
    case fault::kind::partition:
    case fault::kind::delay:
    case fault::kind::load:
      begin(strike);
      break;
  }
  return injected{};
}

std::vector<fault> fault_injector::active() const {
  const std::lock_guard lock(mutex_);
  std::vector<fault> faults;
  for (const auto& [strike, until] : lasting_) {
    faults.push_back(strike);
    if (until == instant::max()) continue;
    faults.back().length = std::max<duration>(until - system_clock().now(), std::chrono::milliseconds(1));
  }
  return faults;
}

result<fault_injector::injected> fault_injector::strike_disk(const fault& strike) {
  const std::uint64_t seed = std::random_device()();
  if (strike.disk == disk_fault::corrupt) {
    invariant(data_ != nullptr, "the injector has been shown the database");
    const auto hit = flip_stored_bit(*data_, system_disk(), data_folder_, seed);
    if (!hit) return hit.error();
    return injected{.note = *hit};
  }
  if (strike.disk == disk_fault::cut_log) return cut_log();
  if (!ends_process(strike)) {
    begin(strike);
    return injected{};
  }
  const auto lost =
      disk_.cut_power(strike.disk == disk_fault::tear_unsynced ? std::optional(seed) : std::nullopt);
  return injected{.note = lost ? fmt::format("{} unsynced bytes are lost", *lost) : lost.error().message,
                  .last_act = die_at_once};
}

result<fault_injector::injected> fault_injector::strike_store(const fault& strike) {
  if (!holds_store_) {
    return failure{failure::kind::invalid,
                   "the store is in etcd, whose own tools take and restore snapshots"};
  }
  const bool restores = strike.what == fault::kind::restore;
  const auto done = restores ? schedule_store_restore(data_folder_) : snapshot_store(*data_, data_folder_);
  if (!done) return done.error();
  return restores ? injected{.last_act = die_at_once} : injected{};
}

result<fault_injector::injected> fault_injector::restore() {
  if (!has_folder_snapshot(data_folder_))
    return failure{failure::kind::missing, "this node has no snapshot of its data folder"};
  disk_.halt();
  const auto restored = restore_folder(data_folder_);
  return injected{.note = restored ? "" : restored.error().message, .last_act = die_at_once};
}

result<fault_injector::injected> fault_injector::cut_log() {
  disk_.halt();
  const auto lost = cut_write_ahead_log(data_folder_, std::random_device()());
  return injected{
      .note = lost ? fmt::format("the last {} bytes of its log are lost", *lost) : lost.error().message,
      .last_act = die_at_once};
}

void fault_injector::begin(const fault& strike) {
  const std::lock_guard lock(mutex_);
  const bool is_timed = strike.length > duration::zero();
  if (!is_timed && std::ranges::count(lasting_, strike, &lasting_fault::strike) > 0) return;
  lasting_.push_back({strike, is_timed ? system_clock().now() + strike.length : instant::max()});
  if (strike.what == fault::kind::crash_at) crash_points_.arm(strike.point);
  enforce();
}

void fault_injector::crash(failpoint point) const {
  for (int count = unanswered_; count > 0; count = unanswered_) unanswered_.wait(count);
  log(log_level::warning, fmt::format("fault: crashing at {}", name_of(point)));
  die_at_once();
}

void fault_injector::enforce() {
  std::vector<fault> faults;
  for (const lasting_fault& each : lasting_) faults.push_back(each.strike);
  disk_.impose(faults);
  if (std::ranges::count(faults, fault::kind::load, &fault::what) == 0) {
    for (std::jthread& each : spinners_) each.request_stop();
    spinners_.clear();
  } else {
    while (spinners_.size() < std::max(std::thread::hardware_concurrency(), 1U)) spinners_.emplace_back(spin);
  }
  links_.impose(std::move(faults));
  ++changes_;
  changed_.notify_all();
}

void fault_injector::expire(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const instant now = system_clock().now();
    if (std::erase_if(lasting_, [&](const lasting_fault& each) { return each.until <= now; }) > 0) enforce();
    instant next = now + std::chrono::hours(1);
    for (const lasting_fault& each : lasting_) next = std::min(next, each.until);
    changed_.wait_for(lock, stop, next - now, [&, seen = changes_] { return changes_ != seen; });
  }
}

}  // namespace meander
