// Lost nodes, lost disks and damaged data.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

void corrupt_checkpoints(rig& it, const std::string& node) {
  const auto keys = it.checkpoints(node);
  ASSERT_FALSE(keys.empty());
  for (const std::string& key : keys) it.cluster.machine(node)->data().corrupt(key);
}

/// Loses two of the three disks in turn, which two replicas survive only if they are rebuilt in between.
void lose_two_disks(rig& it) {
  for (const std::string node : {"n2", "n1"}) {
    it.wipe(node);
    it.cluster.run_for(1s);
    it.cluster.heal();
    ASSERT_TRUE(it.cluster.await_nodes());
    it.until("two copies", [](const job_status& job) { return job.copies == 2; });
    it.cluster.run_for(2s);
  }
}

TEST(with_fewer_nodes_than_replicas, a_job_waits_and_resumes) {
  rig it;
  it.submit(chain_job, {"replicas=3"});
  it.until_checkpoint();
  it.kill("n3");
  EXPECT_EQ(it.until_saying("needs 3 nodes").state, job_state::waiting);
  const auto waiting_at = it.lines();
  it.cluster.run_for(5s);
  EXPECT_EQ(it.lines(), waiting_at);
  it.cluster.heal();
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

TEST(lost_copies, are_rebuilt_for_an_idle_job) {
  rig it;
  it.submit(idle_job);
  it.cluster.run_for(2s);
  const std::string before = it.output();
  ASSERT_EQ(it.lines(), 3);
  lose_two_disks(it);
  EXPECT_EQ(it.status().state, job_state::running);
  it.stop();
  EXPECT_EQ(it.status().components.at(1).total().in, 3U);
  EXPECT_EQ(it.output(), before);
}

TEST(lost_copies, are_rebuilt_for_a_stopped_job) {
  rig it;
  it.submit(chain_job);
  it.until_checkpoint();
  it.stop();
  lose_two_disks(it);
  it.submit(chain_job, {}, submit_mode::resume);
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

TEST(the_only_copy, is_named_in_status_and_cannot_be_forgotten) {
  rig it;
  it.submit(chain_job, {"replicas=1"});
  it.until_checkpoint();
  it.kill("n2");
  const job_status waiting = it.until_saying("'n2'");
  EXPECT_EQ(waiting.state, job_state::waiting);

  result<> refused;
  it.until("an answer", [&](const job_status&) {
    refused = it.cluster.forget("n2");
    return !refused.failed_as(failure::kind::unavailable);
  });
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, testing::HasSubstr("only copy"));
  it.cluster.heal();
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

TEST(a_corrupt_checkpoint, is_mended_from_a_replica) {
  rig it;
  it.submit(chain_job);
  it.until_checkpoint();
  it.stop();
  corrupt_checkpoints(it, "n2");
  it.submit(chain_job, {}, submit_mode::resume);
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

TEST(a_corrupt_checkpoint, with_one_copy_stops_the_job_loudly) {
  rig it;
  it.submit(chain_job, {"replicas=1"});
  it.until_checkpoint();
  it.kill("n2", 50ms);
  corrupt_checkpoints(it, "n2");
  EXPECT_THAT(it.until_end().reason, testing::HasSubstr("damaged"));
  EXPECT_FALSE(it.checkpoints("n2").empty());
  EXPECT_THAT(undisturbed(chain_job), testing::StartsWith(it.output()));
}

TEST(a_corrupt_checkpoint, whose_whole_copy_is_out_of_reach_shows_in_status) {
  rig it({.nodes = 3});
  it.submit(chain_job, {"replicas=2"});
  it.until_checkpoint();
  it.stop();
  corrupt_checkpoints(it, "n2");
  // Only n2, which is damaged, and the nodes without a copy of `work` stay up.
  const auto damaged = it.checkpoints("n2");
  const auto shared_with_n2 = [&](const std::string& node) {
    return std::ranges::count_if(it.checkpoints(node), [&](const std::string& key) {
      return std::ranges::binary_search(damaged, key);
    });
  };
  it.kill(shared_with_n2("n1") > shared_with_n2("n3") ? "n1" : "n3");
  it.cluster.run_for(5s);
  it.submit(chain_job, {"replicas=2"}, submit_mode::resume);
  EXPECT_EQ(it.until_saying("damaged").state, job_state::waiting);
  it.cluster.heal();
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

TEST(cancel, frees_all_stored_data) {
  rig it;
  it.submit(chain_job);
  it.until_checkpoint();
  ASSERT_FALSE(it.checkpoints("n2").empty());
  ASSERT_TRUE(it.cluster.cancel("job"));
  EXPECT_EQ(it.until_end().state, job_state::cancelled);
  it.cluster.run_for(5s);
  // The header of a node's message log belongs to no job.
  const std::string header = "l" + std::string(8, 0);
  for (const auto& machine : it.cluster.machines()) {
    EXPECT_THAT(*machine->data().keys("c", "m"), testing::Each(testing::StartsWith(header)))
        << machine->name();
  }
}

TEST(a_second_source, keeps_its_chunks_when_it_restarts_just_after_a_step_was_opened) {
  const std::string job = R"(
checkpoint_interval: 50ms
components:
  first: {type: generate, count: 60, rate: 200, fields: {k: "n % 3", v: n}, node: n1}
  second: {type: generate, count: 60, rate: 200, fields: {k: "n % 3", v: "n + 100"}, node: n2}
  work: {type: chain, input: [first, second], node: n3}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n3}
)";
  const std::string expected = undisturbed(job);
  for (std::uint64_t seed = 1; seed <= seed_count(100); ++seed) {
    rig it({.seed = seed});
    it.submit(job);
    dice& random = it.cluster.time().random();
    it.cluster.run_for(random.between(0ms, 250ms));
    it.kill("n2", random.between(1ms, 20ms));
    ASSERT_EQ(it.finish(), expected) << "seed " << seed;
  }
}

TEST(tasks_without_any_state, resume_as_fewer_tasks) {
  const std::string job = chain_job + "  late: {type: filter, input: numbers, where: \"v >= 190\"}\n" +
                          "  empty: {type: chain, input: late, tasks: 4}\n" +
                          "  rest: {type: discard, input: empty}\n";
  rig it;
  it.submit(job);
  it.until_checkpoint();
  it.stop();
  ASSERT_LT(it.lines(), 190);
  it.submit(job, {"empty.tasks=1"}, submit_mode::resume);
  EXPECT_EQ(it.finish(), undisturbed(job));
  const auto components = it.status().components;
  EXPECT_EQ(std::ranges::find(components, "empty", &component_status::name)->total().out, 10U);
}

TEST(tasks_that_start_as_links_come_up, are_heard_by_their_peers) {
  const std::vector<std::string> settings{"numbers.count=50", "work.tasks=3", "work.node=[n1, n2, n3]"};
  const std::string expected = undisturbed(chain_job, settings);
  for (std::uint64_t seed = 1; seed <= seed_count(100); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    rig it({.seed = seed, .embedded_store = seed % 2 == 0});
    it.submit(chain_job, settings);
    dice& random = it.cluster.time().random();
    it.cluster.run_for(random.between(0ms, 400ms));
    for (const auto& machine : it.cluster.machines()) it.kill(machine->name(), random.between(1ms, 5ms));
    ASSERT_EQ(it.finish(), expected);
  }
}

}  // namespace
}  // namespace meander::test
