#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/control/control_messages.hpp"
#include "actors/control/controller/job_store.hpp"
#include "actors/control/controller/membership.hpp"
#include "actors/control/controller/stalls.hpp"
#include "actors/control/outline.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/stream/job/client_messages.hpp"

namespace meander {

struct policy_outcome;

/// Admits nodes, reconciles jobs and answers clients. Every decision is written to the job store before
/// anyone hears of it. It runs on every node, and acts only while that node is elected.
class controller final : public actor {
 public:
  struct settings {
    node_info info;
    duration heartbeat_timeout{};
    bool has_own_store = false;
    bool await_submit = false;
    outliner outline;
    const catalog* types = nullptr;
  };

  controller(message_router& router, store& shared, settings chosen);

 private:
  void receive(const address& from, message& content) override;
  void follow_election(const msg::election& outcome);
  void link_down(const msg::link_down& news);

  /// Each fails only if the job store does.
  result<> govern();
  result<> admit_nodes();
  result<> admit_node(const node_info& info);
  result<> remove_old_jobs();
  result<> remove_job(const std::string& name);
  result<> reconcile_job(const std::string& name, cluster_state& cluster);
  result<> commit(job_record changed, std::optional<failpoint> recorded = std::nullopt);
  void ask_for_repairs(const job_record& job, const cluster_state& cluster);
  void note_trouble(const result<>& outcome);

  // In controller_recall.cpp.
  void recall(std::optional<node_id> only = std::nullopt);
  void take_state_report(node_id from, msg::state_report memory);
  bool has_heard_enough();
  /// Takes over if it must, and mends the store. False while it waits for the nodes.
  result<bool> catch_up();

  // The clients' side, in controller_requests.cpp.
  void serve(msg::request request);
  cluster_status status() const;
  result<submit_receipt> submit(job_record outline, const submit_options& how);
  result<> end_job(const std::string& name, job_phase wanted);
  result<> remove_ended_job(const std::string& name);
  result<msg::rejects_index> find_rejects(const std::string& name, std::uint64_t barrier_request);
  result<> forget(const std::string& name);
  result<std::uint64_t> adapt(const std::string& name, const adaptation_request& request);
  result<> abort(const std::string& name, std::uint64_t aid);
  result<> drain(const std::string& name, drain_order order);
  result<job_record> find_job(const std::string& name) const;
  result<node_info> find_node(const std::string& name) const;
  std::int64_t wall_ms() const { return router().time().wall_ms(); }

  // In controller_policies.cpp.
  void take_monitoring_mail(message& content);
  /// For a client's request, or without one for a round of the policies.
  void brief_supervisor(const msg::request* request);
  result<> settle_round(const policy_outcome& outcome);
  result<> attach_policy(const std::string& job_name, const std::string& name, options entry);

  void announce_roster(std::optional<node_id> only = std::nullopt);
  void announce_job(const std::string& name, std::optional<node_id> only = std::nullopt);
  void announce_all(std::optional<node_id> only = std::nullopt);
  void tell_nodes(std::optional<node_id> only, const message& news);
  bool is_admitted(const node_info& info) const;
  std::set<std::uint64_t> incarnations_with_state() const;
  bool is_attended(const std::string& job) const {
    return !settings_.await_submit || submitted_.contains(job);
  }
  cluster_state view() const;

  store& store_;
  settings settings_;
  membership membership_;
  std::uint64_t cluster_ = 0;
  /// Present while this node is elected.
  std::optional<job_store> job_store_;
  std::uint64_t roster_edition_ = 0;
  instant started_at_ = now();
  instant recalled_at_{0};
  /// The linked nodes that have said what they remember, and what of that has yet to be checked.
  node_set recalled_;
  std::map<node_id, msg::state_report> recollections_;
  revision highest_term_ = 0;
  bool was_current_ = false;
  /// Empty with an outside store.
  msg::store_layout store_layout_;
  /// Why the last write to the job store failed, and the last renewal of the lease.
  std::string store_trouble_;
  std::string lease_trouble_;
  instant retry_store_at_ = instant::min();

  stall_watch stalls_;
  std::set<std::string> submitted_;
  std::set<std::uint64_t> refused_boots_;
  /// When a job's tasks that are out of order start again.
  std::map<std::string, instant> retry_at_;
  /// The copies being rebuilt, and those that are done but not yet recorded.
  std::set<std::pair<segment_id, node_id>> repairs_asked_;
  std::set<std::pair<segment_id, node_id>> repairs_done_;
};

}  // namespace meander
