// Disks and stores that have gone back in time.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::HasSubstr;

/// Its records are only in the source's log, which is on n2 and one other node.
const std::string logged_job = R"(
checkpoint_interval: 1h
components:
  in: {type: live_a, rate: 50, node: n2}
  work: {type: tally, input: in, node: n2}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n2}
)";

void run_to_line(rig& it, std::ptrdiff_t line) {
  it.until("more output", [&](const job_status&) { return it.lines() >= line; });
}

/// Leaves n2 with a snapshot that lacks records which were acknowledged afterwards.
void acknowledge_past_a_snapshot(rig& it, const std::vector<std::string>& overrides = {}) {
  it.outside.senders["a"].count = 200;
  it.submit(logged_job, overrides);
  run_to_line(it, 10);
  it.strike({.what = fault::kind::snapshot, .node = "n2"});
  run_to_line(it, it.lines() + 30);
}

void kill_all(rig& it) {
  for (const auto& machine : it.cluster.machines()) machine->kill({});
}

void start_all_but(rig& it, const std::string& node) {
  for (const auto& machine : it.cluster.machines()) {
    if (machine->name() != node) machine->start();
  }
}

/// The other node that has the source's log.
std::string other_holder(rig& it) {
  return it.cluster.machine("n1")->data().keys("l", "m")->size() > 10 ? "n1" : "n3";
}

/// The sender gives a record that it must send again another payload, so the output shows any loss.
void expect_nothing_lost(rig& it, const std::string& earlier_output) {
  EXPECT_THAT(it.finish(), testing::StartsWith(earlier_output));
  EXPECT_EQ(it.lines(), 200);
  EXPECT_THAT(it.outside.senders["a"].complaints, testing::IsEmpty());
}

TEST(an_old_folder, loses_nothing_that_a_replica_holds) {
  for (const bool embedded : {false, true}) {
    rig it({.embedded_store = embedded});
    acknowledge_past_a_snapshot(it);
    kill_all(it);
    const std::string before = it.output();
    it.strike({.what = fault::kind::restore, .node = "n2"});
    it.cluster.heal();
    expect_nothing_lost(it, before);
  }
}

TEST(an_old_folder, is_never_the_sole_witness) {
  rig it;
  acknowledge_past_a_snapshot(it);
  const std::string holder = other_holder(it);
  kill_all(it);
  const std::string before = it.output();
  it.strike({.what = fault::kind::restore, .node = "n2"});
  start_all_but(it, holder);
  const job_status waiting = it.until_saying("may have gone back in time");
  EXPECT_THAT(waiting.reason, HasSubstr("'" + holder + "'"));
  it.cluster.run_for(20s);
  EXPECT_EQ(it.output(), before);
  it.cluster.heal();
  expect_nothing_lost(it, before);
}

TEST(a_restarted_holder, names_the_failing_disk_that_it_waits_for) {
  rig it;
  acknowledge_past_a_snapshot(it);
  const std::string holder = other_holder(it);
  kill_all(it);
  const std::string before = it.output();
  start_all_but(it, holder);
  it.until_saying("which is down");
  it.cluster.machine(holder)->start();
  it.strike({.what = fault::kind::disk, .node = holder, .disk = disk_fault::failing});
  it.until_saying("'" + holder + "', which cannot use its disk");
  it.cluster.heal();
  expect_nothing_lost(it, before);
}

TEST(a_restarted_holder, is_enough_once_the_other_is_forgotten) {
  rig it;
  acknowledge_past_a_snapshot(it);
  const std::string holder = other_holder(it);
  kill_all(it);
  const std::string before = it.output();
  start_all_but(it, holder);
  it.until_saying("meander forget");
  ASSERT_TRUE(it.cluster.forget(holder));
  expect_nothing_lost(it, before);
}

