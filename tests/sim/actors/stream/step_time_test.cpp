// Calls and steps are bounded in time, and no byte of output shows it.

#include <gmock/gmock.h>

#include <meander/meander.hpp>
#include <meander/spend.hpp>

#include "actors/stream/exchange/exchange_messages.hpp"
#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

/// Takes 300 ms for each call, however many records that has.
struct committing_sink {
  static void write(const key_and_value& /*in*/) {}
  static void flush() { spend(300ms); }
};

/// Emits a whole frame or nothing.
struct frames {
  static constexpr bool repeatable = true;

  void read(source_batch<key_and_value>& out) {
    for (; next < 300 && out.room() >= 100;) {
      for (int each = 0; each < 100; ++each, ++next) out.emit({next % 7, next});
    }
    if (next == 300) out.finish();
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  std::int64_t next = 0;
};

void add_slow_types(registry& types) {
  types.keyed("plodder", &key_and_value::k,
              [](const key_and_value& in, state<std::int64_t>& sum, output<key_and_value>& out) {
                spend(5ms);
                out.emit({in.k, *sum = extend_chain(*sum, in.v)});
              });
  types.sink("committing", committing_sink{});
  types.source<frames>("frames");
}

/// Lasts 15 s, and all its records would fit into one step.
const std::string plodding_job = R"(
checkpoint_interval: 500ms
components:
  numbers: {type: generate, count: 3000, fields: {k: "n % 7", v: n}, node: n2}
  work: {type: plodder, input: numbers, node: n3}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";

std::string chains_of(std::int64_t count) {
  std::array<std::int64_t, 7> sums{};
  std::string lines;
  for (std::int64_t n = 0; n < count; ++n) {
    std::int64_t& sum = sums.at(n % 7) = extend_chain(sums.at(n % 7), n);
    lines += "{\"k\":" + std::to_string(n % 7) + ",\"v\":" + std::to_string(sum) + "}\n";
  }
  return lines;
}

TEST(step_time, a_slow_component_delays_no_checkpoint_or_adaptation) {
  rig it({}, add_slow_types);
  it.submit(plodding_job);
  for (step_number stable = 1; it.lines() < 1500;) {
    it.cluster.run_for(3s);
    const step_number before = std::exchange(stable, it.status().stable_step);
    ASSERT_GT(stable, before);
  }
  it.adapt({change::split("work", 2)});
  EXPECT_LT(it.lines(), 3000);
  EXPECT_EQ(it.finish(), chains_of(3000));
}

TEST(step_time, a_replay_reads_the_steps_at_the_sizes_that_they_had) {
  rig it({}, add_slow_types);
  it.submit(plodding_job, {"checkpoint_interval=1h"});
  it.until("steps of several sizes", [&](const job_status&) { return it.lines() > 1500; });
  it.kill("n2", 100ms);
  EXPECT_EQ(it.finish(), chains_of(3000));
}

TEST(step_time, a_source_keeps_its_limit_unless_it_takes_any) {
  rig it({}, add_slow_types);
  it.submit(R"(
components:
  numbers: {type: frames}
  work: {type: plodder, input: numbers}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true}
)");
  EXPECT_EQ(it.finish(), chains_of(300));
}

TEST(step_time, a_step_that_timers_depend_on_stays_whole_and_flows_on_in_slices) {
  rig it({}, add_slow_types);
  std::set<step_number> steps_with_records;
  it.cluster.time().observe([&](const envelope& letter) {
    const auto* delivery = letter.content.get_if<msg::delivery>();
    if (delivery != nullptr && !delivery->bytes.empty()) steps_with_records.insert(delivery->header.step);
  });
  it.submit(plodding_job, {"numbers.time=v"});
  it.until("some output", [&](const job_status&) { return it.lines() > 0; });
  for (std::ptrdiff_t lines = it.lines(); lines < 2900; lines = it.lines()) {
    it.cluster.run_for(250ms);
    ASSERT_GT(it.lines(), lines);
  }
  EXPECT_EQ(it.finish(), chains_of(3000));
  EXPECT_THAT(steps_with_records, testing::SizeIs(1));
  it.cluster.time().observe({});
}

TEST(step_time, a_sink_that_is_slow_for_any_size_keeps_its_rate) {
  rig it({.nodes = 1}, add_slow_types);
  const instant begun = it.cluster.time().now();
  it.submit(R"(
step_records: 1000
components:
  numbers: {type: generate, count: 100000, fields: {k: n, v: n}}
  out: {type: committing, input: numbers}
)");
  EXPECT_EQ(it.until_end().state, job_state::finished);
  // Steps of 1,000 records in one call each would take 30 s.
  EXPECT_LT(it.cluster.time().now() - begun, 40s);
}

TEST(step_time, short_steps_grow_unless_the_job_sets_their_size) {
  const auto largest_step = [](const std::string& settings) {
    rig it({.nodes = 1});
    std::size_t largest = 0;
    it.cluster.time().observe([&](const envelope& letter) {
      if (const auto* delivery = letter.content.get_if<msg::delivery>())
        largest = std::max(largest, delivery->share.size());
    });
    it.submit(settings +
              "components: {in: {type: generate, count: 2000000}, out: {type: discard, input: in}}");
    EXPECT_EQ(it.until_end().components[1].total().in, 2'000'000U);
    it.cluster.time().observe({});
    return largest;
  };
  EXPECT_GT(largest_step(""), 8192U);
  EXPECT_EQ(largest_step("step_records: 8192\n"), 8192U);
}

}  // namespace
}  // namespace meander::test
