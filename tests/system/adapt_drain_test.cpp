// Nodes are emptied, by command or by SIGTERM, under a running job.

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

std::size_t tasks_held_by(const std::string& node, const job_status& job) {
  std::size_t count = 0;
  for (const component_status& component : job.components) {
    count += static_cast<std::size_t>(std::ranges::count(component.tasks, node, &task_status::node));
  }
  return count;
}

TEST(draining, empties_a_node_and_keeps_it_empty_until_undrained) {
  process_cluster cluster;
  const sums_job job;
  job.start(cluster);
  ASSERT_TRUE(ended(cluster.client({"drain", "c"}), 0, {"c is drained"}));
  EXPECT_EQ(tasks_held_by("c", cluster.job(job.name)), 0U);
  EXPECT_TRUE(mentions(cluster.client({"status", "--json"}).output, {R"("name":"c","state":"draining")"}));

  cluster.process("c").signal(SIGTERM);
  EXPECT_TRUE(ended(end_of(cluster.process("c")), 0));
  cluster.start_node("c");
  EXPECT_TRUE(ended(cluster.client({"migrate", "sums/first", "--to=c"}), 1, {"drain"}));
  ASSERT_TRUE(ended(cluster.client({"undrain", "c"}), 0));
  EXPECT_TRUE(ended(cluster.client({"migrate", "sums/first", "--to=c"}), 0));

  EXPECT_TRUE(ended(cluster.client({"drain", "a"}), 1, {"Stuck on a", "out"}));
  EXPECT_EQ(tasks_held_by("a", cluster.job(job.name)), 1U) << "the sink, whose file is not shared";
  EXPECT_TRUE(ended(cluster.client({"drain", "nowhere"}), 1, {"nowhere"}));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(draining, lets_a_rolling_restart_lose_nothing) {
  process_cluster cluster({.etcd = etcd_options{.members = 1}, .flags = {sample_plugin()}});
  const sums_job job{.sink_moves = true, .live = true};
  job.start(cluster);
  for (const std::string name : {"a", "b", "c"}) {
    cluster.process(name).signal(SIGTERM);
    const ending end = end_of(cluster.process(name));
    ASSERT_TRUE(ended(end, 0, {"draining"}));
    EXPECT_FALSE(mentions(end.errors, {"without a full drain"})) << end.errors;
    job.await_output(cluster);
    cluster.start_node(name);
    EXPECT_EQ(tasks_held_by(name, cluster.await_progress(job.name)), 0U);
  }
  EXPECT_TRUE(std::ranges::none_of(cluster.status().nodes, &node_status::draining));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(draining, does_not_hold_up_the_end_of_a_whole_cluster) {
  process_cluster cluster({.flags = {"--drain-timeout=1h"}});
  const sums_job job{.sink_moves = true};
  job.start(cluster);
  const words nodes{"a", "b", "c"};
  for (const std::string& name : nodes) cluster.process(name).signal(SIGTERM);
  for (const std::string& name : nodes) EXPECT_TRUE(ended(end_of(cluster.process(name)), 0));
  for (const std::string& name : nodes) cluster.launch(name);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

}  // namespace
}  // namespace meander
