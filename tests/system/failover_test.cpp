// Nodes and etcd members are killed, wiped and frozen under running jobs.

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

cluster_options with_etcd(words nodes = {"a", "b", "c"}, std::size_t members = 1) {
  return {.nodes = std::move(nodes), .etcd = etcd_options{.members = members}, .flags = {sample_plugin()}};
}

void kill_together(process_cluster& cluster, const words& nodes) {
  for (const std::string& name : nodes) cluster.process(name).signal(SIGKILL);
  for (const std::string& name : nodes) cluster.kill(name);
}

/// The source is alone on b, and c has keyed tasks of both stages.
class failover : public testing::TestWithParam<sums_job> {
 protected:
  const sums_job& job = GetParam();
  process_cluster cluster{{.flags = {sample_plugin()}}};
  const job_status before = job.start(cluster);

  void expect_recovery_of(const words& hit) {
    EXPECT_TRUE(restarted_only(hit, before, cluster.await_progress(job.name)));
    EXPECT_TRUE(job.ends_unharmed(cluster));
  }

  void freeze_past_the_timeout(const std::string& node) {
    cluster.freeze(node);
    cluster.await_node(node, false);
    cluster.await_progress(job.name);
    cluster.thaw(node);
    cluster.await_node(node, true);
  }
};

TEST_P(failover, from_the_loss_of_the_source_and_its_disk) {
  cluster.destroy("b");
  cluster.await_node("b", false);
  expect_recovery_of({"b"});
}

TEST_P(failover, from_the_loss_of_keyed_tasks_and_their_disk) {
  cluster.destroy("c");
  cluster.await_node("c", false);
  expect_recovery_of({"c"});
}

TEST_P(failover, from_a_frozen_source_that_wakes_up) {
  freeze_past_the_timeout("b");
  expect_recovery_of({"b"});
}

TEST_P(failover, from_frozen_keyed_tasks_that_wake_up) {
  freeze_past_the_timeout("c");
  expect_recovery_of({"c"});
}

TEST_P(failover, from_restarts_at_the_same_address_with_and_without_the_disk) {
  cluster.start_node("c");
  cluster.await_progress(job.name);
  cluster.destroy("b");
  cluster.start_node("b");
  expect_recovery_of({"b", "c"});
}

TEST_P(failover, from_a_restart_of_the_node_with_the_store_and_the_sink) {
  cluster.start_node("a");
  expect_recovery_of({"a"});
}

TEST_P(failover, from_kill_9_of_every_node) {
  kill_together(cluster, {"a", "b", "c"});
  for (const char* name : {"c", "b", "a"}) cluster.launch(name);
  expect_recovery_of({"a", "b", "c"});
}

INSTANTIATE_TEST_SUITE_P(of, failover,
                         testing::Values(sums_job{.name = "logged"},
                                         sums_job{.name = "regenerated", .recovery = "regenerate"},
                                         sums_job{.name = "live", .live = true}),
                         testing::PrintToStringParamName());

TEST(node_loss, hits_several_jobs_each_only_where_it_ran) {
  process_cluster cluster({.flags = {sample_plugin()}});
  const std::vector<sums_job> jobs{
      {.name = "logged"},
      {.name = "live", .source = "c", .first_sums = {"b", "b", "a"}, .live = true, .recovery = "regenerate"},
      {.name = "elsewhere", .first_sums = {"a", "b"}, .second_sums = {"b"}}};
  std::map<std::string, job_status> before;
  for (const sums_job& job : jobs) before[job.name] = job.start(cluster);

  cluster.destroy("c");
  cluster.await_node("c", false);
  for (const sums_job& job : jobs) {
    EXPECT_TRUE(restarted_only({"c"}, before[job.name], cluster.await_progress(job.name))) << job.name;
    EXPECT_TRUE(job.ends_unharmed(cluster)) << job.name;
  }
}

