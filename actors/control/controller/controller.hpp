#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/control/control_messages.hpp"
#include "actors/control/controller/job_records.hpp"
#include "actors/control/controller/membership.hpp"
#include "actors/control/controller/stalls.hpp"
#include "actors/control/outline.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/stream/job/client_messages.hpp"

namespace meander {

struct policy_outcome;

/// Admits nodes, reconciles jobs and answers clients. It runs on every node, and acts only while that
/// node is elected.
///
/// Every decision is in the store before anyone hears of it. So from the first change of a record, what the
/// controller sends is held back until the job store has answered, and so is the mail that comes meanwhile.
class controller final : public actor {
 public:
  struct settings {
    node_info info;
    duration heartbeat_timeout{};
    bool has_own_store = false;
    /// If set, it attends only to the jobs that were submitted in this run of the node, and notes them here.
    std::shared_ptr<std::set<std::string>> submitted;
    outliner outline;
    const catalog* types = nullptr;
  };

  controller(message_router& router, settings chosen);

  runs_on threads() const override { return runs_on::control_pool; }
  void reach(failpoint point) override;

 private:
  void receive(const address& from, message& content) override;
  void post(const address& to, message content) override;
  void take(const address& from, message& content);
  /// Does it at once if no change waits to be written, and never if the write fails.
  void once_stored(std::function<void()> effect);
  void take_stored(msg::stored answer);
  void follow_election(const msg::election& outcome);
  void link_down(const msg::link_down& news);

  void govern();
  void admit_nodes();
  void admit_node(const node_info& info);
  void remove_old_jobs();
  void remove_job(const std::string& name);
  void reconcile_job(const std::string& name, cluster_state& cluster);
  void commit(job_record changed, std::optional<failpoint> recorded = std::nullopt);
  void ask_for_repairs(const job_record& job, const cluster_state& cluster);

  // In controller_recall.cpp.
  void recall(std::optional<node_id> only = std::nullopt);
  void take_state_report(node_id from, msg::state_report memory);
  bool has_heard_enough();
  /// Takes over if it must, and mends the store. False while it waits for the nodes or the store.
  bool catch_up();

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
  /// For a client's request, or without one for a round of the policies.
  void brief_supervisor(const msg::request* request);
  void settle_round(const policy_outcome& outcome);
  result<> attach_policy(const std::string& job_name, const std::string& name, options entry);

  void announce_roster(std::optional<node_id> only = std::nullopt);
  void announce_job(const std::string& name, std::optional<node_id> only = std::nullopt);
  void announce_all(std::optional<node_id> only = std::nullopt);
  void tell_nodes(std::optional<node_id> only, const auto& news);
  bool is_admitted(const node_info& info) const;
  std::set<std::uint64_t> incarnations_with_state() const;
  bool is_attended(const std::string& job) const {
    return !settings_.submitted || settings_.submitted->contains(job);
  }
  cluster_state view() const;

  settings settings_;
  membership membership_;
  std::uint64_t cluster_ = 0;
  /// Present while this node is elected.
  std::optional<job_records> records_;
  /// The serial of what the job store has yet to answer, or 0; and what waits for that.
  std::uint64_t awaited_ = 0;
  std::vector<std::function<void()>> held_effects_;
  std::deque<envelope> held_mail_;
  /// If the writes are a client's: how to tell it that they have failed.
  std::function<void(const failure&)> refuse_;
  bool has_taken_over_ = false;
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
  std::set<std::uint64_t> refused_boots_;
  /// When a job's tasks that are out of order start again.
  std::map<std::string, instant> retry_at_;
  /// The copies being rebuilt, and those that are done but not yet recorded.
  std::set<std::pair<segment_id, node_id>> repairs_asked_;
  std::set<std::pair<segment_id, node_id>> repairs_done_;
};

}  // namespace meander
