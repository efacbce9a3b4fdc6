// Adaptation transactions, and the changes that leave a job's output as it is.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using verdict = adaptation_entry::outcome;

constexpr auto redundantly = change::split_mode::redundant;
/// Above the simulator's random stalls of up to 30 ms each, and well below a heartbeat timeout.
constexpr auto no_gap = 100ms;

std::uint32_t restarts_of(const job_status& job) {
  std::uint32_t sum = 0;
  for (const component_status& component : job.components) {
    for (const task_status& task : component.tasks) sum += task.restarts;
  }
  return sum;
}

/// The longest that the output stood still in the time to come.
std::chrono::milliseconds longest_silence(rig& it, std::chrono::milliseconds span) {
  std::chrono::milliseconds longest{0};
  std::chrono::milliseconds silence{0};
  for (; span > 0ms; --span) {
    const auto before = it.lines();
    it.cluster.run_for(1ms);
    silence = it.lines() > before ? 0ms : silence + 1ms;
    longest = std::max(longest, silence);
  }
  return longest;
}

TEST(three_copies, outvote_and_replace_a_wrong_one) {
  rig it({.nodes = 4});
  it.submit(chain_job, {longer, "work.type=miscounts"});
  it.adapt({change::split("work", 3, redundantly)});
  ASSERT_LT(it.lines(), 150);
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer, "work.type=scaled_sum"}));

  const auto history = it.status().history;
  ASSERT_THAT(history, SizeIs(4));
  for (std::size_t index = 1; index < history.size(); ++index) {
    EXPECT_THAT(history[index].what, HasSubstr("replace work/"));
    EXPECT_THAT(history[index].why, HasSubstr("outvoted"));
  }
  EXPECT_THAT(it.nodes_of("work"), SizeIs(3));
}

TEST(three_copies, accuse_none_when_all_are_right) {
  // Batches from the first copy are not encoded, and queue up at the sink while it waits for `far`.
  const std::string job = R"(
components:
  numbers: {type: generate, rate: 100, fields: {k: "n % 7", v: n}, node: n1}
  work: {type: chain, input: numbers, node: n1}
  far: {type: chain, input: numbers, node: n2}
  out: {type: discard, input: [work, far], node: n1}
)";
  for (std::uint64_t seed = 1; seed <= seed_count(3); ++seed) {
    rig it({.seed = seed});
    it.submit(job);
    it.strike({.what = fault::kind::delay, .node = "n2", .added_delay = 20ms});
    for (int round = 0; round < 2; ++round) {
      it.adapt({change::split("work", 3, redundantly)});
      it.adapt({change::merge("work", 1)});
    }
    for (const adaptation_entry& entry : it.status().history)
      EXPECT_EQ(entry.why, "to see") << "seed " << seed;
  }
}

void strike_each_of_two_copies(fault::kind how, const std::string& replicas) {
  const std::string expected = undisturbed(chain_job, {"numbers.count=300"});
  for (std::uint64_t seed = 1; seed <= seed_count(2); ++seed) {
    for (const std::string node : {"n2", "n3"}) {
      rig it({.seed = seed});
      it.submit(chain_job, {"numbers.count=300", replicas});
      it.adapt({change::split("work", 2, redundantly)});
      it.adapt({{.what = change::kind::migrate, .component = "work", .task = 1, .node = "n3"}});
      ASSERT_THAT(it.nodes_of("work"), ElementsAre("n2", "n3"));
      const std::string controller = it.cluster.status()->controller;
      it.strike({.what = how, .node = node, .length = 1s});
      EXPECT_LT(longest_silence(it, 800ms).count(), no_gap.count())
          << "seed " << seed << ", " << node << " struck, controller " << controller;
      EXPECT_EQ(it.finish(), expected);
    }
  }
}

TEST(two_copies, leave_no_gap_when_one_is_killed) {
  strike_each_of_two_copies(fault::kind::kill, "replicas=1");
}

TEST(two_copies, leave_no_gap_even_if_its_node_keeps_the_sources_log) {
  strike_each_of_two_copies(fault::kind::kill, "replicas=2");
}

TEST(two_copies, leave_no_gap_when_a_replica_of_the_sources_log_falls_silent) {
  strike_each_of_two_copies(fault::kind::pause, "replicas=2");
}

// A copy grants credit only now and then, so it can seem to lag although it has been sent everything.
TEST(two_copies, do_not_stall_a_producer_whose_log_is_full) {
  rig it({.bounds = {.message_memory_bytes = 1, .message_disk_bytes = 1}});
  it.submit(chain_job);
  it.adapt({change::split("work", 2, redundantly)});
  // Shrinks one copy's window for a while, after which the two grant their credit at different steps.
  it.strike({.what = fault::kind::pause, .node = "work/1", .length = 150ms});
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
}

