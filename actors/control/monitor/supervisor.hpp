#pragma once

#include <map>
#include <set>
#include <string>

#include "actors/control/monitor/metrics_history.hpp"
#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/runtime/actor.hpp"

namespace meander {

/// Stands beside the controller. While that is elected it gathers the summaries, keeps an actor running for
/// each policy in the jobs' records, gives each a view every round, and passes on what they propose. It keeps
/// nothing that a successor needs.
class supervisor final : public actor {
 public:
  /// `types` must outlive the node's actors.
  supervisor(message_router& router, const catalog& types)
      : actor(router, {router.node(), role::supervisor}), types_(types) {}

  ~supervisor() override;
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;

  runs_on threads() const override { return runs_on::control_pool; }

 private:
  /// One edition of a policy, through the restarts of its actor.
  struct supervised_policy {
    std::optional<address> actor;
    /// Names the policy to the controller.
    policy_outcome identity;
    bool is_at_work = false;
    std::uint32_t failures = 0;
    instant start_at = instant::min();
    std::vector<policy_event> events;
    /// Those that the round under way is the first to see, and how many of `events` a failed round has seen.
    /// Each is given twice at most, or one that the policy cannot take would disable it.
    std::vector<policy_event> on_trial;
    std::ptrdiff_t repeated = 0;
    /// The adaptations that have ended and that it knows of.
    std::set<std::uint64_t> ended;
    /// The latest, which the job's record may not have yet.
    std::optional<policy_memory> memory;
    std::string report;
    instant saved_at = instant::min();
    bool is_wanted = false;
  };
  /// The job's incarnation, and the policy's edition.
  using policy_key = std::pair<std::uint64_t, std::uint64_t>;

  void receive(const address& from, message& content) override;
  void run_round(const msg::briefing& briefing);
  std::vector<policy_event> follow_nodes(const cluster_state& cluster);
  supervised_policy& tend(const job_record& job, const std::string& name, const policy_record& record);
  void take_outcome(const address& from, policy_outcome outcome);
  void take_failure(const address& from, const failure& cause);
  void dismiss(supervised_policy& policy);
  void ask_brokers();
  timestamp wall_ms() const { return router().time().wall_ms(); }

  const catalog& types_;
  metrics_history observed_;
  std::map<policy_key, supervised_policy> policies_;
  /// As of the last round, if there was one.
  std::optional<std::set<std::string>> nodes_up_;
  instant ask_brokers_at_ = instant::min();
};

}  // namespace meander
