#include "tests/sim/actors/broker/harness/overlay_trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tests/sim/actors/broker/harness/overlay_rig.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

broker_cluster_settings random_cluster(std::uint64_t seed) {
  dice random(~seed);
  const std::int64_t nodes = seed % 100 == 0     ? 100
                             : seed % 50 == 0    ? random.between(30, 99)
                             : random.one_in(10) ? random.between(10, 29)
                                                 : random.between(2, 9);
  broker_cluster_settings cluster{
      .seed = seed, .nodes = static_cast<std::size_t>(nodes), .embedded_store = random.one_in(3)};
  cluster.brokers.replicas = random.one_in(3) ? static_cast<std::uint32_t>(random.between(1, 3)) : 2;
  if (random.one_in(8)) cluster.brokers.retention_bytes = 3000;
  return cluster;
}

/// As after a move to a new store: without leases, and with revisions from 1.
store_state as_moved(const store_state& before) {
  store_state moved;
  for (const auto& [key, each] : before.records) {
    if (each.lease == 0) moved.records[key] = {each.value, ++moved.latest};
  }
  return moved;
}

class overlay_trial {
 public:
  overlay_trial(std::uint64_t seed, bool verbose) : settings_(random_cluster(seed)), rig_(settings_) {
    if (!verbose) return;
    rig_.trace = [this](const std::string& line) {
      fmt::print("{:>10} {}\n", rig_.time().now().count(), line);
    };
  }

  void run(overlay_outcome& outcome) {
    take_backups();
    build_overlay();
    outcome.brokers = rig_.await_rest().brokers.size();
    for (std::int64_t left = random_.between(1, 3); left > 0; --left) add_publisher();
    for (std::int64_t left = random_.between(1, 4); left > 0; --left) add_subscriber();
    rig_.await_subscribers();
    if (settings_.brokers.replicas > 1 && outcome.brokers > 1 && random_.one_in(4)) destroy_a_node();
    for (std::int64_t left = random_.between(40, 160); left > 0; --left) {
      outcome.faults += random_.one_in(6) ? strike() : 0;
      if (random_.one_in(12)) take_backups();
      if (random_.one_in(30)) outcome.disks_restored += restore_disk() ? 1 : 0;
      if (random_.one_in(150)) {
        restore_store();
        ++outcome.stores_restored;
      }
      work();
      rig_.run_for(random_.one_in(25) ? random_.between(100ms, 3s) : random_.between(0ms, 6ms));
    }
    heal();
    for (const test_subscriber& each : rig_.subscribers) {
      outcome.deliveries += each.received();
      outcome.misses += each.misses().size();
    }
    if (outcome.misses > 0 && settings_.brokers.retention_bytes == broker_settings().retention_bytes) {
      throw broken_promise("events were missed within the retention");
    }
    check_routes_at_rest();
    outcome.epochs = rig_.status().epoch;
    outcome.crashes_at = rig_.crashes_at;
  }

 private:
  struct backup {
    memory_database::snapshot disk;
    store_state store;
  };

  void note(const std::string& what) const {
    if (rig_.trace) rig_.trace("== " + what);
  }

  /// One that is up; all are started first if none is.
  std::size_t any_node() {
    std::vector<std::size_t> up;
    for (std::size_t node = 0; node < rig_.size(); ++node) {
      if (rig_.machine(node).is_up()) up.push_back(node);
    }
    if (!up.empty()) return random_.pick(up);
    start_all();
    return any_node();
  }

  /// With one neighbour each, many brokers are cut vertices.
  overlay::admin_order random_join(const std::vector<std::size_t>& brokers, std::size_t node) {
    overlay::admin_order wish = joining();
    for (std::uint64_t left = brokers.empty() ? 0 : random_.pick(std::array{0, 1, 1, 1, 2, 3}); left > 0;
         --left) {
      const std::size_t other = random_.one_in(2) ? brokers.back() : random_.pick(brokers);
      if (other != node) wish.neighbors.push_back(rig_.machine(other).name());
    }
    return wish;
  }

  void build_overlay() {
    const std::size_t wanted = rig_.size() >= 30 ? rig_.size() : 1 + random_.below(rig_.size());
    while (joined_.size() < wanted) {
      std::map<std::size_t, overlay::admin_order> wave;
      const std::size_t last = std::min<std::size_t>(wanted, joined_.size() + 1 + random_.below(5));
      for (std::size_t node = joined_.size(); node < last; ++node) wave[node] = random_join(joined_, node);
      rig_.change(wave);
      for (const auto& [node, wish] : wave) joined_.push_back(node);
    }
  }