TEST(node_loss, moves_shared_files_and_the_job_still_finishes) {
  process_cluster cluster({.flags = {gate_plugin()}});
  std::string input = "n,key\n";
  for (int n = 0; n < 8000; ++n)
    input += std::to_string(n) + (n % 500 == 250 ? "" : "," + std::to_string(n % 13)) + "\n";
  const std::string job = R"yaml(
job: finite
checkpoint_interval: 100ms
components:
  in:
    {type: file_source, path: )yaml" +
                          cluster.write("in.csv", input) + R"yaml(, rate: 4000, shared: true, node: b,
     on_error: {dead_letter: dead.jsonl, shared: true}}
  timed:   {type: map, input: in, fields: {at: "10 * n"}, time: at, node: c}
  held:    {type: gate, input: timed, at: 7999, key_file: open, node: a}
  windows: {type: aggregate, input: held, key: key, window: {size: 1s}, compute: {sum: "sum(n)"}, tasks: 4}
  out:     {type: file_sink, input: windows, path: out.jsonl, shared: true, node: b}
)yaml";
  cluster.submit("finite", job);
  cluster.await_lines("out.jsonl", 50, cluster.process("a"));
  cluster.destroy("b");
  cluster.await_node("b", false);

  cluster.write("open", "");
  ASSERT_TRUE(ended(cluster.client({"wait", "finite"}), 0));
  EXPECT_TRUE(
      same_bytes(cluster.read("out.jsonl"), undisturbed_output(job, {gate_plugin(), "--set=in.rate="})));
  EXPECT_EQ(cluster.lines("dead.jsonl"), 16U);
  EXPECT_EQ(component_of(cluster.job("finite"), "in").total().rejected, 16U);
}

/// The parameters are the node that is lost and the job's `recovery`.
class backlog : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(backlog, of_two_unpaced_sources_survives_the_loss_of_either) {
  const auto& [lost, recovery] = GetParam();
  process_cluster cluster({.flags = {gate_plugin()}});
  const std::string job = "recovery: " + recovery + R"yaml(
job: rushed
checkpoint_interval: 20ms
components:
  left:  {type: generate, count: 600000, fields: {n: n, key: "n % 1009"}, node: b}
  right: {type: generate, count: 400000, fields: {n: "-n", key: "n % 503"}, node: c}
  held:  {type: gate, input: left, at: 200000, key_file: open, node: a}
  sums:  {type: aggregate, input: [held, right], key: key, compute: {sum: "sum(n)"}, tasks: 3, node: [a, b, c]}
  some:  {type: filter, input: sums, where: "sum % 10 = 0", tasks: 2, node: [c, b]}
  out:   {type: file_sink, input: some, path: out.jsonl, node: a}
)yaml";
  cluster.submit("rushed", job);
  cluster.await_lines("out.jsonl", 10'000, cluster.process("a"));
  cluster.destroy(lost);
  cluster.await_node(lost, false);

  cluster.write("open", "");
  ASSERT_TRUE(ended(cluster.client({"wait", "rushed"}), 0));
  EXPECT_TRUE(same_bytes(cluster.read("out.jsonl"), undisturbed_output(job, {gate_plugin()})));
}

INSTANTIATE_TEST_SUITE_P(with, backlog,
                         testing::Combine(testing::Values("b", "c"), testing::Values("log", "regenerate")));

