// `meander fault` against real nodes: each kind has its effect, and ends.

#include <csignal>
#include <fstream>

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

const words faults_allowed{"--allow-faults", "--heartbeat-timeout=500ms"};

const std::string endless_job = R"(
job: steady
checkpoint_interval: 100ms
components:
  numbers: {type: generate, rate: 500, node: b}
  out:     {type: discard, input: numbers, node: b}
)";

/// What follows "NAME:" in the kernel's status of a process.
std::string process_fact(child_process& process, const std::string& name) {
  std::ifstream status("/proc/" + std::to_string(process.id()) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":")) return line.substr(line.find_first_not_of(" \t", name.size() + 1));
  }
  return "";
}

TEST(fault_command, is_refused_without_the_flag_and_lists_what_is_valid) {
  process_cluster cluster({.nodes = {"a"}});
  EXPECT_TRUE(ended(cluster.client({"fault", "heal"}), 1, {"'a'", "--allow-faults"}));
  cluster.start_node("b", {{.flags = {"--allow-faults"}}});
  for (const char* entry : {"a", "b"}) {
    EXPECT_TRUE(ended(cluster.client({"fault", "kill", "a"}, entry), 1, {"'a'", "--allow-faults"}));
    EXPECT_TRUE(ended(cluster.client({"fault", "kill", "z"}, entry), 2, {"'z'", "a, b"}));
    EXPECT_TRUE(ended(cluster.client({"fault", "heal", "b"}, entry), 0));
  }
  const std::pair<words, std::string> mistakes[] = {
      {{"explode", "b"}, "kill, pause, partition"},
      {{"crash-at", "b", "nowhere"}, "task.processed"},
      {{"disk", "b", "wet"}, "full, slow, failing"},
      {{"partition", "b", "z"}, "a, b"},
      {{"pause", "b"}, "needs 'for'"},
      {{"stranger", "b"}, "needs 'for'"},
      {{"stranger", "b", "--for=1s", "--as=a/b"}, "cannot name a node"},
      {{"kill", "b", "--for=1s"}, "cannot start itself"}};
  for (const auto& [arguments, phrase] : mistakes) {
    EXPECT_TRUE(ended(cluster.client(words{"fault"} + arguments), 2, {phrase}));
  }
  EXPECT_TRUE(cluster.process("a").running() && cluster.process("b").running());
  EXPECT_TRUE(mentions(cluster.meander({"fault", "crash-at", "--list"}).output,
                       {"log.before-sync", "about to write"}));
}

TEST(fault_command, a_partition_is_healed_through_a_node_on_either_side) {
  process_cluster cluster({.flags = faults_allowed});
  const std::pair<words, std::string> rounds[] = {{{}, "a"}, {{"--one-way"}, "c"}};
  for (const auto& [flags, entry] : rounds) {
    ASSERT_TRUE(ended(cluster.client(words{"fault", "partition", "c"} + flags), 0));
    cluster.await_node("c", false);
    EXPECT_TRUE(mentions(cluster.client({"fault", "status"}, entry).output, {"partition c"}));
    ASSERT_TRUE(ended(cluster.client({"fault", "heal"}, entry), 0));
    cluster.await_node("c", true);
  }
}

TEST(fault_command, faults_of_links_and_processor_have_their_effect) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {"--allow-faults"}});
  ASSERT_TRUE(ended(cluster.client({"fault", "delay", "b", "--by=200ms"}), 0));
  const instant began = system_clock().now();
  EXPECT_TRUE(ended(cluster.client({"status"}, "b"), 0));
  EXPECT_GE(system_clock().now() - began, std::chrono::milliseconds(400));
  ASSERT_TRUE(ended(cluster.client({"fault", "heal", "b"}), 0));

  ASSERT_TRUE(ended(cluster.client({"fault", "half-open", "b", "a"}), 0));
  await("the link to break", [&] { return mentions(cluster.process("a").errors(), {"lost node 'b'"}); });
  cluster.await_node("b", true);

  const auto ticks_used = [&] {
    std::ifstream stat("/proc/" + std::to_string(cluster.process("b").id()) + "/stat");
    std::string field;
    for (int before_user_time = 13; before_user_time >= 0; --before_user_time) stat >> field;
    return std::stol(field);
  };
  const long before = ticks_used();
  ASSERT_TRUE(ended(cluster.client({"fault", "load", "b"}), 0));
  await("a second of the processor's time", [&] { return ticks_used() > before + ::sysconf(_SC_CLK_TCK); });
}

TEST(fault_command, a_pause_ends_by_itself) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = faults_allowed});
  ASSERT_TRUE(ended(cluster.client({"fault", "pause", "b", "--for=2s"}), 0));
  await("b to stop", [&] { return process_fact(cluster.process("b"), "State").starts_with('T'); });
  cluster.await_node("b", false);
  cluster.await_node("b", true);
}