  void add_publisher() { rig_.add_publisher(any_node(), !random_.one_in(3)); }

  void add_subscriber() {
    const std::size_t node = any_node();
    const test_filter filter = test_filter::random(random_);
    std::string durable = random_.one_in(3) ? fmt::format("d{}", rig_.subscribers.size()) : "";
    rig_.add_subscriber(node, filter, std::move(durable), random_.one_in(3) ? 600 : 1 << 20);
  }

  void work() {
    for (test_publisher& each : rig_.publishers) {
      if (each.is_named() && random_.one_in(each.is_connected() ? 60 : 3))
        each.connect(rig_.machine(any_node()));
      if (random_.one_in(2)) each.publish(1 + random_.below(6));
    }
    for (test_subscriber& each : rig_.subscribers) {
      if (random_.one_in(each.is_connected() ? 80 : 6)) each.connect(rig_.machine(any_node()));
      if (random_.one_in(100)) each.disconnect();
      if (random_.one_in(15)) each.set_frozen(random_.one_in(3));
    }
    if (random_.one_in(40)) add_publisher();
    if (random_.one_in(20)) add_subscriber();
  }

  /// With its disk, for good. The overlay is at rest, so each of its logs has another holder.
  void destroy_a_node() {
    for (test_publisher& each : rig_.publishers) each.publish(5);
    rig_.run_for(random_.between(0ms, 5ms));
    destroyed_ = 1 + random_.below(joined_.size() - 1);
    note(fmt::format("destroy n{}", *destroyed_));
    rig_.machine(*destroyed_).kill();
    later([this] { rig_.forget(*destroyed_); });
  }

  void take_backups() {
    const std::size_t node = random_.one_in(3) ? 0 : any_node();
    backups_[node] = {rig_.machine(node).disk().take_snapshot(), rig_.shared_store().state()};
  }

  /// Whether each log that the node holds has another holder whose disk is as it left it.
  bool is_replicated(std::size_t node) {
    const auto stored = rig_.shared_store().get(overlay::keys::logs);
    const auto logs = overlay::decode_directory(stored->value);
    const auto is_sound = [&](node_id holder) {
      const auto is_holder = [&](std::size_t each) { return rig_.machine(each).id() == holder; };
      return !is_holder(node) && !(destroyed_ && is_holder(*destroyed_)) &&
             std::ranges::none_of(restored_, is_holder);
    };
    return std::ranges::all_of(*logs, [&](const auto& each) {
      return !each.second.is_held_by(rig_.machine(node).id()) ||
             std::ranges::any_of(each.second.holders, is_sound);
    });
  }

  /// To a backup; or to a moment ago, as when the database's log is cut short.
  bool restore_disk() {
    const std::size_t node = any_node();
    const bool is_cut = !backups_.contains(node) || random_.one_in(2);
    const memory_database::snapshot copy =
        is_cut ? rig_.machine(node).disk().take_snapshot() : backups_.at(node).disk;
    for (test_publisher& each : rig_.publishers) each.publish(3);
    rig_.run_for(random_.between(0ms, 20ms));
    if (!is_replicated(node)) return false;
    note(fmt::format("n{} goes back {}", node, is_cut ? "a moment" : "to its backup"));
    restored_.insert(node);
    rig_.machine(node).kill();
    rig_.machine(node).disk().restore(copy);
    later([this, node] { rig_.machine(node).start(); });
    // Then no node is a witness.
    if (random_.one_in(4)) restart_some(1);
    return true;
  }

  /// One in `odds` of those that are up.
  void restart_some(std::uint64_t odds) {
    for (std::size_t node = 0; node < rig_.size(); ++node) {
      if (!rig_.machine(node).is_up() || !random_.one_in(odds)) continue;
      note("restart " + rig_.machine(node).name());
      rig_.machine(node).kill();
      rig_.time().after(random_.between(0ms, 300ms), [this, node] { rig_.machine(node).start(); });
    }
  }

