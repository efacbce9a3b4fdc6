#include <gmock/gmock.h>

#include "apps/cli/console/top_report.hpp"
#include "apps/server/metrics.hpp"
#include "tests/unit/apps/cli/fake_node.hpp"

namespace meander {
namespace {

using testing::HasSubstr;
using testing::Not;

task_facts measured_task(std::string node, double records, double busy, double backlog) {
  task_facts task{.node_name = std::move(node)};
  task_reading& reading = task.history.readings.emplace_back();
  reading.at = 1000;
  reading.seconds = 0.5;
  reading.records_in = records;
  reading.busy = busy;
  reading.backlog = backlog;
  return task;
}

cluster_snapshot measured_cluster() {
  job_facts job{.name = "rivers", .bottleneck = "weekly"};
  job.components = {{.name = "high",
                     .type = "filter",
                     .copies = 2,
                     .tasks = {measured_task("a", 5000, 0.25, 0), measured_task("c", 5000, 0.25, 0)}},
                    {.name = "weekly",
                     .type = "aggregate",
                     .tasks = {measured_task("a", 1500, 0.75, 3), measured_task("b", 500, 0.25, 1)}}};
  job.history.readings.emplace_back().latency_p99_ms = 12.5;
  return {sample_status(), std::make_shared<cluster_facts>(cluster_facts{.jobs = {job}})};
}

TEST(metrics, give_counts_and_measurements_in_base_units) {
  const std::string text = metrics_text(measured_cluster());
  for (const char* sample : {
           R"(meander_node_up{node="b"} 0)",
           R"(meander_job_state{meander_job="rivers",state="waiting"} 1)",
           R"(meander_job_latency_p99_seconds{meander_job="rivers"} 0.0125)",
           R"(meander_component_records_in_total{meander_job="rivers",component="weekly"} 5130)",
           R"(meander_component_records_in_total{meander_job="rivers",component="high"} 7)",
           R"(meander_task_busy_ratio{meander_job="rivers",component="weekly",task="0"} 0.75)",
           "# TYPE meander_task_restarts_total counter",
       }) {
    EXPECT_THAT(text, HasSubstr("\n" + std::string(sample) + "\n"));
  }
  EXPECT_THAT(text, Not(HasSubstr("meander_node_memory_bytes"))) << "what was not measured is not 0";
}

TEST(metrics, keep_a_name_within_its_label) {
  cluster_snapshot cluster = measured_cluster();
  cluster.status.nodes[0].name = "a\"} 1\n\\";
  EXPECT_THAT(metrics_text(cluster), HasSubstr(R"(meander_node_up{node="a\"} 1\\x0a\\"} 1)"));
}

TEST(metrics, say_so_when_there_is_no_controller) {
  EXPECT_THAT(metrics_text(failure{failure::kind::unavailable, "no controller"}),
              testing::EndsWith("\nmeander_controller_reachable 0\n"));
}

TEST(top, puts_the_busiest_component_first_and_counts_copies_once) {
  EXPECT_THAT(top_report(measured_cluster()), testing::EndsWith(R"(
COMPONENT      TYPE       TASKS   IN/S  OUT/S  BUSY  BLOCKED  BACKLOG  NODES
rivers/weekly  aggregate      2  2,000      0   75%       0%        3  a,b
rivers/high    filter         2  5,000      0   25%       0%        0  a,c
)"));
}

}  // namespace
}  // namespace meander