TEST(fault_command, a_job_waits_out_a_bad_disk) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = faults_allowed});
  cluster.submit("steady", endless_job);
  const std::pair<std::string, std::string> troubles[] = {{"full", "No space left"},
                                                          {"failing", "Input/output error"}};
  for (const auto& trouble : troubles) {
    cluster.await_progress("steady");
    ASSERT_TRUE(ended(cluster.client({"fault", "disk", "numbers/0", trouble.first}), 0));
    cluster.await_job("steady", "its disk's trouble",
                      [&](const job_status& job) { return mentions(job.reason, {trouble.second}); });
    ASSERT_TRUE(ended(cluster.client({"fault", "heal"}), 0));
    cluster.await_state("steady", job_state::running);
  }

  // The end of a slow disk frees the syncs that are waiting.
  ASSERT_TRUE(ended(cluster.client({"fault", "disk", "b", "slow", "--by=1h", "--for=1s"}), 0));
  cluster.await_progress("steady");
  await("the fault to end", [&] { return !mentions(cluster.client({"fault", "status"}).output, {"slow"}); });
}

TEST(fault_command, a_node_dies_as_it_is_told_and_the_job_goes_on) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = faults_allowed});
  cluster.submit("steady", endless_job);
  const words deaths[] = {{"kill", "b"},
                          {"crash-at", "b", "checkpoint.stored"},
                          {"disk", "b", "lose-unsynced"},
                          {"disk", "b", "tear-unsynced"}};
  for (const words& death : deaths) {
    cluster.await_progress("steady");
    ASSERT_TRUE(ended(cluster.client(words{"fault"} + death), 0));
    const ending end = end_of(cluster.process("b"));
    EXPECT_TRUE(ended(end, 128 + SIGKILL, {death.back()}));
    cluster.start_node("b");
  }
  cluster.await_progress("steady");
}

/// The names of a lone node's jobs, once it has been started again after `death`.
words jobs_after(process_cluster& cluster, const words& death) {
  EXPECT_TRUE(ended(cluster.client(words{"fault"} + death), 0));
  EXPECT_TRUE(ended(end_of(cluster.process("a")), 128 + SIGKILL));
  cluster.start_node("a");
  words names;
  for (const job_status& job : cluster.status().jobs) names.push_back(job.name);
  return names;
}

TEST(fault_command, a_restore_brings_back_the_folder_as_it_was) {
  process_cluster cluster({.nodes = {"a"}, .flags = faults_allowed});
  EXPECT_TRUE(ended(cluster.client({"fault", "restore", "a"}), 1, {"no snapshot"}));
  ASSERT_TRUE(ended(cluster.client({"fault", "snapshot", "a"}), 0));
  cluster.submit("steady", endless_job, {"--set=numbers.node=a", "--set=out.node=a"});
  EXPECT_EQ(jobs_after(cluster, {"kill", "a"}), words{"steady"});
  EXPECT_EQ(jobs_after(cluster, {"restore", "a"}), words{});
}

TEST(fault_command, a_stranger_takes_a_members_address_and_goes) {
  process_cluster cluster({.flags = faults_allowed});
  ASSERT_TRUE(ended(cluster.client({"fault", "stranger", "b", "--for=1s", "--foreign", "--as=x"}), 0));
  EXPECT_TRUE(
      ended(end_of(cluster.process("b")), 1, {"the stranger 'x' listens on " + cluster.listen_address("b")}));
  cluster.start_node("b");
  cluster.await_node("b", true);
  EXPECT_EQ(cluster.status().nodes.size(), 3U);
}

TEST(fault_command, the_replica_is_the_node_that_only_holds_copies) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = faults_allowed});
  EXPECT_TRUE(ended(cluster.client({"fault", "load", "replica"}), 1, {"without running its tasks"}));
  cluster.submit("steady", endless_job);
  cluster.await_progress("steady");
  EXPECT_TRUE(ended(cluster.client({"fault", "disk", "steady/replica", "full"}, "b"), 0, {"disk a "}));
}

TEST(fault_command, a_node_with_a_flipped_bit_says_so_when_it_starts_again) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = faults_allowed});
  cluster.submit("steady", endless_job);
  cluster.await_progress("steady");
  ASSERT_TRUE(ended(cluster.client({"fault", "disk", "b", "corrupt"}), 0, {"flipped a bit"}));
  EXPECT_TRUE(ended(end_of(cluster.launch("b")), 1, {"checksum"}));
}

// What config/scenarios/slow-sink.yaml cannot show, since chaos runs jobs to their end.
TEST(slow_sink, holds_its_source_back_while_checkpoints_and_cancel_finish) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {sample_plugin()}});
  cluster.submit("slow", R"(
job: slow
checkpoint_interval: 100ms
step_records: 10
components:
  numbers: {type: generate, rate: 100000, fields: {n: n, key: n}, node: a}
  out:     {type: slow_sink, input: numbers, delay: 1ms, node: b}
)");
  const auto taken = [](const job_status& job) { return component_of(job, "out").total().in; };
  cluster.await_job("slow", "a second of the sink's work",
                    [&](const job_status& job) { return taken(job) > 1000; });
  const job_status job = cluster.await_progress("slow");
  // Left alone, the source would be 100,000 records ahead by now.
  EXPECT_LT(component_of(job, "numbers").total().out, taken(job) + 10'000);

  EXPECT_TRUE(ended(cluster.client({"cancel", "slow"}), 0));
  cluster.await_state("slow", job_state::cancelled);
}

}  // namespace
}  // namespace meander