TEST(an_old_folder, on_a_replica_is_brought_level_before_the_owner_is_lost) {
  rig it({.nodes = 2});
  it.outside.senders["a"].count = 200;
  it.submit(logged_job);
  run_to_line(it, 10);
  it.strike({.what = fault::kind::snapshot, .node = "n1"});
  run_to_line(it, 40);
  it.strike({.what = fault::kind::restore, .node = "n1", .length = 10ms});
  run_to_line(it, it.lines() + 20);
  it.wipe("n2");
  const std::string before = it.output();
  it.cluster.heal();
  expect_nothing_lost(it, before);
}

TEST(an_old_folder, with_the_only_copy_stops_the_job_and_says_so) {
  rig it;
  acknowledge_past_a_snapshot(it, {"replicas=1", "out.node=n1"});
  it.strike({.what = fault::kind::restore, .node = "n2", .length = 10ms});
  const job_status last = it.until_end();
  EXPECT_EQ(last.state, job_state::failed);
  EXPECT_THAT(last.reason, testing::AllOf(HasSubstr("were acknowledged"), HasSubstr("gone back in time")));
}

TEST(an_old_folder, gets_back_the_checkpoints_of_a_stopped_job) {
  rig it({.nodes = 2});
  it.strike({.what = fault::kind::snapshot, .node = "n2"});
  it.submit(chain_job);
  it.until_checkpoint();
  it.stop();
  it.strike({.what = fault::kind::restore, .node = "n2", .length = 10ms});
  ASSERT_THAT(it.checkpoints("n2"), testing::IsEmpty());
  it.cluster.run_for(5s);
  it.wipe("n1");
  it.cluster.heal();
  ASSERT_TRUE(it.cluster.await_nodes());
  it.submit(chain_job, {}, submit_mode::resume);
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

class an_old_store : public testing::TestWithParam<bool> {
 protected:
  void take_snapshot() { it.strike({.what = fault::kind::snapshot, .node = "store"}); }
  void restore() { it.strike({.what = fault::kind::restore, .node = "store", .length = 10ms}); }

  rig it{{.embedded_store = GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(, an_old_store, testing::Bool(),
                         [](const auto& each) { return each.param ? "in_the_nodes" : "in_etcd"; });

TEST_P(an_old_store, is_told_of_the_checkpoints_and_adaptations_since) {
  it.submit(chain_job, {longer});
  it.until_checkpoint();
  take_snapshot();
  it.adapt({{.what = change::kind::split, .component = "work", .tasks = 3}});
  restore();
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
  EXPECT_EQ(it.nodes_of("work").size(), 3U);
}

TEST_P(an_old_store, is_told_of_a_job_that_it_never_had_also_after_a_power_cut) {
  take_snapshot();
  it.submit(chain_job, {longer});
  it.until_checkpoint();
  for (const auto& machine : it.cluster.machines()) machine->cut_power(/*tears=*/false, 10ms);
  restore();
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

TEST_P(an_old_store, does_not_revive_a_job_that_has_ended) {
  it.submit(chain_job);
  it.until_checkpoint();
  take_snapshot();
  const std::string output = it.finish();
  it.cluster.run_for(1s);
  kill_all(it);
  restore();
  it.cluster.heal();
  EXPECT_EQ(it.until_end().state, job_state::finished);
  EXPECT_EQ(it.output(), output);
}

TEST_P(an_old_store, does_not_revive_a_job_that_was_removed) {
  it.submit(chain_job);
  it.until_checkpoint();
  take_snapshot();
  ASSERT_TRUE(it.cluster.cancel("job") && it.cluster.remove("job"));
  it.cluster.run_for(1s);
  kill_all(it);
  restore();
  it.cluster.heal();
  EXPECT_EQ(it.until_saying("before the store went back").state, job_state::cancelled);
}

TEST(an_old_folder, of_the_first_of_two_nodes_takes_the_store_from_the_other) {
  rig it({.nodes = 2, .embedded_store = true});
  it.cluster.run_for(1s);
  it.strike({.what = fault::kind::snapshot, .node = "n1"});
  it.submit(chain_job, {longer});
  it.until_checkpoint();
  it.strike({.what = fault::kind::restore, .node = "n1", .length = 10ms});
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

}  // namespace
}  // namespace meander::test