TEST(node_loss, of_the_controller_elects_another) {
  process_cluster cluster(with_etcd());
  const std::string controller = cluster.status().controller;
  const sums_job job{.source = controller, .first_sums = {"a", "b", "c"}, .sink_moves = true, .live = true};
  const job_status before = job.start(cluster);

  const std::string lost = cluster.status().controller;
  cluster.destroy(lost);
  cluster.await_node(lost, false);
  EXPECT_NE(cluster.status().controller, lost);
  EXPECT_TRUE(restarted_only({lost}, before, cluster.await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, of_a_frozen_controller_is_harmless_when_it_wakes_up) {
  process_cluster cluster(with_etcd());
  const std::string controller = cluster.status().controller;
  const sums_job job{.source = controller, .sink = controller, .sink_moves = true, .live = true};
  job.start(cluster);

  cluster.freeze(controller);
  cluster.await_node(controller, false);
  cluster.await_progress(job.name);
  cluster.thaw(controller);
  cluster.await_node(controller, true);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

sums_job all_on_a() {
  return {.source = "a", .first_sums = {"a", "a"}, .second_sums = {"a"}, .sink_moves = true, .live = true};
}

TEST(node_loss, of_a_replica_restarts_nothing_and_the_new_copies_are_good) {
  process_cluster cluster(with_etcd({"a", "b"}));
  const sums_job job = all_on_a();
  const job_status before = job.start(cluster);
  cluster.start_node("c");

  cluster.destroy("b");
  cluster.await_node("b", false);
  EXPECT_TRUE(restarted_only({}, before, cluster.await_progress(job.name)));

  cluster.start_node("d");
  cluster.destroy("a");
  cluster.await_node("a", false);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, under_a_stopped_job_has_its_copies_rebuilt) {
  process_cluster cluster(with_etcd({"a", "b"}));
  const sums_job job = all_on_a();
  job.start(cluster);
  ASSERT_TRUE(ended(cluster.client({"stop", job.name}), 0));

  for (const auto& [lost, fresh] : {std::pair("b", "c"), std::pair("a", "d")}) {
    cluster.destroy(lost);
    cluster.await_job(job.name, "lacks a copy", [](const job_status& seen) { return seen.copies == 1; });
    cluster.start_node(fresh);
    cluster.await_job(job.name, "has both copies", [](const job_status& seen) { return seen.copies == 2; });
  }
  cluster.submit(job.name, job.text(), {"--resume"});
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, during_recovery_is_survived_with_three_replicas) {
  process_cluster cluster({.nodes = {"a", "b", "c", "d", "e"}, .flags = {sample_plugin()}});
  cluster.await_status("all five hold the store", [](const cluster_status& seen) {
    return std::ranges::count(seen.nodes, "voter", &node_status::store) == 5;
  });
  const sums_job job{.live = true, .replicas = 3};
  const job_status before = job.start(cluster);

  // The job cannot get over the first loss while the second node stands still.
  cluster.freeze("c");
  cluster.destroy("b");
  cluster.await_node("b", false);
  cluster.destroy("c");
  cluster.await_node("c", false);
  EXPECT_TRUE(restarted_only({"b", "c"}, before, cluster.await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, of_the_node_that_is_taking_over_is_survived_with_three_replicas) {
  process_cluster cluster(with_etcd({"a", "b", "c", "d", "e"}));
  const sums_job job{.sink_moves = true, .live = true, .replicas = 3, .checkpoint_interval = "1s"};
  job.start(cluster);

  cluster.destroy("b");
  const auto source_node = [](const job_status& seen) { return component_of(seen, "numbers").tasks[0].node; };
  const std::string heir = source_node(cluster.await_job(
      job.name, "has moved", [&](const job_status& seen) { return source_node(seen) != "b"; }));
  cluster.destroy(heir);
  cluster.await_node(heir, false);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, of_every_node_at_once_is_survived_with_etcd) {
  process_cluster cluster(with_etcd());
  const sums_job job{.live = true};
  job.start(cluster);

  kill_together(cluster, {"a", "b", "c"});
  for (const char* name : {"a", "b", "c"}) cluster.launch(name);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, below_the_number_of_replicas_makes_the_job_wait_for_a_new_node) {
  process_cluster cluster({.nodes = {"a", "b"}});
  const sums_job job{.first_sums = {"a", "b"}, .second_sums = {"b"}};
  job.start(cluster);

  cluster.destroy("b");
  cluster.await_node("b", false);
  EXPECT_TRUE(mentions(cluster.await_state(job.name, job_state::waiting).reason, {"needs 2 nodes"}));
  cluster.start_node("c");
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, under_a_file_makes_the_job_wait_for_that_node) {
  process_cluster cluster;
  const sums_job job{.sink = "c"};
  EXPECT_TRUE(mentions(job.start(cluster).single_points_of_failure.at(0), {"'out'", "'c'"}));

  cluster.kill("c");
  cluster.await_node("c", false);
  EXPECT_TRUE(mentions(cluster.await_state(job.name, job_state::waiting).reason, {"'out' needs node 'c'"}));
  cluster.start_node("c");
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(node_loss, names_a_component_that_does_not_repeat_itself) {
  process_cluster cluster({.flags = {sample_plugin()}});
  cluster.submit("clocked", R"(
job: clocked
checkpoint_interval: 1h
components:
  numbers: {type: generate, rate: 1000, fields: {n: n, key: n}, node: a}
  stamper: {type: read_system_clock, input: numbers, node: b}
  out:     {type: file_sink, input: stamper, path: out.jsonl, node: a}
)");
  cluster.await_lines("out.jsonl", 100, cluster.process("a"));

  cluster.destroy("b");
  EXPECT_TRUE(
      mentions(cluster.await_state("clocked", job_state::failed).reason, {"'stamper'", "not repeatable"}));
}

TEST(etcd_loss, for_ten_seconds_does_not_stop_the_data) {
  process_cluster cluster(with_etcd());
  const sums_job job{.live = true};
  const job_status before = job.start(cluster);

  cluster.etcd().member(0).kill();
  const auto back_at = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (std::chrono::steady_clock::now() < back_at) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    job.await_output(cluster);
  }
  cluster.etcd().start(0);
  EXPECT_TRUE(restarted_only({}, before, cluster.await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(etcd_loss, of_one_member_in_three_leaves_a_cluster_that_can_still_fail_over) {
  process_cluster cluster(with_etcd({"a", "b", "c"}, 3));
  const sums_job job;
  const job_status before = job.start(cluster);

  // The first is the one that the nodes use.
  cluster.etcd().member(0).kill();
  EXPECT_TRUE(restarted_only({}, before, cluster.await_progress(job.name)));
  cluster.destroy("c");
  cluster.await_node("c", false);
  EXPECT_TRUE(restarted_only({"c"}, before, cluster.await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

}  // namespace

}  // namespace meander
