#pragma once

#include <map>
#include <memory>
#include <stop_token>

#include "actors/control/node/node_settings.hpp"
#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/reports.hpp"
#include "actors/stream/node_services.hpp"

namespace meander {

/// The tasks and workers that a node runs, made to match the jobs' plans.
class task_manager {
 public:
  task_manager(const node_services& node, const installed_types& installed, std::uint64_t boot,
               message_sender& out)
      : node_(node), installed_(installed), boot_(boot), out_(out) {}
  ~task_manager();
  task_manager(const task_manager&) = delete;
  task_manager& operator=(const task_manager&) = delete;

  /// Starts, informs, fuses and retires the job's tasks. Returns whether any was started, or failed to.
  bool follow(const std::shared_ptr<const job_record>& plan);
  void retire_job(std::uint64_t incarnation);
  void receive(task_report report);
  /// An exception has escaped a task or worker. Another attempt would meet the same bug, so its job fails.
  void note_failure(const task_id& id, const failure& cause);

  const std::map<task_id, task_report>& reports() const { return reports_; }

 private:
  struct running_task {
    std::uint32_t attempt = 0;
    address where;
    std::stop_source stop;
  };

  /// A job's graphs, and what they were built from: its generation, edition and amending adaptation.
  struct built_graphs {
    std::tuple<std::uint32_t, std::uint64_t, std::uint64_t> source;
    std::shared_ptr<const job_graph> graph;
    std::shared_ptr<const job_graph> amended;
  };

  void retire_if(const std::function<bool(const task_id&, const running_task&)>& is_over);
  void fuse_stages(const job_record& plan, const job_graph& graph);
  /// Throws `job_error`.
  const built_graphs& graphs_for(const job_record& plan);

  const node_services& node_;
  const installed_types& installed_;
  std::uint64_t boot_;
  message_sender& out_;
  std::map<std::uint64_t, built_graphs> graphs_;
  std::map<task_id, running_task> tasks_;
  std::map<task_id, task_report> reports_;
};

}  // namespace meander
