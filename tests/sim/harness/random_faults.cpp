#include "tests/sim/harness/random_faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace meander::test {

using namespace std::chrono_literals;

fault_source::fault_source(dice& random, const simulation_settings& cluster, std::size_t replicas)
    : random_(random),
      cluster_(cluster),
      losses_left_(replicas - 1),
      only_kills_(random.one_in(5)),
      may_corrupt_(random.one_in(8)) {}

fault fault_source::next(const result<cluster_status>& seen) {
  using kind = fault::kind;
  const duration timeout = cluster_.heartbeat_timeout;
  // Brief, about as long as the timeout, or long enough for a lease to end.
  const std::array lengths{random_.between(1ms, 60ms), random_.between(timeout * 3 / 4, timeout * 5 / 4),
                           random_.between(timeout, 3s)};
  fault blow{.node = any_node(), .length = random_.pick(lengths)};
  if (random_.one_in(2)) blow.peer = any_node();
  blow.one_way = random_.one_in(3);

  constexpr std::array kinds{kind::kill,      kind::kill,     kind::pause,     kind::pause,   kind::partition,
                             kind::partition, kind::delay,    kind::half_open, kind::disk,    kind::disk,
                             kind::disk,      kind::crash_at, kind::load,      kind::crash_at};
  blow.what = only_kills_ ? kind::kill : random_.pick(kinds);
  if (blow.what == kind::crash_at) return next_crash();
  if (blow.what != kind::partition && blow.what != kind::delay && blow.what != kind::half_open)
    blow.peer.clear();
  blow.added_delay = random_.between(1ms, 80ms);
  if (random_.one_in(2)) blow.bytes_per_second = 200'000;
  constexpr std::array disk_faults{disk_fault::full, disk_fault::slow, disk_fault::failing,
                                   disk_fault::lose_unsynced, disk_fault::tear_unsynced};
  blow.disk = may_corrupt_ ? disk_fault::corrupt : random_.pick(disk_faults);
  blow.wipe = blow.what == kind::kill && random_.one_in(2);
  if (!only_kills_ && !may_corrupt_ && random_.one_in(3)) blow = next_mishap(blow);

  if (!loses_disk(blow)) return blow;
  if (losses_left_ == 0 || !store_survives_loss_of(blow.node, seen))
    return {.what = kind::kill, .node = blow.node, .length = blow.length};
  // A stranger that is taken in leaves with its disk at a time of its own.
  losses_left_ = blow.what == kind::stranger ? 0 : losses_left_ - 1;
  return blow;
}

fault fault_source::next_snapshot() {
  snapshots_.push_back(random_.one_in(2) ? std::string(store_role) : any_node());
  return {.what = fault::kind::snapshot, .node = snapshots_.back()};
}

fault fault_source::next_mishap(fault blow) {
  using kind = fault::kind;
  blow = {.node = blow.node, .length = blow.length};
  const std::uint64_t which = random_.below(6);
  if (which < 3 && !snapshots_.empty()) {
    blow.what = kind::restore;
    blow.node = random_.pick(snapshots_);
  } else if (which < 4) {
    blow.what = kind::disk;
    blow.disk = disk_fault::cut_log;
  } else if (which == 4) {
    blow.what = kind::stranger;
    blow.foreign = random_.one_in(2);
    if (random_.one_in(2)) blow.alias = "stranger";
  } else {
    blow = {.what = kind::disk, .node = std::string(replica_role), .disk = disk_fault::failing};
  }
  return blow;
}

// Of two nodes, the standby must have its copy before the voter is lost, and is then promoted.
bool fault_source::store_survives_loss_of(const std::string& node, const result<cluster_status>& seen) const {
  if (!cluster_.embedded_store) return true;
  if (!seen) return false;
  if (cluster_.nodes > 2) return seen->single_points_of_failure.empty();
  return node != "n1" || std::ranges::count(seen->nodes, "standby", &node_status::store) > 0;
}

fault fault_source::next_crash() {
  return {.what = fault::kind::crash_at,
          .node = any_node(),
          .length = random_.between(1ms, 600ms),
          .point = random_.pick(all_failpoints()).point};
}

fault fault_source::next_crash_in_adaptation() {
  fault blow = next_crash();
  const auto [first, last] = random_.one_in(3)
                                 ? std::pair(failpoint::farm_emitted, failpoint::switch_handed_over)
                                 : std::pair(failpoint::adaptation_queued, failpoint::adaptation_ended);
  blow.point = static_cast<failpoint>(
      random_.between(static_cast<std::int64_t>(first), static_cast<std::int64_t>(last)));
  return blow;
}

std::string fault_source::any_node() {
  return fmt::format("n{}", random_.below(cluster_.nodes) + 1);
}

std::string describe(const fault& blow) {
  std::string text = fmt::format("{} {} {}", name_of(blow.what), blow.node, blow.peer);
  if (blow.what == fault::kind::disk) text += name_of(blow.disk);
  if (blow.what == fault::kind::stranger) text += blow.alias + (blow.foreign ? " of another cluster" : "");
  if (blow.what == fault::kind::crash_at) text += name_of(blow.point);
  if (blow.what == fault::kind::stranger) text += blow.alias + (blow.foreign ? " of another cluster" : "");
  if (blow.what == fault::kind::partition && blow.one_way) text += " one way";
  return fmt::format("{}{} for {} ms", text, blow.wipe ? "and wipe" : "", blow.length.count() / 1000);
}

}  // namespace meander::test
