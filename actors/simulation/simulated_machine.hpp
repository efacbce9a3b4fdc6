#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <vector>

#include "actors/control/node/node.hpp"
#include "actors/runtime/faults/fault.hpp"
#include "actors/runtime/net/simulated/simulated_network.hpp"
#include "actors/simulation/mounted_disk.hpp"
#include "actors/simulation/simulated_store.hpp"
#include "storage/base/memory_disk.hpp"
#include "storage/kv/memory_database.hpp"

namespace meander {

using failpoint_set = std::bitset<256>;

/// What the machines of a simulation have in common.
struct simulated_site {
  timeline& time;
  simulated_hub& hub;
  /// Null if the nodes keep the store themselves.
  simulated_etcd* etcd;
  memory_disk& shared_files;
  std::shared_ptr<const installed_types> installed;
  /// The failpoints that any node has passed, and those at which one has crashed.
  failpoint_set reached;
  failpoint_set crashed_at;
  std::size_t cores = 0;
};

/// A machine with its disks, and the node that runs on it from time to time.
class simulated_machine {
 public:
  simulated_machine(simulated_site& world, node_settings settings);

  const std::string& name() const { return settings_.name; }
  const std::string& address() const { return address_; }
  /// Null while the machine is down.
  node* running() const { return is_up() ? runs_.back()->actors.get() : nullptr; }
  bool is_paused() const { return paused_; }
  /// If an exception has escaped an actor in any run.
  std::optional<failure> actor_death() const;
  disk& files() { return *files_; }
  memory_database& data() { return *data_; }

  /// From its next start on, the node is told to join the one at this address.
  void join(std::string address) { settings_.join = std::move(address); }
  /// Does nothing if the node is running. If its disk is out of order, it tries again as systemd would.
  void start();
  /// Each leaves the machine down for `downtime`; for ever if that is zero.
  void kill(duration downtime);
  void cut_power(bool tears, duration downtime);
  /// Also of a later run of the node, until one reaches it.
  void crash_at(failpoint point, duration downtime) { armed_ = {point, downtime}; }
  /// Requires that the machine is down.
  void wipe();
  /// Returns whether a synced write was lost.
  bool cut_log(duration downtime);
  /// Of the whole database, or of the node's part of the store.
  void take_snapshot(bool of_store);
  /// Returns false, and does nothing, if there is no such snapshot.
  bool restore_snapshot(bool of_store, duration downtime);
  /// Ends the node, and lets a stranger have its address until start(). `outside` has no etcd.
  void admit_stranger(simulated_site& outside, const std::string& name, bool foreign);
  /// The stranger that has the address now, or null.
  simulated_machine* stranger() const {
    return strangers_.empty() || strangers_.back()->retired_ ? nullptr : strangers_.back().get();
  }
  /// Ends the node for good.
  void retire();

  void set_paused(bool paused);
  void set_load(duration slowness);
  /// Returns false if there was nothing to corrupt.
  bool break_disk(disk_fault how, duration slowness);
  void mend_disk();
  void disarm() { armed_.reset(); }

 private:
  /// One run of the node. It is kept after its end, when its actors and timers may still refer to it.
  struct run {
    run(const simulated_site& world, std::function<void(failpoint)> reached,
        std::shared_ptr<memory_database> disk)
        : process(world.time, /*calls_block=*/world.etcd == nullptr),
          crash_points(std::move(reached)),
          data(std::move(disk)) {}

    simulated_process process;
    failpoints crash_points;
    std::shared_ptr<memory_database> data;
    std::unique_ptr<store> connection;
    std::unique_ptr<node> actors;
  };

  bool is_up() const { return !runs_.empty() && !runs_.back()->process.has_ended(); }
  result<> boot(run& next);
  void reached(failpoint point);
  void apply_slowness();
  void found_own_cluster();

  simulated_site& world_;
  node_settings settings_;
  std::string address_ = settings_.name + ":7400";
  std::shared_ptr<memory_database> data_ = std::make_shared<memory_database>();
  memory_disk own_files_;
  mounted_disk mounted_{own_files_, world_.shared_files};
  /// A stranger has another data folder, but runs on its host's machine.
  disk* files_ = &mounted_;
  std::vector<std::unique_ptr<run>> runs_;
  std::optional<std::pair<failpoint, duration>> armed_;
  std::optional<memory_database::snapshot> folder_snapshot_;
  std::optional<memory_database::snapshot> store_snapshot_;
  /// Kept after they have gone, as runs are.
  std::vector<std::unique_ptr<simulated_machine>> strangers_;
  bool retired_ = false;
  bool paused_ = false;
  duration load_{0};
  duration disk_slowness_{0};
};

}  // namespace meander