// One new task then restores a later checkpoint of the old layout than its sibling did.
TEST(a_split, keeps_the_counts_if_a_new_task_is_lost_before_the_next_checkpoint) {
  const std::string expected = undisturbed(chain_job, {longer});
  // The danger arises only if a step becomes stable while the standbys catch up, which the schedule decides.
  bool was_in_danger = false;
  for (std::uint64_t seed = 1; seed <= 30 && !was_in_danger; ++seed) {
    rig it({.seed = seed, .nodes = 4, .embedded_store = true});
    it.submit(chain_job, {longer});
    it.until_checkpoint();
    // The new task goes to one of these, by the nodes' random ids.
    for (const char* idle : {"n3", "n4"})
      it.strike({.what = fault::kind::delay, .node = idle, .added_delay = 60ms});
    it.request({change::split("work", 2)});
    const auto at_stage = [&](const std::string& words) {
      return it.until(words, [&](const job_status& job) { return job.history[0].detail.starts_with(words); });
    };
    const step_number restored = at_stage("restoring").stable_step;
    was_in_danger = at_stage("committed").stable_step > restored;
    const std::string added = std::ranges::max(it.nodes_of("work"));
    ASSERT_NE(added, "n2");
    it.kill(added);
    EXPECT_EQ(it.finish(), expected);
    EXPECT_EQ(it.status().components.at(1).total().in, 600U);
  }
  EXPECT_TRUE(was_in_danger);
}

TEST(an_adaptation, of_several_changes_is_all_or_nothing) {
  rig it;
  const std::vector<std::string> stubborn{longer, "work.type=stubborn"};
  it.submit(chain_job, stubborn);
  const change zeroes = change::set("numbers", "fields.v", "0");
  EXPECT_EQ(it.attempt({zeroes, change::migrate("out", "n3"), change::split("numbers", 2)}).state,
            verdict::refused);

  const adaptation_entry vetoed =
      it.attempt({zeroes, change::migrate("out", "n3"), change::migrate("work", "n3")});
  EXPECT_EQ(vetoed.state, verdict::refused);
  EXPECT_THAT(vetoed.detail, HasSubstr("it likes it here"));
  EXPECT_THAT(it.nodes_of("out"), ElementsAre("n1"));
  EXPECT_THAT(it.nodes_of("work"), ElementsAre("n2"));
  EXPECT_EQ(restarts_of(it.status()), 0U);

  it.adapt({change::migrate("numbers", "n2"), change::split("work", 3), change::migrate("out", "n3")});
  EXPECT_THAT(it.nodes_of("numbers"), ElementsAre("n2"));
  EXPECT_THAT(it.nodes_of("work"), SizeIs(3));
  EXPECT_THAT(it.nodes_of("out"), ElementsAre("n3"));
  EXPECT_EQ(it.finish(), undisturbed(chain_job, stubborn));
}

