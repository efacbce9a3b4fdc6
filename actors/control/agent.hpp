#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "actors/control/node_identity.hpp"
#include "actors/control/task_roll.hpp"
#include "actors/runtime/actor.hpp"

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
  void post(board latest) {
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
  /// `links` may be null.
  agent(const node_services& node, const node_settings& settings, const installed_types& installed,
        node_identity identity, std::uint64_t boot, network* links, node_notices& notices);

 private:
  void receive(const address& from, message& content) override;
  void follow_roster(const msg::roster& roster);
  void follow_plan(msg::plan plan);
  void follow_election(const msg::election& outcome);
  void link_up(const node_card& peer);
  void link_failed(const msg::link_failed& news);
  void forward(msg::request request);

  void join_cluster(std::uint64_t cluster, revision term);
  void update_connections();
  void give_up(failure cause);
  void report();
  bool has_controller() const;

  const node_services& node_;
  const node_settings& settings_;
  node_identity identity_;
  std::uint64_t boot_;
  network* links_;
  node_notices& notices_;
  node_notices::board board_;
  task_roll tasks_;

  std::optional<msg::roster> roster_;
  std::map<std::string, revision> plan_revisions_;
  std::map<node_id, std::string> peers_;
  std::set<std::string> dialled_;
  std::string controller_address_;
  bool is_elected_ = false;
  /// Why no controller can be reached, as far as this node knows.
  std::string isolation_;
  /// A refusal by the cluster, and when the node gives up on it.
  std::optional<std::pair<failure, instant>> refused_;

  std::map<role, std::string> disk_trouble_;
  bool has_news_ = false;
  instant next_report_ = instant::min();
};

}  // namespace meander