  /// What the brokers remember can win only if they hear each other, so no other fault is under way.
  void restore_store() {
    heal();
    for (test_subscriber& each : rig_.subscribers) each.connect(rig_.machine(any_node()));
    rig_.await_subscribers();
    rig_.await_rest();
    rig_.run_for(2s);
    restored_.clear();
    const auto& [node, old] =
        *std::next(backups_.begin(), static_cast<std::ptrdiff_t>(random_.below(backups_.size())));
    const bool is_move = random_.one_in(4);
    note(is_move ? "move the store" : "restore the store");
    if (!is_move && node == 0 && settings_.embedded_store && rig_.status().brokers.size() > 1 &&
        is_replicated(0)) {
      note("and the disk of n0");
      restored_.insert(0);
      rig_.machine(0).kill();
      rig_.machine(0).disk().restore(old.disk);
    }
    if (random_.one_in(2)) restart_some(random_.one_in(2) ? 1 : 3);
    rig_.shared_store().restore(is_move ? as_moved(rig_.shared_store().state()) : old.store);
    // No store is replaced between two renewals of a lease.
    rig_.fail_store(random_.between(700ms, 3s));
    for (int left = 20; left > 0; --left) {
      work();
      rig_.run_for(random_.between(0ms, 300ms));
    }
    start_all();
    rig_.run_for(5s);
  }

  void start_all() {
    for (std::size_t node = 0; node < rig_.size(); ++node) {
      if (node != destroyed_) rig_.machine(node).start();
    }
  }

  duration random_length() {
    return random_.one_in(2) ? random_.between(0ms, 20ms) : random_.between(20ms, 9s);
  }

  void later(std::function<void()> undo) {
    undoings_.push_back(undo);
    rig_.time().after(random_length(), [this, undo = std::move(undo), healings = healings_] {
      if (healings == healings_) undo();
    });
  }

  void change_membership(std::size_t node) {
    const bool leaves = random_.one_in(3);
    note(fmt::format("n{} {}", node, leaves ? "leaves" : "joins"));
    rig_.order(node, leaves ? leaving(random_.one_in(2)) : random_join(joined_, node));
  }

  void arm_failpoint(std::size_t node) {
    std::vector<failpoint_details> points;
    std::ranges::copy_if(all_failpoints(), std::back_inserter(points),
                         [](const failpoint_details& each) { return each.name.starts_with("broker."); });
    const failpoint_details chosen = random_.pick(points);
    note(fmt::format("n{} is to crash at {}", node, chosen.name));
    rig_.machine(node).crash_at(chosen.point);
    later([this, node] { rig_.machine(node).start(); });
    if (chosen.point <= failpoint::broker_holders_recorded) change_membership(node);
  }

  void cut_links(std::size_t node) {
    std::vector<std::size_t> others{any_node()};
    const overlay::broker* broker = rig_.machine(node).broker();
    const overlay::overlay_map map = broker != nullptr ? broker->map() : overlay::overlay_map();
    if (const auto index = map.find(rig_.machine(node).id()); index && map.size() > 1) {
      others.push_back(std::stoul(map.brokers()[random_.pick(map.neighbors(*index))].name.substr(1)));
    }
    for (std::size_t other = random_.one_in(4) ? 0 : rig_.size(); other < rig_.size(); ++other)
      others.push_back(other);
    note(fmt::format("cut {} links of n{}", others.size(), node));
    for (const std::size_t other : others) rig_.cut(node, other);
    later([this, node, others] {
      for (const std::size_t other : others) rig_.mend(node, other);
    });
  }

  std::uint64_t strike() {
    const std::size_t node = any_node();
    broker_machine& victim = rig_.machine(node);
    const std::uint64_t roll = random_.below(17);
    if (roll < 3) {
      for (std::int64_t left = random_.between(1, 3); left > 0; --left) change_membership(any_node());
    } else if (roll < 6) {
      arm_failpoint(node);
    } else if (roll < 8) {
      note("kill " + victim.name());
      victim.kill();
      later([&victim] { victim.start(); });
    } else if (roll < 11) {
      cut_links(node);
    } else if (roll == 11) {
      note("stall " + victim.name());
      victim.stall(random_length());
      // A link that comes back before its node has heard that it broke.
      if (random_.one_in(2)) cut_links(node);
    } else if (roll == 12) {
      note("break the disk of " + victim.name());
      random_.one_in(2) ? victim.disk().fill() : victim.disk().fail_syncs();
      later([&victim] { victim.disk().heal(); });
    } else if (roll == 13) {
      note("start " + victim.name() + " with the wrong store");
      victim.kill();
      victim.start_astray();
      later([&victim] {
        victim.kill();
        victim.start();
      });
    } else if (roll < 16) {
      note("break the broker of " + victim.name());
      victim.break_broker();
    } else {
      note("fail the store");
      rig_.fail_store(random_length() / 2);
    }
    return 1;
  }

