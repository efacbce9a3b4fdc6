// A large step flows in fragments, which bounds memory and changes no byte.

#include <gmock/gmock.h>

#include <array>

#include <meander/meander.hpp>
#include <meander/spend.hpp>

#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/exchange/inbox.hpp"
#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

const simulation_settings tiny_fragments{.bounds = {.fragment_bytes = 1}};

/// Its 400 windows of each of 5 keys all close as the input ends. `tail` must end in `last`.
std::string windows_then(const std::string& tail) {
  return R"(
components:
  in: {type: generate, count: 5, fields: {k: n, v: n, t: "1000000 + n"}, time: t, node: n1}
  wide: {type: aggregate, input: in, key: k, window: {size: 400s, every: 1s}, compute: {v: sum(v)}, node: n2})" +
         tail + R"(
  out: {type: file_sink, input: last, path: out.jsonl, shared: true, node: n1}
)";
}

const std::string then_slow_work = R"(
  some: {type: filter, input: wide, where: "v > 0", node: n2}
  last: {type: dawdler, input: some, node: n3})";

void add_dawdler(registry& types) {
  types.keyed("dawdler", &key_and_value::k,
              [](const key_and_value& in, state<std::int64_t>& sum, output<key_and_value>& out) {
                spend(1ms);
                out.emit({in.k, *sum = extend_chain(*sum, in.v)});
              });
}

std::string in_one_piece(const std::string& yaml) {
  rig plain({.bounds = {.fragment_bytes = SIZE_MAX}}, add_dawdler);
  plain.submit(yaml);
  return plain.finish();
}

std::uint64_t put_out_by(const job_status& job, const std::string& name) {
  return std::ranges::find(job.components, name, &component_status::name)->total().out;
}

void until_mid_step(rig& it) {
  it.until("some output", [&](const job_status&) { return it.lines() > 100; });
  ASSERT_LT(it.lines(), 1000);
}

/// By how many fragments, of one row each, the windows were ever ahead of the slow consumer.
std::ptrdiff_t greatest_lead(const std::vector<std::string>& overrides) {
  rig it(tiny_fragments, add_dawdler);
  std::array<std::ptrdiff_t, 5> sent_by{};
  std::ptrdiff_t lead = 0;
  it.cluster.time().observe([&](const envelope& letter) {
    const auto* delivery = letter.content.get_if<msg::delivery>();
    if (delivery != nullptr && delivery->extent.until) ++sent_by.at(letter.from.task.component);
    lead = std::max(lead, sent_by[1] - sent_by[3]);
  });
  it.submit(windows_then(then_slow_work), overrides);
  EXPECT_TRUE(it.finish() == in_one_piece(windows_then(then_slow_work)));
  EXPECT_GT(sent_by[3], 1900);
  return lead;
}

TEST(a_large_step, waits_for_a_slow_consumer) {
  // A window on each of the three links.
  EXPECT_LE(greatest_lead({}), 3 * inbox::fragment_window);
}

TEST(a_large_step, waits_for_a_slow_consumer_behind_a_farm) {
  // And the 70 steps that a head of three workers keeps open.
  EXPECT_LE(greatest_lead({"some.tasks=3"}), 3 * inbox::fragment_window + 70);
}

TEST(a_large_step, shows_its_progress) {
  rig it(tiny_fragments, add_dawdler);
  it.submit(windows_then(then_slow_work));
  it.until("counts", [](const job_status& job) { return put_out_by(job, "wide") > 100; });
  EXPECT_LT(it.lines(), 1000);
}

TEST(a_large_step, goes_on_from_its_middle_after_any_node_is_killed) {
  const std::string expected = in_one_piece(windows_then(then_slow_work));
  for (const std::string recovery : {"log", "regenerate"}) {
    for (const std::string victim : {"n1", "n2", "n3"}) {
      rig it(tiny_fragments, add_dawdler);
      it.submit(windows_then(then_slow_work), {"recovery=" + recovery, "wide.tasks=2", "some.tasks=2"});
      until_mid_step(it);
      it.kill(victim, 50ms);
      EXPECT_TRUE(it.finish() == expected) << recovery << ", " << victim;
    }
  }
}

