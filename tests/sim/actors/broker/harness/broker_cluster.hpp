#pragma once

// Machines of the simulator that run only a node's broker actors. Whole nodes would spend most of a trial
// with a hundred of them on their controller and agents.

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/broker/client/broker_port.hpp"
#include "actors/broker/local_message.hpp"
#include "actors/runtime/message_router.hpp"
#include "actors/runtime/net/simulated/simulated_network.hpp"
#include "actors/simulation/simulated_store.hpp"
#include "storage/kv/memory_database.hpp"

namespace meander::test {

class broker_cluster;

/// A node, through all its runs.
class broker_machine {
 public:
  broker_machine(broker_cluster& cluster, std::size_t index);

  node_id id() const { return info_.id; }
  const std::string& name() const { return info_.name; }
  bool is_up() const { return !runs_.empty() && !runs_.back().process.has_ended(); }
  /// Counts its starts, and its broker's restarts.
  std::size_t run() const { return runs_.size() + defects_; }
  memory_database& disk() { return data_; }

  void start();
  /// Starts it with an empty store that is not the cluster's, as an operator may by mistake.
  void start_astray();
  void kill();
  /// Makes the broker throw, unless it has yet to start, or that would be once too often for this run.
  void break_broker();
  /// Its actors take no mail for a while, and its links stay up.
  void stall(duration length);
  /// For this run, in place of any earlier point.
  void crash_at(std::optional<failpoint> point);

  message_router& router() const { return *runs_.back().router; }
  broker_port port() const { return broker_port(router()); }
  /// Null while it is down, and until the broker's actor has had a turn.
  const overlay::broker* broker() const { return is_up() ? runs_.back().broker : nullptr; }
  /// Hands the broker an encoded message, as if that node had sent it.
  void deliver(node_id from, std::string bytes) const;

 private:
  friend broker_cluster;

  /// It is kept after its end, when its actors and timers may still refer to it.
  struct node_run {
    node_run(timeline& time, std::function<void(failpoint)> crash)
        : process(time), crash_points(std::move(crash)) {}

    simulated_process process;
    failpoints crash_points;
    std::unique_ptr<store> connection;
    std::shared_ptr<message_router> router;
    std::unique_ptr<network> links;
    const overlay::broker* broker = nullptr;
    std::set<node_id> peers;
    instant stalled_until{0};
    std::size_t defects = 0;
  };

  void start_with(simulated_etcd& etcd);
  void follow_links(const envelope& letter);
  void send_roster() const;
  [[noreturn]] void crash(failpoint point);

  broker_cluster& cluster_;
  std::size_t index_;
  node_info info_;
  memory_database data_;
  std::deque<node_run> runs_;
  std::size_t defects_ = 0;
};

struct broker_cluster_settings {
  std::uint64_t seed = 1;
  std::size_t nodes = 3;
  /// The store is out of reach without a link to the first node, and its leases end with that node. Otherwise
  /// it stands apart, as etcd does.
  bool embedded_store = false;
  broker_settings brokers;
};

class broker_cluster {
 public:
  /// All nodes are started, and none is a broker.
  explicit broker_cluster(broker_cluster_settings settings);
  ~broker_cluster();

  timeline& time() { return time_; }
  dice& random() { return time_.random(); }
  std::size_t size() const { return machines_.size(); }
  broker_machine& machine(std::size_t index) { return machines_.at(index); }
  /// These throw if an exception has escaped an actor.
  void run_for(duration span);
  bool run_until(const std::function<bool()>& done, duration limit);

  /// Resets the link, which stays down until mend().
  void cut(std::size_t first, std::size_t second);
  void mend(std::size_t first, std::size_t second);
  /// Calls to the store fail meanwhile, and some of them take effect all the same.
  void fail_store(duration length) { etcd_.fail_until(time_.now() + length); }
  memory_store& shared_store() { return dynamic_cast<memory_store&>(etcd_.contents()); }
  /// Takes a node that is gone for good out of the roster.
  void forget(std::size_t index);

  std::vector<std::uint64_t> crashes_at = std::vector<std::uint64_t>(all_failpoints().size());
  std::function<void(const std::string&)> trace;
  /// Sees each message between nodes as it is taken, with the indexes of its sender and its receiver.
  std::function<void(std::size_t, std::size_t, const overlay::broker_message&)> tap;

 private:
  friend broker_machine;

  void dial(std::size_t from, std::size_t to);
  void overhear(const envelope& letter) const;

  broker_cluster_settings settings_;
  timeline time_{settings_.seed};
  std::optional<simulated_hub> hub_{std::in_place, random().next(), time_,
                                    std::bind_front(&timeline::after, &time_)};
  simulated_etcd etcd_{time_};
  simulated_etcd wrong_etcd_{time_};
  std::set<std::pair<std::size_t, std::size_t>> cuts_;
  std::set<std::size_t> forgotten_;
  std::deque<broker_machine> machines_;
};

}  // namespace meander::test