  void heal() {
    note("heal");
    ++healings_;
    for (std::size_t node = 0; node < rig_.size(); ++node) rig_.machine(node).crash_at(std::nullopt);
    for (const auto& undo : std::exchange(undoings_, {})) undo();
    start_all();
    rig_.fail_store({});
    // Stalls end, and the requests that waited in them are carried out.
    rig_.run_for(10s);
    rig_.change({{0, joining()}});
    for (test_publisher& each : rig_.publishers) {
      if (each.is_named() && !each.is_connected()) each.connect(rig_.machine(any_node()));
    }
    for (test_subscriber& each : rig_.subscribers) {
      each.set_frozen(false);
      if (!each.is_connected()) each.connect(rig_.machine(any_node()));
    }
    rig_.await_subscribers();
    rig_.await_delivery();
  }

  std::size_t any_broker(const overlay::overlay_map& map) {
    return std::stoul(random_.pick(map.brokers()).name.substr(1));
  }

  void check_routes_at_rest() {
    note("at rest");
    rig_.await_rest();
    const overlay::overlay_map map = rig_.machine(0).broker()->map();
    for (test_subscriber& each : rig_.subscribers) {
      // Those with little credit, and those outside the overlay, are meant to read logs.
      if (!each.has_ample_window() || !map.find(each.machine().id()) || random_.one_in(2)) each.disconnect();
    }
    const std::size_t first_new = rig_.subscribers.size();
    for (std::size_t left = 1 + random_.below(2 + map.size() / 5); left > 0; --left) {
      const std::size_t node = any_broker(map);
      rig_.add_subscriber(node, test_filter::random(random_));
    }
    rig_.await_subscribers();
    check_link_counts(map);
    for (std::size_t at = first_new; at < rig_.subscribers.size(); ++at)
      rig_.subscribers[at].audit_start(rig_.publishers);
    for (test_subscriber& each : rig_.subscribers) each.disconnect();
    check_link_counts(map);
  }

  void check_link_counts(const overlay::overlay_map& map) {
    rig_.run_for(1s);
    const overlay_status before = rig_.await_rest();
    overlay_rig::link_counts expected = overlay_rig::counts_in(before);
    for (int round = 0; round < 3; ++round) {
      const std::size_t source = any_broker(map);
      test_publisher& publisher = rig_.add_publisher(source, false);
      for (int batch = 0; batch < 3; ++batch) publisher.publish(4);
      for (const test_event& event : publisher.events()) {
        for (const auto& link : links_to_matches(map, *map.find(rig_.machine(source).id()), event))
          ++expected.at(link);
      }
    }
    rig_.await_delivery();
    rig_.run_for(1s);
    const overlay_status after = rig_.status();
    for (const auto& [link, count] : overlay_rig::counts_in(after)) {
      if (expected.at(link) == count) continue;
      throw broken_promise(fmt::format("{} events went from {} to {}, not {}", count, link.first, link.second,
                                       expected.at(link)));
    }
    if (overlay_rig::log_reads_in(after) != overlay_rig::log_reads_in(before))
      throw broken_promise("a log was read at rest");
  }

  std::set<std::pair<std::string, std::string>> links_to_matches(const overlay::overlay_map& map,
                                                                 std::size_t source,
                                                                 const test_event& event) const {
    std::set<std::pair<std::string, std::string>> links;
    for (const test_subscriber& each : rig_.subscribers) {
      if (!each.is_connected() || !each.filter().passes(event)) continue;
      for (std::size_t at = *map.find(each.machine().id()); at != source; at = map.predecessor(source, at)) {
        links.emplace(map.brokers()[map.predecessor(source, at)].name, map.brokers()[at].name);
      }
    }
    return links;
  }

  broker_cluster_settings settings_;
  overlay_rig rig_;
  dice& random_ = rig_.random();
  /// The nodes that were brokers at first.
  std::vector<std::size_t> joined_;
  std::optional<std::size_t> destroyed_;
  std::vector<std::function<void()>> undoings_;
  std::uint64_t healings_ = 0;
  std::map<std::size_t, backup> backups_;
  /// The nodes whose disks have gone back since the overlay was last at rest.
  std::set<std::size_t> restored_;
};

}  // namespace

overlay_outcome run_overlay_trial(std::uint64_t seed, bool verbose) {
  overlay_outcome outcome;
  try {
    overlay_trial(seed, verbose).run(outcome);
  } catch (const std::exception& cause) {
    outcome.violation = cause.what();
  }
  return outcome;
}

}  // namespace meander::test
