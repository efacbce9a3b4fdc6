#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "actors/control/node/agent.hpp"
#include "actors/control/node/monotonic_counts.hpp"
#include "actors/control/node/node_settings.hpp"
#include "actors/control/store/replicated_store.hpp"
#include "actors/engine/plan/node_files.hpp"
#include "actors/runtime/machine_gauge.hpp"
#include "actors/runtime/net/relay/relaying_network.hpp"

namespace meander {

/// Everything through which a node touches the world, real or simulated. All must outlive the node.
struct node_environment {
  actor_host& host;
  const clock& time;
  disk& files;
  database& data;
  /// Null if the nodes keep the store themselves.
  store* outside_store = nullptr;
  /// Given the node's `node_info` without its address. If empty, the node is alone.
  std::function<result<std::unique_ptr<network>>(const node_info&)> open_network;
  const failpoints& crash_points;
  /// A number that no other start of any node uses. It names this run and, the first time, the node.
  std::uint64_t boot = 0;
  machine_gauge gauge;
};

/// A node's actors. No call waits for them. Thread-safe, but for close().
class node {
 public:
  using reply_handler = std::function<void(msg::reply)>;

  static result<std::unique_ptr<node>> start(node_settings settings,
                                             std::shared_ptr<const installed_types> installed,
                                             const node_environment& environment);

  /// Ends the actors without a word to anyone, as a crash would. They use the node until they have handled
  /// their last mail, so it must outlive that. After that, disconnect() closes the links.
  void close();
  void disconnect() { links_.reset(); }

  /// A request to submit the job, which fails as `invalid` if the description is wrong. It may read the
  /// beginning of the job's input files.
  result<msg::request> prepare_submit(const job_description& description, const submit_options& how) const;
  /// Sends a request to the controller. `handle` is called at most once, from any thread, and must not block.
  /// The caller ends the exchange with `router().retire()` of the address returned.
  address ask(msg::request request, reply_handler handle);

  node_notices::board notices() const;
  /// As node_notices::await_end(). It waits in real time, so it is not for simulated nodes.
  bool await_end(const std::string& job, duration patience, const std::stop_token& stop) const {
    return notices_.await_end(job, patience, stop);
  }
  message_router& router() const { return *router_; }

 private:
  node(node_settings settings, std::shared_ptr<const installed_types> installed, disk& files);

  /// Returns the store that the node's actors use.
  store& connect_store(store* outside);
  result<std::vector<std::string>> check_against_source(const job_description& description,
                                                        const std::string& source) const;
  /// Throws `job_error` if the files that this node can see show a mistake.
  void check_submission(const job_record& job, submit_mode mode) const;
  result<std::vector<component_plan>> outline(const job_description& description) const;

  /// The tasks and workers that the latest plans give this node.
  std::vector<address> residents() const;

  bool is_alone_ = true;
  node_settings settings_;
  std::shared_ptr<const installed_types> installed_;
  mutable node_files files_;
  node_notices notices_;
  std::shared_ptr<message_router> router_;
  std::unique_ptr<replicated_store> own_store_;
  std::unique_ptr<store> moving_store_;
  std::mutex counts_mutex_;
  monotonic_counts counts_;
  std::shared_ptr<event_bus> events_;
  std::optional<node_services> services_;
  std::unique_ptr<relaying_network> links_;
};

}  // namespace meander
