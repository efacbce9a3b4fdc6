#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/control/node/request_client.hpp"
#include "actors/simulation/simulated_machine.hpp"

namespace meander {

struct simulation_settings {
  std::uint64_t seed = 1;
  /// Named n1, n2 and so on.
  std::size_t nodes = 3;
  /// In the nodes themselves, with n1 as the first. Otherwise the store stands apart, as etcd does.
  bool embedded_store = false;
  duration heartbeat_timeout = std::chrono::milliseconds(400);
  log_bounds bounds;
  /// By node.
  std::map<std::string, std::map<std::string, std::string>> labels;
  /// Zero for no monitors, and so no policies.
  duration monitor_interval{0};
  /// The processors of each machine, for what components spend(). With 0, each actor has its own.
  std::size_t cores = 0;
};

/// A whole cluster of the real actors in the calling thread, on a simulated clock, network, disk and store.
/// The same seed and the same calls give the same run. Time passes only inside calls, the client's among
/// them, and component code must not block. Files under /shared are on every node.
class simulated_cluster final : public request_client<cluster_client> {
 public:
  /// The nodes have been started, but no time has passed yet.
  simulated_cluster(const simulation_settings& settings, std::shared_ptr<const installed_types> installed);
  ~simulated_cluster() override;
  simulated_cluster(const simulated_cluster&) = delete;
  simulated_cluster& operator=(const simulated_cluster&) = delete;

  /// Goes through n1 while that is up, so that is where components with files of their own stay by default.
  result<submit_receipt> submit(const job_description& job, const submit_options& how) override;

  void run_for(duration span);
  /// Asks for the status now and then until it is as `wanted`. Returns nothing if it is not in time.
  std::optional<cluster_status> await(const std::function<bool(const cluster_status&)>& wanted,
                                      duration limit);
  /// Waits until every node is a member and up.
  bool await_nodes(duration limit = std::chrono::seconds(30));
  /// The job's status once it has ended, or nothing.
  std::optional<job_status> run_to_end(const std::string& job, duration limit);

  /// Returns whether it struck. Roles are those of `job`. Fails with `missing` for an unknown node.
  result<bool> strike(const fault& blow, const std::string& job = {});
  /// Strikes each fault at its time from now, and returns after the last. Returns how many struck.
  result<std::size_t> play(const fault_schedule& schedule, const std::string& job);
  void fail_store(duration length);
  /// Ends every fault and starts the nodes that are down.
  void heal();

  timeline& time() { return time_; }
  const simulated_site& world() const { return world_; }
  const std::vector<std::unique_ptr<simulated_machine>>& machines() const { return machines_; }
  /// Null if there is none.
  simulated_machine* machine(const std::string& name) const;

 private:
  result<msg::reply> ask(const request_maker& make) override;
  void pause(duration span) override { run_for(span); }
  /// Null if no node has the role now.
  result<simulated_machine*> resolve(const std::string& name, const std::string& job);
  simulated_machine* find_replica(const std::string& job) const;
  void strike_links(const fault& blow, simulated_machine& target, const simulated_machine* peer);
  bool strike_machine(const fault& blow, simulated_machine& target);
  bool strike_store(const fault& blow);
  void heal(simulated_machine& target);
  void after_fault(const fault& blow, std::function<void()> undo);

  timeline time_;
  simulated_hub hub_;
  std::optional<simulated_etcd> etcd_;
  memory_disk shared_files_;
  simulated_site world_;
  /// Of strangers, which share the network but no store.
  simulated_site outside_{time_, hub_, nullptr, shared_files_, world_.installed};
  std::vector<std::unique_ptr<simulated_machine>> machines_;
  /// The node that clients go through, until it fails them.
  std::size_t contact_ = 0;
};

}  // namespace meander
