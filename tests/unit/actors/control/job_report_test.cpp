#include "actors/control/controller/job_report.hpp"

#include <gtest/gtest.h>

namespace meander {
namespace {

TEST(a_restarted_task, shows_its_last_failure_until_it_waits_for_something_else) {
  job_record job;
  job.replicas = 1;
  job.components.resize(1);
  task_plan& task = job.components[0].tasks.emplace_back(task_plan{.serial = 1, .node = 1});
  task.trouble = "cannot regenerate its output";
  node_report heard;
  task_report& report = heard.tasks[job.id_of(0, task)];
  report.attempt = task.attempt;
  const cluster_state cluster{.nodes = {{1, {.state = node_view::liveness::up, .report = &heard}}}};
  EXPECT_EQ(describe_job(job, cluster, "").reason, task.trouble);

  report.waits_for = "its log is damaged";
  EXPECT_EQ(describe_job(job, cluster, "").reason, report.waits_for);
}

}  // namespace
}  // namespace meander
