#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "actors/control/control_messages.hpp"
#include "actors/control/node/node_identity.hpp"
#include "actors/control/node/task_manager.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/stream/job/client_messages.hpp"

namespace meander {

/// What the agent lets the rest of its process see. Thread-safe.
class node_notices {
 public:
  struct board {
    bool joined = false;
    std::optional<failure> fatal;
    /// The latest plan of each job that has state.
    std::map<std::string, std::shared_ptr<const job_record>> plans;
  };

  board read() const {
    const std::lock_guard lock(mutex_);
    return board_;
  }
  void router(board latest) {
    const std::lock_guard lock(mutex_);
    board_ = std::move(latest);
    posted_.notify_all();
  }

  /// Waits while the job's plan is active, for at most `patience`. False if it was not active to begin with.
  bool await_end(const std::string& job, duration patience, const std::stop_token& stop) const {
    const auto is_over = [&] {
      const auto plan = board_.plans.find(job);
      return plan == board_.plans.end() || !plan->second->active();
    };
    std::unique_lock lock(mutex_);
    if (is_over()) return false;
    posted_.wait_for(lock, stop, patience, is_over);
    return true;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable_any posted_;
  board board_;
};

/// A node's delegate: joins the cluster, follows the newest controller's plans, and reports to it.
class agent final : public actor {
 public:
  struct origin {
    node_identity identity;
    std::uint64_t boot = 0;
    /// As the node's plan store has it.
    msg::state_report memory;
    /// Otherwise the store is an outside one.
    bool has_own_store = false;
  };

  /// `links` may be null.
  agent(const node_services& node, const node_settings& settings, const installed_types& installed,
        origin from, network* links, node_notices& notices);

 private:
  void receive(const address& from, message& content) override;
  void start();
  void follow_roster(const address& from, const msg::roster& roster);
  void act_on_roster();
  void follow_plan(const address& from, msg::plan plan);
  void act_on_plan(const std::shared_ptr<const job_record>& job);
  void recollect(node_id controller);
  void follow_election(const msg::election& outcome);
  void link_up(const node_info& peer);
  void link_failed(const msg::link_failed& news);
  void forward(msg::request request);
  void forward_to_holder(msg::request request);
  void forward_promotion(msg::request request);

  void join_cluster(std::uint64_t cluster, revision term);
  void update_connections();
  void give_up(failure cause);
  void report();
  bool has_controller() const;

  const node_services& node_;
  const node_settings& settings_;
  node_identity identity_;
  std::uint64_t boot_;
  bool has_own_store_;
  network* links_;
  node_notices& notices_;
  node_notices::board board_;
  task_manager tasks_;

  std::optional<msg::roster> roster_;
  /// The latest plans by incarnation, also those of earlier runs, by which nothing is started.
  std::map<std::uint64_t, std::shared_ptr<const job_record>> remembered_;
  /// When a new node founds a cluster, unless one that has a member of its name calls first.
  std::optional<instant> founds_at_;
  /// A controller that asked before this node knew its cluster.
  std::optional<std::pair<node_id, msg::recall>> early_recall_;
  std::map<node_id, node_info> peers_;
  std::set<std::string> introduced_;
  std::set<std::string> dialled_;
  std::string controller_address_;
  bool is_elected_ = false;
  /// Why no controller can be reached, as far as this node knows.
  std::string link_trouble_;
  std::string store_trouble_;
  /// A refusal by the cluster, and when the node gives up on it.
  std::optional<std::pair<failure, instant>> refused_;

  std::map<role, std::string> disk_trouble_;
  bool has_news_ = false;
  instant next_report_ = instant::min();
};

}  // namespace meander
