#pragma once

#include <map>
#include <vector>

#include "actors/control/monitor/monitor_messages.hpp"

namespace meander {

/// Keeps a window of the nodes' summaries, and joins it with what the controller knows.
class metrics_history {
 public:
  static constexpr timestamp window_ms = 120'000;

  void take(const node_summary& summary, timestamp now);
  void take(msg::brokers news) { brokers_ = std::move(news.nodes); }
  /// Adds a reading to each job's history, and forgets what is old or gone.
  void close_round(const msg::briefing& briefing, timestamp now);
  /// With the readings after `since`.
  cluster_facts facts(const msg::briefing& briefing, timestamp since, timestamp now) const;

 private:
  struct node_log {
    double cores = 1;
    history<node_reading> past;
  };

  struct task_log {
    std::uint32_t attempt = 0;
    history<task_reading> past;
    std::vector<hot_key> hot_keys;
    double rate = 0;
  };

  struct job_log {
    history<job_reading> past;
    step_number stable = 0;
    timestamp stable_at = 0;
  };

  /// Null if the task's present attempt has not been heard from.
  const task_log* log_of(const task_id& id, const task_plan& task) const;
  job_reading read_job(const job_record& job, const msg::briefing& briefing) const;
  job_facts describe(const job_record& job, const msg::briefing& briefing, timestamp since) const;
  component_facts describe(const job_record& job, std::size_t number, const msg::briefing& briefing,
                           timestamp since) const;

  std::map<node_id, node_log> nodes_;
  /// By sender and receiver.
  std::map<std::pair<node_id, node_id>, history<link_reading>> links_;
  std::map<task_id, task_log> tasks_;
  /// By incarnation.
  std::map<std::uint64_t, job_log> jobs_;
  std::vector<node_facts> brokers_;
  timestamp closed_at_ = 0;
};

}  // namespace meander