TEST(an_adaptation, waits_for_those_requested_before_it) {
  rig it;
  it.submit(chain_job, {longer});
  // Each is valid only after the one before.
  const std::vector<change> changes{change::split("work", 7),
                                    {.what = change::kind::migrate, .component = "work", .task = 6},
                                    change::merge("work", 2),
                                    change::split("work", 5)};
  for (std::size_t index = 0; index < changes.size(); ++index)
    EXPECT_EQ(it.request({changes[index]}), index + 1);
  EXPECT_EQ(it.status().history.back().state, verdict::queued);
  it.until_outcome(changes.size());
  for (const adaptation_entry& entry : it.status().history) {
    EXPECT_EQ(entry.state, verdict::committed) << entry.detail;
    EXPECT_EQ(entry.who + ", " + entry.why, "a test, to see");
    EXPECT_GT(entry.took, 0ms);
    EXPECT_GT(entry.pause, 0ms);
  }
  EXPECT_THAT(it.nodes_of("work"), SizeIs(5));
  it.kill("work/4", 1s);
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

TEST(a_long_move, shows_its_progress_and_can_be_aborted) {
  rig it({.nodes = 4});
  it.submit(chain_job, {longer});
  it.until_checkpoint();
  it.strike({.what = fault::kind::delay, .node = "n4", .added_delay = 100ms});
  const std::uint64_t move = it.request({change::migrate("work", "n4")});
  const std::uint64_t waiting = it.request({change::split("work", 2)});
  it.until("progress",
           [](const job_status& job) { return job.history[0].detail == "restoring the checkpoint"; });
  ASSERT_TRUE(it.cluster.abort_adaptation("job", waiting));
  ASSERT_TRUE(it.cluster.abort_adaptation("job", move));
  EXPECT_EQ(it.until_outcome(move).state, verdict::aborted);
  EXPECT_EQ(it.until_outcome(waiting).state, verdict::aborted);
  EXPECT_THAT(it.nodes_of("work"), ElementsAre("n2"));
  EXPECT_EQ(restarts_of(it.status()), 0U);

  it.cluster.heal();
  it.adapt({change::migrate("work", "n4")});
  EXPECT_TRUE(it.cluster.abort_adaptation("job", 3).failed_as(failure::kind::conflict));
  EXPECT_TRUE(it.cluster.abort_adaptation("job", 9).failed_as(failure::kind::missing));
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

TEST(a_move, to_where_the_task_is_succeeds_at_once) {
  rig it;
  it.submit(chain_job, {"out.shared=false"});
  const adaptation_entry entry = it.attempt({change::migrate("work", "n2"), change::migrate("out", "n1")});
  EXPECT_EQ(entry.state, verdict::committed);
  EXPECT_EQ(entry.took, 0ms);
  EXPECT_EQ(restarts_of(it.status()), 0U);
}

TEST(a_wrong_change, is_refused_with_the_reason_and_touches_nothing) {
  const std::string job = R"(
components:
  numbers: {type: generate, count: 600, rate: 100, fields: {k: "n % 7", v: n}, node: n1}
  some: {type: filter, input: numbers, where: "v > 3", node: n1}
  count: {type: number, input: some, node: n1}
  work: {type: aggregate, input: count, key: k, compute: {sum: sum(v)}, tasks: 2, node: [n1, n2]}
  out: {type: file_sink, input: work, path: out.jsonl, node: n1}
)";
  const std::vector<std::pair<change, std::string>> cases{
      {change::migrate("wrok", "n2"), "'work'"},
      {change::migrate("work", "n9"), "no node 'n9'"},
      {change::migrate("work", "n4"), "is down"},
      {change::migrate("work", "n3"), "is draining"},
      {{.what = change::kind::migrate, .component = "work", .task = 2, .node = "n1"}, "no task 2"},
      {change::migrate("out", "n2"), "shared: true"},
      {change::split("count", 2), "runs as one task"},
      {change::split("numbers", 2), "runs as one task"},
      {change::split("numbers", 2, redundantly), "cannot have redundant copies"},
      {change::split("work", 5, redundantly), "2, 4 or 6"},
      {change::split("work", 6, redundantly), "node"},
      {change::split("work", 1), "is a merge"},
      {change::split("work", 60'000), "at most"},
      {change::merge("work", 3), "is a split"},
      {change::merge("work", 0), "at least one task"},
      {change::remove_branch("work"), "no branch"},
      {change::set("some", "where", "v >"), "where"},
      {change::set("some", "wher", "v > 1"), "'where'"},
      {change::set("some", "where", "v + 'a' > 1"), "expected a number, found text"},
      {change::set("some", "input", "work"), "input"},
      {change::set("numbers", "rate", "fast"), "rate"},
      {change::set("numbers", "rate", "-1"), "rate"},
      {change::set("work", "key", "v"), "state"},
  };
  rig it({.nodes = 4});
  it.kill("n4");
  it.cluster.run_for(5s);
  ASSERT_TRUE(it.cluster.drain("n3", drain_order::drain));
  it.submit(job);
  for (const auto& [wrong, words] : cases) {
    const adaptation_entry entry = it.attempt({wrong});
    EXPECT_EQ(entry.state, verdict::refused) << entry.what;
    EXPECT_THAT(entry.detail, HasSubstr(words)) << entry.what;
  }
  EXPECT_TRUE(it.cluster.adapt("other", {{change::split("work", 3)}}).failed_as(failure::kind::missing));
  EXPECT_TRUE(it.cluster.adapt("job", {}).failed_as(failure::kind::invalid));
  EXPECT_EQ(it.finish(), undisturbed(job));
  EXPECT_EQ(restarts_of(it.status()), 0U);
}

// Between them, a move, a `set` that changes no record and a refusal pass every failpoint.
TEST(a_crash_at_any_failpoint, of_any_node_leaves_the_output_as_it_is) {
  const std::vector<std::string> paced{"numbers.count=120", "numbers.rate=20", "work.type=scaled_sum"};
  const std::string expected = undisturbed(chain_job, paced);
  for (const failpoint_details& each : all_failpoints()) {
    if (!std::string_view(each.name).starts_with("adaptation.")) continue;
    bool crashed = false;
    for (const std::string node : {"n1", "n2", "n3"}) {
      SCOPED_TRACE(std::string(each.name) + " on " + node);
      rig it;
      it.submit(chain_job, paced);
      it.until_checkpoint();
      it.strike({.what = fault::kind::crash_at, .node = node, .length = 300ms, .point = each.point});
      const adaptation_entry move =
          it.attempt({change::migrate("work", "n3"), change::set("work", "factor", "1")});
      EXPECT_THAT(move.state, testing::AnyOf(verdict::committed, verdict::aborted)) << move.detail;
      EXPECT_EQ(it.attempt({change::merge("work", 0)}).state, verdict::refused);
      EXPECT_EQ(it.finish(), expected);
      EXPECT_THAT(it.status().history, SizeIs(2));
      crashed = crashed || it.cluster.world().crashed_at[static_cast<std::size_t>(each.point)];
    }
    EXPECT_TRUE(crashed) << each.name;
  }
}

node_status until_drained(rig& it, std::size_t index) {
  const auto is_drained = [&](const cluster_status& now) {
    return now.nodes.at(index).draining && now.nodes.at(index).remaining.empty();
  };
  return it.cluster.await(is_drained, 60s).value().nodes.at(index);
}

TEST(a_drain, of_each_node_in_turn_lets_it_restart_unnoticed) {
  const std::vector<std::string> paced{"numbers.count=300", "numbers.rate=20", "work.tasks=2",
                                       "work.node=[n2, n3]"};
  rig it;
  it.submit(chain_job, paced);
  it.until_checkpoint();
  for (std::size_t index = 0; index < 3; ++index) {
    const std::string node = "n" + std::to_string(index + 1);
    ASSERT_TRUE(it.cluster.drain(node, drain_order::drain));
    EXPECT_THAT(until_drained(it, index).stuck, testing::IsEmpty());
    for (const char* name : {"numbers", "work", "out"}) EXPECT_THAT(it.nodes_of(name), Not(Contains(node)));
    it.kill(node, 200ms);
    EXPECT_LT(longest_silence(it, 1s).count(), no_gap.count()) << node;
    ASSERT_TRUE(it.cluster.await_nodes());
    EXPECT_THAT(it.attempt({change::migrate("work", node)}).detail, HasSubstr("is draining"));
    ASSERT_TRUE(it.cluster.drain(node, drain_order::undrain));
    it.adapt({change::migrate("work", node)});
    EXPECT_THAT(it.nodes_of("work"), Each(node));
  }
  EXPECT_EQ(it.finish(), undisturbed(chain_job, paced));
}

TEST(a_drain, lists_what_cannot_leave) {
  rig it;
  it.submit(chain_job, {longer, "out.shared=false", "work.type=stubborn", "work.node=n1"});
  it.until_checkpoint();
  EXPECT_TRUE(it.cluster.drain("n9", drain_order::drain).failed_as(failure::kind::missing));
  ASSERT_TRUE(it.cluster.drain("n1", drain_order::drain));
  EXPECT_THAT(until_drained(it, 0).stuck,
              testing::UnorderedElementsAre(HasSubstr("it likes it here"), HasSubstr("job/out/0")));
  EXPECT_THAT(it.nodes_of("numbers"), Not(Contains("n1")));
  EXPECT_EQ(it.status().state, job_state::running);
}

TEST(a_source, does_not_move_to_a_failing_disk_however_late_its_node_says_so) {
  for (std::uint64_t seed = 1; seed <= seed_count(20); ++seed) {
    rig it({.seed = seed, .nodes = 2});
    it.submit(chain_job, {longer, "replicas=1", "work.node=n1"});
    it.until_checkpoint();
    it.strike({.what = fault::kind::disk, .node = "n2", .disk = disk_fault::failing});
    EXPECT_EQ(it.attempt({change::migrate("numbers", "n2")}).state, verdict::aborted) << seed;
  }
}

TEST(a_drain, waits_while_the_only_other_disk_fails) {
  rig it({.nodes = 2});
  it.submit(chain_job, {longer, "replicas=1", "numbers.node=n1", "work.node=n1", "out.node=n1"});
  it.until_checkpoint();
  it.strike({.what = fault::kind::disk, .node = "n2", .disk = disk_fault::failing});
  // The node learns of its trouble from a write.
  EXPECT_EQ(it.attempt({change::migrate("numbers", "n2")}).state, adaptation_entry::outcome::aborted);
  ASSERT_TRUE(it.cluster.drain("n1", drain_order::drain));
  EXPECT_THAT(until_drained(it, 0).stuck, Contains(HasSubstr("cannot use its disk")));
  EXPECT_EQ(it.status().history.size(), 1U);
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

TEST(a_drain, lets_a_job_that_is_ending_end) {
  rig it;
  it.submit(chain_job, {"checkpoint_interval=1h"});
  it.until("the start", &job_status::started);
  it.strike({.what = fault::kind::delay, .node = "n2", .added_delay = 300ms});
  it.until("the last record", [](const job_status& job) { return job.components[0].total().out == 200; });
  ASSERT_TRUE(it.cluster.drain("n1", drain_order::drain));
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
  EXPECT_LE(it.status().history.size(), 1U);
}

}  // namespace
}  // namespace meander::test
