#pragma once

// Brokers' state machines on a simulated clock, network, disk and store. It leaves out the actors and the
// connection layer, whose full mesh of heartbeats would take most of the time with a hundred nodes.

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/broker/io_tasks.hpp"
#include "actors/simulation/timeline.hpp"
#include "storage/kv/memory_database.hpp"
#include "storage/metadata/memory_store.hpp"

namespace meander::test {

class overlay_world;

/// A node, through all its runs.
class broker_machine final : public overlay::broker_effects {
 public:
  broker_machine(overlay_world& world, std::size_t index, broker_settings settings);

  std::size_t index() const { return index_; }
  node_id id() const { return id_; }
  const std::string& name() const { return name_; }
  bool is_up() const { return broker_ != nullptr; }
  /// Rises whenever it starts or ends.
  std::uint64_t run() const { return run_; }
  /// Requires that it is up.
  const overlay::broker& broker() const { return *broker_; }

  void start();
  /// Starts it with an empty store that is not the cluster's, as an operator may by mistake.
  void start_astray();
  void kill();
  /// It takes no mail for a while, and its links stay up.
  void stall(duration length);
  void crash_at(std::optional<failpoint> point) { armed_ = point; }
  memory_database& disk() { return data_; }
  /// What restore_disk() takes to put the disk back as it is now.
  write_batch copy_disk();
  /// Requires that it is down.
  void restore_disk(const write_batch& copy);

  /// Puts a call in its mailbox, which is lost if this run ends first.
  void post(std::function<void(overlay::broker&)> call);
  void deliver(node_id from, overlay::broker_message content);
  void link_up(const broker_machine& peer);
  void link_down(const broker_machine& peer);
  void send_members();

  const clock& time() const override;
  void send(node_id to, overlay::broker_message content) override;
  void use_disk(overlay::disk_task task) override;
  void reach(failpoint point) override;

 private:
  void start_with(store& shared);
  void serve(const overlay::store_call& call);
  void handle(const std::function<void(overlay::broker&)>& call);
  /// Does `act` after the earlier work of the same `queue`, unless this run ends first.
  void enqueue(instant& queue, duration takes, std::function<void()> act);

  overlay_world& world_;
  std::size_t index_;
  node_id id_;
  std::string name_;
  broker_settings settings_;
  memory_database data_;
  std::uint64_t run_ = 0;
  std::optional<failpoint> armed_;
  instant mail_done_{0};
  instant disk_done_{0};
  instant store_done_{0};
  std::optional<instant> alarm_;
  bool loses_answer_ = false;
  memory_store wrong_store_;
  std::unique_ptr<overlay::store_caller> store_caller_;
  std::unique_ptr<overlay::broker> broker_;
};

struct world_settings {
  std::uint64_t seed = 1;
  std::size_t nodes = 3;
  /// In the first node, so that it takes a link with that one. Otherwise the store stands apart, as etcd
  /// does.
  bool embedded_store = false;
  broker_settings brokers;
};

class overlay_world {
 public:
  /// All nodes are started, and none is a broker.
  explicit overlay_world(const world_settings& settings);

  timeline& time() { return time_; }
  dice& random() { return time_.random(); }
  std::size_t size() const { return machines_.size(); }
  broker_machine& machine(std::size_t index) { return *machines_.at(index); }
  void run_for(duration span);
  bool run_until(const std::function<bool()>& done, duration limit);

  /// The link stays down until mend().
  void cut(std::size_t first, std::size_t second);
  void mend(std::size_t first, std::size_t second);
  /// Calls to the store fail meanwhile, and some of them take effect all the same.
  void fail_store(duration length) { store_fails_until_ = time_.now() + length; }
  memory_store& shared_store() { return store_; }
  /// Takes a node that is gone for good out of the cluster.
  void forget(std::size_t index);

  /// The messages sent between nodes so far, by their index in `broker_message`.
  std::array<std::uint64_t, std::variant_size_v<overlay::broker_message>> messages_sent{};
  std::vector<std::uint64_t> crashes_at = std::vector<std::uint64_t>(all_failpoints().size());
  std::function<void(const std::string&)> trace;
  /// Sees each message between nodes, with the indexes of its sender and its receiver.
  std::function<void(std::size_t, std::size_t, const overlay::broker_message&)> tap;

 private:
  friend broker_machine;

  struct wire {
    bool is_up = false;
    bool is_cut = false;
    /// Rises when it breaks, which loses what is on its way.
    std::uint32_t connection = 0;
    /// When the last frame arrives, by direction and lane.
    std::array<instant, 4> arrival{};
  };

  wire& wire_between(std::size_t first, std::size_t second);
  void connect(std::size_t first, std::size_t second);
  void disconnect(std::size_t first, std::size_t second);
  void transmit(const broker_machine& from, node_id to, const overlay::broker_message& content);
  bool reaches_store(std::size_t index);
  void expire_leases();
  /// Mostly short, and now and then long enough for much else to overtake.
  duration jitter(duration usual);

  timeline time_;
  memory_store store_{time_};
  bool is_store_embedded_;
  std::set<std::size_t> forgotten_;
  instant store_fails_until_{0};
  std::vector<wire> wires_;
  std::vector<std::unique_ptr<broker_machine>> machines_;
};

}  // namespace meander::test
