// Jobs with a feedback edge.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

const std::string collatz = R"(
checkpoint_interval: 100ms
components:
  numbers: {type: generate, count: 100, rate: 25, fields: {start: "n + 2", x: "n + 2", moves: "0"}}
  move:
    type: map
    input: [numbers, again]
    fields: {x: "CASE WHEN x % 2 = 0 THEN x / 2 ELSE 3 * x + 1 END", moves: "moves + 1"}
  again: {type: filter, input: move, where: "x <> 1"}
  arrived: {type: filter, input: move, where: "x = 1"}
  result: {type: map, input: arrived, keep: [start, moves]}
  out: {type: file_sink, input: result, path: out.jsonl, shared: true}
)";

TEST(a_job_with_a_cycle, ends_recovers_and_adapts) {
  const std::string expected = undisturbed(collatz);
  EXPECT_EQ(std::ranges::count(expected, '\n'), 100);
  for (int start = 2; start < 102; ++start) {
    int moves = 0;
    for (int x = start; x != 1; x = x % 2 == 0 ? x / 2 : 3 * x + 1) ++moves;
    EXPECT_THAT(expected, testing::HasSubstr("{\"start\":" + std::to_string(start) +
                                             ",\"moves\":" + std::to_string(moves) + "}\n"));
  }

  rig it;
  it.submit(collatz);
  it.until_checkpoint();
  it.adapt({change::split("move", 3), change::split("again", 2)});
  it.kill("move/1", 300ms);
  it.cluster.run_for(1s);
  it.adapt({change::merge("move", 2), change::migrate("again", "n2")});
  it.kill("again/0", 300ms);
  EXPECT_EQ(it.finish(), expected);
}

TEST(a_job_with_a_cycle, regenerates_though_its_feedback_is_slower_than_a_checkpoint) {
  const std::vector<std::string> spread{"recovery=regenerate", "checkpoint_interval=10ms", "replicas=1",
                                        "numbers.count=6",     "numbers.node=n2",          "move.node=n2",
                                        "again.node=n3",       "arrived.node=n4",          "result.node=n1",
                                        "out.node=n1"};
  const std::string expected = undisturbed(collatz, {"numbers.count=6"});
  for (std::uint64_t seed = 1; seed <= seed_count(40); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    rig it({.seed = seed, .nodes = 4, .embedded_store = true});
    it.submit(collatz, spread);
    it.until_checkpoint();
    // The stable step falls several checkpoints behind, so that it advances during the replay.
    it.strike({.what = fault::kind::disk,
               .node = "n4",
               .length = 150ms,
               .added_delay = 1s,
               .disk = disk_fault::slow});
    it.cluster.run_for(140ms);
    it.strike({.what = fault::kind::delay, .node = "n2", .peer = "n3", .length = 2s, .added_delay = 50ms});
    it.kill("n4", 20ms);
    EXPECT_EQ(it.finish(), expected);
  }
}

}  // namespace
}  // namespace meander::test
