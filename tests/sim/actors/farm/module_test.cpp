// Farms, data-parallel operations and switches between them.

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "actors/farm/farm_messages.hpp"
#include "tests/sim/rig.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using protocol = change::move_protocol;
using consistency = change::consistency_level;

/// Each record takes `v` milliseconds of one worker, and the source is never the limit.
const std::string module_job = R"(
checkpoint_interval: 200ms
step_records: 4
components:
  numbers: {type: generate, count: 60, fields: {k: "n + 1", v: "100"}, node: n1}
  work: {type: toil, input: numbers, tasks: 3, node: [n1, n2, n3]}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";

/// Gives each operation nodes of its own.
const std::vector<std::string> kept_apart{"work.node=n1", "work.operations.farm.node=n2",
                                          "work.operations.parts.node=n3"};

std::vector<std::int64_t> keys_in(const std::string& output) {
  const auto rows = table_of(output);
  std::vector<std::int64_t> keys;
  for (std::size_t row = 0; row < rows->size(); ++row) keys.push_back(rows->cells(row)[0].as_integer());
  return keys;
}

std::vector<std::int64_t> one_to(std::int64_t last) {
  std::vector<std::int64_t> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

duration time_to_finish(const std::vector<std::string>& overrides) {
  rig it;
  it.submit(module_job, overrides);
  const instant begun = it.cluster.time().now();
  it.finish();
  return it.cluster.time().now() - begun;
}

void until_output(rig& it, std::ptrdiff_t lines) {
  it.until("output", [&](const job_status&) { return it.lines() >= lines; });
}

TEST(a_farm, gives_records_to_whichever_worker_is_free) {
  // A fixed share would give one worker all the long records: 20 of 300 ms.
  const duration took = time_to_finish({"numbers.fields.v=CASE WHEN n % 3 = 0 THEN 300 ELSE 1 END"});
  EXPECT_GT(took, 2s);
  EXPECT_LT(took, 2800ms);
}

TEST(a_farm, grows_from_any_stateless_component_and_shrinks_again) {
  const std::vector<std::string> plain{"work.type=fan_out", longer};
  rig it;
  it.submit(chain_job, plain);
  it.until_checkpoint();
  EXPECT_EQ(it.status().components[1].operation, "stateless");
  it.adapt({change::split("work", 3)});
  it.cluster.run_for(500ms);
  const component_status farm = it.status().components[1];
  EXPECT_EQ(farm.operation, "farm");
  EXPECT_EQ(farm.head, "n2");
  EXPECT_THAT(it.nodes_of("work"), testing::UnorderedElementsAre("n1", "n2", "n3"));
  for (const task_status& worker : farm.tasks) EXPECT_GT(worker.counts.in, 0U);
  it.adapt({change::merge("work", 1)});
  EXPECT_EQ(it.status().components[1].operation, "stateless");
  EXPECT_EQ(it.finish(), undisturbed(chain_job, plain));
}

TEST(a_slow_task, keeps_few_steps_waiting_so_that_marks_reach_it_soon) {
  rig it;
  it.submit(module_job,
            {"work.type=toil_long", "work.tasks=1", "work.node=n2", "step_records=1", "numbers.fields.v=1"});
  until_output(it, 20);
  const job_status job = it.status();
  EXPECT_LE(job.components[0].total().out - job.components[1].total().in, 4U);
}

TEST(a_farm, sends_tiny_records_in_large_chunks) {
  rig it;
  std::size_t chunks = 0;
  it.cluster.time().observe([&](const envelope& letter) {
    const auto* mail = letter.content.get_if<msg::work>();
    if (mail != nullptr && std::holds_alternative<msg::chunk_order>(mail->content)) ++chunks;
  });
  it.submit(module_job, {"step_records=1000", "numbers.count=5000", "numbers.fields.v=0"});
  EXPECT_EQ(keys_in(it.finish()), one_to(5000));
  EXPECT_LT(chunks, 50U);
}

TEST(an_unordered_farm, lets_results_pass_a_slow_record) {
  rig it;
  it.submit(module_job, {"work.ordered=false", "checkpoint_interval=10s",
                         "numbers.fields.v=CASE WHEN n = 0 THEN 1000 ELSE 5 END"});
  std::vector<std::int64_t> keys = keys_in(it.finish());
  EXPECT_GT(std::ranges::find(keys, 1) - keys.begin(), 40);
  std::ranges::sort(keys);
  EXPECT_EQ(keys, one_to(60));
}

TEST(an_unordered_farm, puts_out_a_slow_result_though_no_more_input_comes) {
  rig it;
  it.submit(idle_job,
            {"work.tasks=2", "work.ordered=false", "work.type=toil_long", "checkpoint_interval=1h"});
  until_output(it, 3);
  EXPECT_THAT(keys_in(it.output()), ElementsAre(0, 1, 2));
}

TEST(an_unordered_farm, goes_on_after_running_as_far_ahead_of_a_slow_record_as_it_may) {
  rig it;
  it.submit(module_job, {"work.ordered=false", "checkpoint_interval=1h", "numbers.count=600",
                         "numbers.fields.v=CASE WHEN n = 0 THEN 3000 ELSE 0 END"});
  std::vector<std::int64_t> keys = keys_in(it.finish());
  EXPECT_THAT(std::ranges::find(keys, 1) - keys.begin(), testing::AllOf(testing::Gt(200), testing::Lt(400)));
  std::ranges::sort(keys);
  EXPECT_EQ(keys, one_to(600));
}

TEST(an_unordered_farm, gives_a_cycle_its_slowest_result_before_the_end) {
  rig it;
  it.submit(R"(
components:
  numbers: {type: generate, count: 3, fields: {k: "n + 1", v: "CASE WHEN n = 2 THEN 500 ELSE 1 END"}}
  work: {type: toil, input: numbers, tasks: 3, ordered: false}
  halve: {type: map, input: [work, again], fields: {v: "v / 2"}}
  again: {type: filter, input: halve, where: "v > 100"}
  out: {type: file_sink, input: halve, path: out.jsonl, shared: true}
)");
  EXPECT_THAT(keys_in(it.finish()), testing::UnorderedElementsAre(1, 2, 3, 3, 3));
}

TEST(a_cut_link, between_workers_or_to_the_head_loses_no_record) {
  for (const std::string operation : {"farm", "parts"}) {
    for (const std::string peer : {"n2", "n3"}) {
      rig it({.nodes = 4, .embedded_store = true});
      it.submit(module_job, {"work.operation=" + operation, "work.node=[n2, n3, n4]", "replicas=1"});
      until_output(it, 8);
      it.strike({.what = fault::kind::partition, .node = "n4", .peer = peer});
      EXPECT_EQ(keys_in(it.finish()), one_to(60)) << operation << " " << peer;
    }
  }
}

TEST(a_head, does_without_a_worker_that_no_relay_reaches) {
  for (const std::string operation : {"farm", "parts"}) {
    rig it({.nodes = 5, .embedded_store = true});
    it.submit(module_job, {"work.operation=" + operation, "work.node=[n2, n3, n4]", "replicas=1"});
    until_output(it, 8);
    // The controller reaches the worker through n5, which the head does not reach directly.
    for (const std::string peer : {"n1", "n2", "n3"})
      it.strike({.what = fault::kind::partition, .node = "n4", .peer = peer});
    it.strike({.what = fault::kind::partition, .node = "n5", .peer = "n2"});
    EXPECT_EQ(keys_in(it.finish()), one_to(60)) << operation;
  }
}

TEST(a_dead_worker, has_its_records_done_by_the_others_and_restarts_nothing_else) {
  for (const std::string operation : {"farm", "parts"}) {
    rig it({.nodes = 4});
    it.submit(module_job, {"work.operation=" + operation, "work.node=[n1, n2, n4]", "replicas=1"});
    until_output(it, 8);
    it.kill("n4");
    EXPECT_EQ(keys_in(it.finish()), one_to(60)) << operation;
    const job_status last = it.status();
    EXPECT_EQ(last.components[1].tasks[2].restarts, 1U);
    EXPECT_EQ(last.components[1].total().in, 60U);
    EXPECT_EQ(last.components[2].tasks[0].restarts, 0U);
  }
}

TEST(a_data_parallel_operation, changes_its_degree_while_it_runs) {
  rig it;
  it.submit(module_job, {"work.operation=parts", "numbers.count=90"});
  for (const change& next : {change::split("work", 7), change::merge("work", 1), change::split("work", 2)}) {
    const std::ptrdiff_t before = it.lines();
    it.adapt({next});
    EXPECT_EQ(it.nodes_of("work").size(), next.tasks);
    until_output(it, before + 8);
  }
  EXPECT_EQ(it.finish(), undisturbed(module_job, {"numbers.count=90"}));
}

TEST(a_switch, takes_as_long_as_predicted_and_redoes_records_only_in_a_rollback) {
  for (const protocol way : {protocol::rollforward, protocol::rollback}) {
    rig it;
    it.submit(module_job, {"work.type=forgetful", "numbers.count=240"});
    duration errors{0};
    // Each time, the records in work have come a different way.
    for (const duration delay : {0ms, 30ms, 60ms}) {
      for (const std::string operation : {"parts", "farm"}) {
        SCOPED_TRACE(testing::Message() << "to " << operation << " after " << delay.count());
        until_output(it, it.lines() + 12);
        it.cluster.run_for(delay);
        const auto switched = it.attempt({change::switch_to("work", operation, way)}).switched;
        ASSERT_TRUE(switched);
        EXPECT_EQ(switched->rolled_back, way == protocol::rollback);
        EXPECT_EQ(switched->redone > 0, way == protocol::rollback);
        EXPECT_GT(switched->measured, 20ms);
        const duration error = std::chrono::abs(switched->measured - switched->predicted);
        // The simulator now and then holds an actor up for as long as this, which no model can foresee.
        EXPECT_LT(error, 30ms) << switched->measured.count() << " for " << switched->predicted.count();
        errors += error;
        EXPECT_EQ(it.status().components[1].operation, operation);
      }
    }
    EXPECT_LT(errors / 6, 5ms) << errors.count();
    EXPECT_EQ(keys_in(it.finish()), one_to(240));
  }
}

TEST(a_rollback, repeats_results_only_if_it_is_weak_and_the_output_unordered) {
  for (const bool ordered : {true, false}) {
    for (const consistency level : {consistency::strong, consistency::weak}) {
      rig it;
      it.submit(module_job, {ordered ? "work.ordered=true" : "work.ordered=false", "checkpoint_interval=1h",
                             "numbers.fields.v=CASE WHEN n = 5 THEN 3000 ELSE 50 END"});
      it.until("a start", [](const job_status& job) { return job.started; });
      it.cluster.run_for(600ms);
      const auto switched =
          it.attempt({change::switch_to("work", "parts", protocol::rollback, level)}).switched;
      ASSERT_TRUE(switched);
      EXPECT_EQ(switched->redone > 6, level == consistency::weak) << switched->redone;
      const std::vector<std::int64_t> keys = keys_in(it.finish());
      EXPECT_THAT(std::set(keys.begin(), keys.end()), testing::ElementsAreArray(one_to(60)));
      EXPECT_EQ(keys.size() > 60, !ordered && level == consistency::weak);
    }
  }
}

TEST(a_rollback, rebuilds_the_clock_from_the_log_when_all_old_nodes_are_dead) {
  for (const std::string recovery : {"log", "regenerate"}) {
    SCOPED_TRACE(recovery);
    rig it({.nodes = 4, .labels = {{"n4", {{"fast", ""}}}}});
    it.submit(module_job,
              {"recovery=" + recovery, "checkpoint_interval=1h", "work.ordered=false", "work.node=n4",
               "work.operations.farm.requires=fast", "work.operations.parts.node=n3",
               "numbers.fields.v=CASE WHEN n = 5 THEN 3000 ELSE 50 END"});
    until_output(it, 20);
    it.kill("n4");
    EXPECT_THAT(it.until_saying("lacks the label fast").reason, HasSubstr("no node can take 'work'"));
    const std::ptrdiff_t before = it.lines();
    it.outside.records_worked = 0;
    const auto switched = it.attempt({change::switch_to("work", "parts")}).switched;
    EXPECT_TRUE(switched && switched->rolled_back);

    std::vector<std::int64_t> keys = keys_in(it.finish());
    std::ranges::sort(keys);
    EXPECT_EQ(keys, one_to(60));
    EXPECT_EQ(it.outside.records_worked, 60 - before);
    const failpoint_set& reached = it.cluster.world().reached;
    EXPECT_TRUE(reached[static_cast<std::size_t>(failpoint::switch_rebuilt)]);
    EXPECT_EQ(reached[static_cast<std::size_t>(failpoint::regeneration_delivered)], recovery == "regenerate");
  }
}

TEST(a_rollback, resumes_from_partial_results) {
  rig it;
  it.submit(module_job, {"numbers.count=1", "numbers.fields.v=10000", "work.tasks=1", "work.node=n1"});
  it.until("a start", [](const job_status& job) { return job.started; });
  it.cluster.run_for(7500ms);
  const auto switched = it.attempt({change::switch_to("work", "parts", protocol::rollback)}).switched;
  ASSERT_TRUE(switched);
  EXPECT_EQ(switched->redone, 1U);
  EXPECT_GT(switched->measured, 2900ms);
  EXPECT_LT(switched->measured, 3100ms);
  EXPECT_THAT(keys_in(it.finish()), ElementsAre(1));
}

TEST(a_rollback, overtakes_a_rollforward_that_does_not_end) {
  rig it;
  it.submit(module_job, {"numbers.count=1", "numbers.fields.v=30000"});
  it.until("a start", [](const job_status& job) { return job.started; });
  it.cluster.run_for(100ms);
  it.request({change::switch_to("work", "parts", protocol::rollforward)});
  const instant asked = it.cluster.time().now();
  it.adapt({change::switch_to("work", "parts", protocol::rollback)});
  EXPECT_THAT(keys_in(it.finish()), ElementsAre(1));
  EXPECT_LT(it.cluster.time().now() - asked, 11s);
}

TEST(a_rollback, does_not_queue_behind_an_adaptation_that_waits_for_the_dead_workers) {
  rig it({.nodes = 4, .labels = {{"n4", {{"fast", ""}}}}});
  it.submit(module_job,
            {"work.node=n1", "work.operations.farm={requires: fast, node: n4}", "numbers.count=200"});
  until_output(it, 4);
  it.kill("n4");
  it.until_saying("lacks the label fast");
  const std::uint64_t waiting = it.request({change::set("work", "on_error", "skip")});
  it.adapt({change::switch_to("work", "parts")});
  EXPECT_TRUE(it.until_outcome(waiting).has_ended());
  EXPECT_EQ(keys_in(it.finish()), one_to(200));
}

TEST(control_logic, does_not_act_on_the_times_from_before_a_switch) {
  rig it;
  it.submit(module_job, {"work.type=impatient", "numbers.count=900",
                         "numbers.fields.v=CASE WHEN n < 12 THEN 300 ELSE 20 END"});
  until_output(it, 100);
  ASSERT_EQ(it.status().components[1].operation, "parts");
  it.adapt({change::switch_to("work", "farm")});
  it.finish();
  EXPECT_EQ(it.status().components[1].operation, "farm");
}

TEST(the_automatic_protocol, rolls_back_only_to_an_operation_that_makes_up_for_it_sooner) {
  for (const auto& [workers, rolls_back] : {std::pair(1, false), std::pair(30, true)}) {
    rig it;
    it.submit(module_job, {"work.operations.parts.tasks=" + std::to_string(workers)});
    until_output(it, 12);
    const auto switched = it.attempt({change::switch_to("work", "parts")}).switched;
    ASSERT_TRUE(switched);
    EXPECT_EQ(switched->rolled_back, rolls_back) << workers;
    EXPECT_EQ(it.nodes_of("work").size(), workers);
  }
}

TEST(control_logic, asks_once_for_a_switch_to_where_the_other_operation_is_placed) {
  std::vector<std::string> overrides = kept_apart;
  overrides.emplace_back("numbers.fields.v=CASE WHEN n > 20 THEN 201 ELSE 10 END");
  overrides.emplace_back("work.type=impatient");
  rig it;
  it.submit(module_job, overrides);
  it.until("a start", [](const job_status& job) { return job.started; });
  EXPECT_THAT(it.nodes_of("work"), ElementsAre("n2", "n2", "n2"));
  EXPECT_EQ(keys_in(it.finish()), one_to(60));
  EXPECT_THAT(it.nodes_of("work"), ElementsAre("n3", "n3", "n3"));
  const std::vector<adaptation_entry> history = it.status().history;
  ASSERT_EQ(history.size(), 1U);
  EXPECT_EQ(history[0].what + ", " + history[0].who + ", " + history[0].why,
            "switch work to parts, component work, records take long");
}

TEST(a_module, refuses_what_it_cannot_do_and_runs_on) {
  rig it;
  it.submit(module_job, {"work.operations.parts.requires=gpu"});
  until_output(it, 1);
  const std::vector<std::pair<change, std::string>> refused{
      {change::switch_to("work", "part"), "did you mean 'parts'"},
      {change::switch_to("work", "parts"), "lacks the label gpu"},
      {change::switch_to("numbers", "farm"), "has no operations"},
      {change::split("work", 6, change::split_mode::redundant), "cannot have redundant copies"},
      {change::set("work", "operation", "parts"), "use 'meander switch'"}};
  for (const auto& [wanted, words] : refused) EXPECT_THAT(it.attempt({wanted}).detail, HasSubstr(words));
  EXPECT_EQ(it.attempt({change::switch_to("work", "farm")}).detail, "the job was already so");
  EXPECT_EQ(keys_in(it.finish()), one_to(60));
}

TEST(a_drain_of_a_module, moves_its_head_and_its_workers) {
  rig it;
  it.submit(module_job, {"work.node=[n2, n2, n3]", "numbers.count=120"});
  until_output(it, 4);
  ASSERT_TRUE(it.cluster.drain("n2", drain_order::drain));
  it.until("the drain", [&](const job_status& job) {
    return job.components[1].head != "n2" &&
           std::ranges::count(job.components[1].tasks, "n2", &task_status::node) == 0;
  });
  EXPECT_EQ(keys_in(it.finish()), one_to(120));
}

struct crash_in_switch : testing::TestWithParam<std::pair<protocol, consistency>> {};

TEST_P(crash_in_switch, at_any_failpoint_of_any_node_keeps_the_guarantee) {
  const auto [how, level] = GetParam();
  for (const failpoint_details& each : all_failpoints()) {
    const bool of_switch =
        each.point >= failpoint::farm_emitted && each.point <= failpoint::switch_handed_over;
    if (!of_switch && each.point != failpoint::adaptation_committed &&
        each.point != failpoint::adaptation_ended)
      continue;
    bool crashed = false;
    for (const std::string node : {"n1", "n2", "n3"}) {
      SCOPED_TRACE(std::string(each.name) + " on " + node);
      rig it;
      it.submit(module_job, {"work.ordered=false", "work.node=[n2, n3, n1]", "numbers.count=40",
                             "checkpoint_interval=2s", "numbers.fields.v=30 + n * n % 7 * 60"});
      until_output(it, 4);
      it.strike({.what = fault::kind::crash_at, .node = node, .length = 300ms, .point = each.point});
      // Only a head that starts again rebuilds its clock.
      if (each.point == failpoint::switch_rebuilt && node != "n2") it.kill("n2", 5s);
      for (const std::string operation : {"parts", "farm"}) {
        it.attempt({change::switch_to("work", operation, how, level)});
        it.cluster.run_for(200ms);
      }
      const std::vector<std::int64_t> keys = keys_in(it.finish());
      EXPECT_THAT(std::set(keys.begin(), keys.end()), testing::ElementsAreArray(one_to(40)));
      EXPECT_TRUE(keys.size() == 40 || level == consistency::weak);
      crashed = crashed || it.cluster.world().crashed_at[static_cast<std::size_t>(each.point)];
    }
    EXPECT_TRUE(crashed) << each.name;
  }
}

INSTANTIATE_TEST_SUITE_P(protocols, crash_in_switch,
                         testing::Values(std::pair(protocol::rollforward, consistency::strong),
                                         std::pair(protocol::rollback, consistency::strong),
                                         std::pair(protocol::rollback, consistency::weak)));

}  // namespace
}  // namespace meander::test
