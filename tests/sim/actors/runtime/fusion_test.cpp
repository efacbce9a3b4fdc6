// The components of a stage share an actor, and are still changed and measured one by one.

#include <gmock/gmock.h>

#include <meander/meander.hpp>
#include <meander/spend.hpp>

#include "actors/stream/exchange/exchange_messages.hpp"
#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

const std::string fusable_job = R"(
checkpoint_interval: 100ms
components:
  numbers: {type: generate, count: 1500, rate: 100, fields: {k: "n % 7", v: n}}
  a: {type: map, input: numbers, fields: {v: v + 1}}
  b: {type: filter, input: a, where: "v % 5 <> 0"}
  c: {type: map, input: b, fields: {v: v * 2}}
  d: {type: map, input: c, fields: {v: v - 3}}
  out: {type: file_sink, input: d, path: out.jsonl, shared: true}
)";

/// Watches for a second, and spells the components after the source: "ab|cd" says that b got its steps in the
/// same turn as a, and c did not.
std::string stages_seen(rig& it, const std::string& names = "abcd") {
  std::map<std::pair<std::size_t, step_number>, std::uint64_t> turns;
  timeline& time = it.cluster.time();
  time.observe([&](const envelope& letter) {
    if (const auto* delivery = letter.content.get_if<msg::delivery>())
      turns[{letter.to.task.component, delivery->header.step}] = time.turns();
  });
  it.cluster.run_for(1s);
  time.observe({});
  std::string spelled = names.substr(0, 1);
  for (std::size_t component = 2; component <= names.size(); ++component) {
    // A step that waits for credit goes on in a later turn.
    int together = 0;
    for (const auto& [which, turn] : turns) {
      const auto before = turns.find({component - 1, which.second});
      if (which.first == component && before != turns.end()) together += before->second == turn ? 1 : -1;
    }
    spelled += (together > 0 ? "" : "|") + names.substr(component - 1, 1);
  }
  return spelled;
}

TEST(fusion, follows_migrations_splits_and_merges_of_single_components) {
  rig it;
  it.submit(fusable_job, {"numbers.node=n1"});
  it.until_checkpoint();
  EXPECT_EQ(stages_seen(it), "abcd");

  it.adapt({change::migrate("b", "n2")});
  EXPECT_EQ(stages_seen(it), "a|b|cd");
  it.adapt({change::migrate("b", "n1")});
  EXPECT_EQ(stages_seen(it), "abcd");
  it.adapt({change::split("c", 2)});
  EXPECT_EQ(stages_seen(it), "ab|c|d");
  it.adapt({change::merge("c", 1)});
  it.adapt({change::set("d", "fields.v", "v + -3")});
  EXPECT_EQ(stages_seen(it), "abcd");
  EXPECT_EQ(it.finish(), undisturbed(fusable_job, {"a.node=n1", "b.node=n2", "c.node=n3", "d.node=n1"}));
}

TEST(fusion, a_stage_is_placed_whole_also_after_its_node_is_lost) {
  rig it({.nodes = 4});
  it.submit(fusable_job, {"a.node=n3", "numbers.node=n2"});
  it.until_checkpoint();
  for (const char* name : {"b", "c", "d"}) EXPECT_THAT(it.nodes_of(name), testing::ElementsAre("n3"));

  it.kill("n3");
  const step_number stable = it.status().stable_step;
  it.until("progress", [&](const job_status& job) { return job.stable_step > stable + 100; });
  EXPECT_EQ(stages_seen(it), "abcd");
  EXPECT_EQ(it.finish(), undisturbed(fusable_job));
}

/// Has the type `labours`, which takes v microseconds for a record, and does not block.
struct labouring_rig : rig {
  explicit labouring_rig(std::size_t cores)
      : rig({.nodes = 1, .monitor_interval = 500ms, .cores = cores}, [](registry& types) {
          catalog own;
          registry(own).function("labours", [](const key_and_value& in) {
            spend(std::chrono::microseconds(in.v));
            return key_and_value{in.k, in.v * in.k};
          });
          types.add(never_blocking(*own.find("labours")));
        }) {}

  double measured(const std::string& name, double task_reading::*what) {
    const cluster_view view(*cluster.view(0), "job");
    return view.component(name)->total(what, view.time() - 3000);
  }
};

const std::string labouring_job = R"(
components:
  numbers: {type: generate, rate: 100, fields: {k: 1, v: 8000}}
  a: {type: labours, input: numbers}
  b: {type: labours, input: a}
  c: {type: labours, input: b}
  out: {type: discard, input: c}
)";

TEST(fusion, gives_way_to_a_pipeline_under_load_and_returns_after_it) {
  labouring_rig it(4);
  it.submit(labouring_job);
  it.cluster.run_for(6s);
  // One actor would manage 42 a second.
  EXPECT_NEAR(it.measured("out", &task_reading::records_in), 100, 5);
  for (const char* name : {"a", "b", "c"}) EXPECT_NEAR(it.measured(name, &task_reading::busy), 0.8, 0.05);

  it.adapt({change::set("numbers", "fields.v", "0")});
  it.cluster.run_for(3s);
  EXPECT_EQ(stages_seen(it, "abc"), "abc");
}

TEST(fusion, each_component_is_busy_for_its_own_work) {
  labouring_rig it(4);
  it.submit(labouring_job, {"numbers.fields.k=2", "numbers.fields.v=300"});
  it.cluster.run_for(6s);
  EXPECT_NEAR(it.measured("a", &task_reading::busy), 0.03, 0.005);
  EXPECT_NEAR(it.measured("b", &task_reading::busy), 0.06, 0.005);
  EXPECT_NEAR(it.measured("c", &task_reading::busy), 0.12, 0.005);
  EXPECT_EQ(it.measured("out", &task_reading::busy), 0);
}

TEST(fusion, autoscale_splits_the_one_component_of_a_stage_that_is_too_slow) {
  labouring_rig it(8);
  it.submit(labouring_job + "policies: [{type: autoscale}]\n",
            {"numbers.fields.k=4", "numbers.fields.v=1000"});
  it.cluster.run_for(20s);
  EXPECT_THAT(it.nodes_of("a"), testing::SizeIs(1));
  EXPECT_THAT(it.nodes_of("b"), testing::SizeIs(1));
  EXPECT_GT(it.nodes_of("c").size(), 1U);
  EXPECT_NEAR(it.measured("out", &task_reading::records_in), 100, 5);
}

}  // namespace
}  // namespace meander::test