TEST(a_large_step, lets_its_consumers_turn_to_other_producers_in_its_middle) {
  // Every step closes 60 windows, and the slow consumer keeps the others waiting within one.
  const std::string job = "checkpoint_interval: 100ms\nstep_records: 1" + windows_then(then_slow_work);
  const std::vector<std::string> steady{"in.count=60", "in.fields.k=n % 7", "in.fields.t=n * 60000",
                                        "wide.window.size=100s"};
  const auto redundant = change::split_mode::redundant;
  const std::vector<std::vector<change>> stories{
      {change::split("wide", 3), change::merge("wide", 2)},
      {change::split("some", 2, redundant), change::migrate("wide", "n1")},
      {change::split("some", 3, redundant), change::split("wide", 2)},
      {change::split("wide", 3, redundant), change::split("some", 2)},
      {change::split("wide", 2), change::split("last", 2)}};
  rig plain({}, add_dawdler);
  plain.submit(job, steady);
  const std::string expected = plain.finish();
  for (std::uint64_t seed = 0; seed < seed_count(5); ++seed) {
    rig it({.seed = seed, .bounds = {.fragment_bytes = 1}}, add_dawdler);
    std::vector<std::string> overrides = steady;
    overrides.emplace_back(seed % 2 == 0 ? "recovery=log" : "recovery=regenerate");
    it.submit(job, overrides);
    it.until("the start", &job_status::started);
    for (const change& each : stories[seed % stories.size()]) it.adapt({each});
    it.kill(seed % 3 == 0 ? "n2" : "n3", 50ms);
    EXPECT_TRUE(it.finish() == expected) << "seed " << seed;
    for (const adaptation_entry& entry : it.status().history)
      EXPECT_THAT(entry.why, testing::Not(testing::HasSubstr("outvoted"))) << "seed " << seed;
  }
}

TEST(a_large_step, does_not_deadlock_where_its_streams_meet_again) {
  for (const std::string detour :
       {R"(type: filter, where: "v > 100")", "type: stir, on_error: skip, repeatable: true, tasks: 2",
        "type: chain, tasks: 3", "type: aggregate, key: k, window: all, compute: {v: max(v)}",
        "type: picky, on_error: skip, repeatable: false"}) {
    const std::string job = windows_then("\n  detour: {input: wide, " + detour +
                                         "}\n  last: {type: number, input: [wide, detour]}");
    rig it(tiny_fragments);
    it.submit(job);
    EXPECT_TRUE(it.finish() == in_one_piece(job)) << detour;
  }
}

const std::string join_job = R"(
components:
  a: {type: generate, count: 60, fields: {k: "n % 3", v: n, t: "n / 12 * 10"}, time: t}
  b: {type: generate, count: 50, fields: {k: "n % 4", w: n, t: "n / 8 * 5"}, time: t}
  pairs: {type: join, input: [a, b], key: k, within: 10ms, kind: left}
  out: {type: file_sink, input: pairs, path: out.jsonl, shared: true}
)";

TEST(a_join, writes_its_lines_in_one_order_wherever_steps_and_fragments_begin) {
  const std::string expected = in_one_piece(join_job);
  ASSERT_GT(std::ranges::count(expected, '\n'), 200);
  for (const auto& overrides : std::vector<std::vector<std::string>>{{"step_records=1"},
                                                                     {"step_records=7", "pairs.tasks=3"},
                                                                     {"a.rate=1000"},
                                                                     {"a.rate=50", "b.rate=900"}}) {
    rig it(tiny_fragments);
    it.submit(join_job, overrides);
    EXPECT_TRUE(it.finish() == expected) << overrides.front();
  }
}

