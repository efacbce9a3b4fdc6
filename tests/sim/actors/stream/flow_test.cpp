// When steps are made, and when output leaves.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::HasSubstr;

const std::string live_job = R"(
checkpoint_interval: 100ms
components:
  in: {type: live_a, rate: 200, node: n1}
  work: {type: tally, input: in, node: n2}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";

TEST(output, leaves_before_any_checkpoint) {
  rig it;
  it.submit(chain_job, {"checkpoint_interval=1h"});
  const step_number first = it.until("the start", &job_status::started).stable_step;
  const job_status later = it.until("output", [&](const job_status&) { return it.lines() >= 50; });
  EXPECT_EQ(later.stable_step, first);
  EXPECT_EQ(later.state, job_state::running);
}

TEST(without_the_store, data_flows_until_a_log_is_full) {
  rig it({.bounds = {.origin_bytes = 20'000}});
  it.outside.senders["a"].count = 3000;
  it.submit(live_job);
  it.until_checkpoint();
  it.cluster.fail_store(1h);
  const auto before = it.lines();
  it.cluster.run_for(20s);
  const auto at_the_bound = it.lines();
  EXPECT_GT(at_the_bound, before + 20);
  it.cluster.run_for(5s);
  EXPECT_EQ(it.lines(), at_the_bound);
  EXPECT_LT(at_the_bound, 3000);

  const auto shown = it.cluster.status();
  EXPECT_THAT(shown ? shown->job("job")->reason : shown.error().message, HasSubstr("store"));
  it.cluster.heal();
  it.finish();
  EXPECT_EQ(it.lines(), 3000);
}

TEST(an_idle_job, makes_no_steps) {
  rig it;
  it.submit(idle_job);
  it.until("output", [&](const job_status&) { return it.lines() == 3; });
  it.cluster.run_for(2s);
  const step_number settled = it.status().step;
  it.cluster.run_for(30s);
  EXPECT_EQ(it.status().step, settled);
  EXPECT_EQ(it.status().state, job_state::running);
}

TEST(an_idle_job, fires_its_clock_timers) {
  rig it;
  it.submit(idle_job, {"work.type=ticker"});
  it.cluster.run_for(700ms);
  EXPECT_EQ(it.lines(), 0);
  it.cluster.run_for(1s);
  EXPECT_EQ(it.output(), "{\"k\":0,\"v\":0}\n{\"k\":1,\"v\":0}\n{\"k\":2,\"v\":0}\n");
}

TEST(a_silent_source, holds_back_windows_only_without_idle_after) {
  for (const std::string type : {"falls_silent", "falls_idle"}) {
    rig it;
    it.submit(R"x(
components:
  quiet: {type: falls_silent}
  busy: {type: generate, count: 1000, rate: 100, fields: {k: "1", v: n, t: "n * 10"}, time: t}
  windows: {type: aggregate, input: [quiet, busy], window: {size: 100ms}, compute: {n: "count(*)"}}
  out: {type: file_sink, input: windows, path: out.jsonl, shared: true}
)x",
              {"quiet.type=" + type});
    it.cluster.run_for(3s);
    EXPECT_EQ(it.lines() > 10, type == "falls_idle") << type << " let " << it.lines() << " windows close";
  }
}

void expect_finish_to_be_windowed(const std::vector<std::string>& overrides) {
  const std::string job = R"x(
components:
  numbers: {type: generate, count: 10, fields: {k: "1", v: n, t: "n * 10"}, time: t}
  numbered: {type: number, input: numbers}
  windows: {type: aggregate, input: numbered, key: k, window: {size: 1s}, compute: {top: "max(v)"}}
  out: {type: file_sink, input: windows, path: out.jsonl, shared: true}
)x";
  EXPECT_THAT(undisturbed(job, overrides), testing::ContainsRegex(R"("k":0,.*"top":10[,}])"));
}

TEST(what_finish_emits, has_an_event_time) {
  expect_finish_to_be_windowed({"numbers.rate=100"});
}

TEST(what_finish_emits, has_an_event_time_if_the_input_is_one_step) {
  expect_finish_to_be_windowed({});
}

TEST(a_component_that_does_not_repeat, is_named_when_it_is_replayed) {
  rig it;
  it.submit(chain_job, {"work.type=wobbly", "checkpoint_interval=1h"});
  it.until("output", [&](const job_status&) { return it.lines() >= 50; });
  it.kill("n2", 50ms);
  const job_status last = it.until_end();
  EXPECT_EQ(last.state, job_state::failed);
  EXPECT_THAT(last.reason, testing::AllOf(HasSubstr("'work'"), HasSubstr("not repeatable")));
}

TEST(acknowledged_records, survive_a_failed_job_that_is_resumed_with_an_edit) {
  rig it;
  sender& peer = it.outside.senders["a"];
  peer.count = 300;
  it.submit(live_job, {"work.type=picky", "checkpoint_interval=1h"});
  ASSERT_EQ(it.until_end().state, job_state::failed);
  const std::vector<std::int64_t> acknowledged = peer.acknowledged_payloads;
  ASSERT_FALSE(acknowledged.empty());

  it.submit(live_job, {"work.type=picky", "work.on_error=skip"}, submit_mode::resume);
  const std::string output = it.finish();
  std::string expected;
  for (const std::int64_t payload : acknowledged) {
    if (payload % 7 == 0) continue;
    expected += "{\"k\":" + std::to_string(payload % 9) + ",\"v\":" + std::to_string(payload) + "}\n";
  }
  EXPECT_THAT(output, testing::StartsWith(expected));
  const record_counts work = it.status().components.at(1).total();
  EXPECT_EQ(work.in, 300U);
  EXPECT_EQ(work.rejected,
            std::ranges::count_if(peer.acknowledged_payloads, [](auto v) { return v % 7 == 0; }));
  EXPECT_THAT(peer.complaints, testing::IsEmpty());
}

}  // namespace
}  // namespace meander::test