TEST(a_join, keeps_one_order_where_merged_sources_feed_a_side) {
  const std::string job = R"x(
components:
  one: {type: generate, count: 40, fields: {k: "0", t: "n / 8", a: n}, time: t}
  two: {type: generate, count: 40, fields: {k: "0", t: "n / 8", a: "100 + n"}, time: t}
  both: {type: filter, input: [one, two], where: "true"}
  right: {type: generate, count: 10, fields: {k: "0", t: "n / 2", b: n}, time: t}
  pairs: {type: join, input: [both, right], key: k, within: 1ms}
  out: {type: file_sink, input: pairs, path: out.jsonl, shared: true}
)x";
  const std::string expected = undisturbed(job);
  EXPECT_EQ(std::ranges::count(expected, '\n'), 13 * 16 * 2);
  for (const char* setting : {"step_records=1", "step_records=3", "one.rate=100"})
    EXPECT_EQ(undisturbed(job, {setting}), expected) << setting;
}

TEST(a_join, keeps_its_order_when_it_restarts_beside_a_new_branch_that_has_a_cycle) {
  // A key keeps the order that it began with, so new ones must come after the restart.
  const std::vector<std::string> new_keys{"a.fields.k=n / 12 * 3 + n % 3", "b.fields.k=n / 16 * 3 + n % 4"};
  std::vector<std::string> slow{"a.rate=20", "b.rate=20",     "a.node=n1",
                                "b.node=n1", "pairs.node=n2", "out.node=n1"};
  slow.insert(slow.end(), new_keys.begin(), new_keys.end());
  const std::string branch = R"(
loop: {type: filter, input: [a, loop], where: 'v < 0'}
end: {type: discard, input: loop})";
  rig it;
  it.submit(join_job, slow);
  it.until("some input", [](const job_status& job) { return put_out_by(job, "a") > 0; });
  it.adapt({change::add_branch("a", parse_job(branch, "branch.yaml", "/shared").root)});
  it.kill("n2", 100ms);
  EXPECT_TRUE(it.finish() == undisturbed(join_job, new_keys));
}

TEST(a_join, is_cut_into_fragments_though_all_its_records_have_one_key_and_time) {
  const std::vector<std::string> crowded{"a.fields.k=1", "b.fields.k=1", "a.fields.t=1", "b.fields.t=1"};
  // A cycle makes the join put out its pairs as they arise, as live input does.
  for (const std::string more :
       {"",
        "  loop: {type: filter, input: [a, loop], where: 'v < 0'}\n  end: {type: discard, input: loop}\n"}) {
    rig it(tiny_fragments);
    std::size_t most_rows = 0;
    it.cluster.time().observe([&](const envelope& letter) {
      if (const auto* delivery = letter.content.get_if<msg::delivery>())
        most_rows = std::max(most_rows, delivery->share.size());
    });
    std::vector<std::string> overrides = crowded;
    overrides.insert(overrides.end(), {"pairs.node=n1", "out.node=n1"});
    it.submit(join_job + more, overrides);
    EXPECT_TRUE(it.finish() == undisturbed(join_job + more, crowded));
    EXPECT_EQ(it.lines(), 60 * 50);
    EXPECT_THAT(most_rows, testing::AllOf(testing::Ge(50U), testing::Le(60U)));
  }
}

TEST(a_join, that_pauses_early_in_a_long_step_takes_the_rest_in_order) {
  // The cycle makes it put out its pairs as they arise.
  const std::string job = R"(
components:
  a: {type: generate, count: 4, fields: {k: "n % 3", v: n, t: "1"}, time: t}
  b: {type: generate, count: 700, fields: {k: "n % 5", w: n, t: "n % 4"}, time: t}
  pairs: {type: join, input: [a, b], key: k, within: 10ms}
  out: {type: file_sink, input: pairs, path: out.jsonl, shared: true}
  loop: {type: filter, input: [a, loop], where: 'v < 0'}
  end: {type: discard, input: loop}
)";
  const std::string expected = in_one_piece(job);
  ASSERT_EQ(std::ranges::count(expected, '\n'), 560);
  for (const std::string tasks : {"pairs.tasks=1", "pairs.tasks=3"}) {
    rig it(tiny_fragments);
    it.submit(job, {tasks});
    EXPECT_TRUE(it.finish() == expected) << tasks;
  }
}

}  // namespace
}  // namespace meander::test
