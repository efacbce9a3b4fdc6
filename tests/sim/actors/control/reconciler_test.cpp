// Adaptations that change what a job puts out, and those that its components ask for.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

/// Ten records a step for three seconds, so that every task has some of each step.
const std::string busy_job = R"(
checkpoint_interval: 200ms
components:
  numbers: {type: generate, count: 6000, rate: 2000, fields: {k: "n % 7", v: n}, node: n1}
  work: {type: filter, input: numbers, where: "v % 2 = 0", tasks: 3, node: [n1, n2, n3]}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";
constexpr std::int64_t busy_records = 6000;
constexpr std::int64_t records_a_step = 10;

std::string line_of(std::int64_t n, std::int64_t value) {
  return "{\"k\":" + std::to_string(n % 7) + ",\"v\":" + std::to_string(value) + "}\n";
}

/// Where the output turns from the lines of `before` to those of `after`, which must be between two steps.
/// Each gives the line for a record's number, or none. Returns -1 if the output is anything else.
std::int64_t turning_point(std::string_view output, const std::function<std::string(std::int64_t)>& before,
                           const std::function<std::string(std::int64_t)>& after) {
  std::int64_t n = 0;
  for (; n < busy_records; n += records_a_step) {
    std::string step;
    for (std::int64_t each = n; each < n + records_a_step; ++each) step += before(each);
    if (!output.starts_with(step)) break;
    output.remove_prefix(step.size());
  }
  std::string rest;
  for (std::int64_t each = n; each < busy_records; ++each) rest += after(each);
  return !rest.empty() && output == rest ? n : -1;
}

/// The output after one `set`. A node that is named crashes as it switches, and so replays the switch.
std::string output_with(const change& wanted, const std::string& job, const std::string& crashing) {
  rig it;
  it.submit(job);
  it.until_checkpoint();
  if (!crashing.empty()) {
    it.strike({.what = fault::kind::crash_at,
               .node = crashing,
               .length = 300ms,
               .point = failpoint::adaptation_applied});
  }
  it.adapt({wanted});
  // A worker switches with its next records, which may come after the adaptation has ended.
  it.until("the crash",
           [&](const job_status&) { return crashing.empty() || it.cluster.world().crashed_at.any(); });
  EXPECT_EQ(it.cluster.world().crashed_at.any(), !crashing.empty());
  // The checkpoint must hold the new options too.
  if (!crashing.empty()) it.kill("work/2", 300ms);
  return it.finish();
}

const std::string timed_job = R"(
components:
  rows: {type: file_source, path: in.csv, shared: true, rate: 1, time: taken}
  out: {type: discard, input: rows}
)";

void write_timed_input(rig& it) {
  std::string text = "taken,sent\n";
  for (int second = 10; second < 30; ++second)
    text += "2024-01-01T00:00:" + std::to_string(second) + "Z,2025-01-01T00:00:00Z\n";
  const auto file = it.cluster.machine("n1")->files().open("/shared/in.csv", disk::access::write);
  ASSERT_TRUE(file && (*file)->write(0, text));
}

TEST(set, leaves_the_field_of_event_time_alone) {
  rig it;
  write_timed_input(it);
  it.submit(timed_job);
  const adaptation_entry entry = it.attempt({change::set("rows", "time", "sent")});
  EXPECT_EQ(entry.state, adaptation_entry::outcome::refused);
  EXPECT_THAT(entry.detail, testing::HasSubstr("'time' cannot be set"));
  it.adapt({change::set("rows", "max_delay", "1s")});
}

TEST(submit, refuses_a_field_that_the_header_of_its_nodes_file_lacks) {
  rig it;
  write_timed_input(it);
  const auto receipt =
      it.cluster.submit(parse_job("job: job\n" + timed_job, "job.yaml", "/shared", {"rows.time=takne"}), {});
  ASSERT_TRUE(receipt.failed_as(failure::kind::invalid));
  EXPECT_THAT(receipt.error().message, testing::HasSubstr("there is no field 'takne'"));
  EXPECT_THAT(it.cluster.status()->jobs, testing::IsEmpty());
}

TEST(set, changes_a_filter_at_one_step_in_all_tasks) {
  const auto evens = [](std::int64_t n) { return n % 2 == 0 ? line_of(n, n) : ""; };
  const auto odds = [](std::int64_t n) { return n % 2 == 1 ? line_of(n, n) : ""; };
  for (const char* crashing : {"", "n1", "n2"}) {
    const std::string output = output_with(change::set("work", "where", "v % 2 = 1"), busy_job, crashing);
    EXPECT_GT(turning_point(output, evens, odds), 0) << crashing;
  }
}

TEST(set, keeps_the_state_of_a_keyed_component) {
  std::string job = busy_job;
  const std::string filter = R"(filter, input: numbers, where: "v % 2 = 0")";
  job.replace(job.find(filter), filter.size(), "scaled_sum, input: numbers");
  const auto sums_times = [](std::int64_t factor) {
    return [factor](std::int64_t n) { return line_of(n, (n / 7 + 1) * (n % 7 + n) / 2 * factor); };
  };
  for (const char* crashing : {"", "n1", "n2"}) {
    const std::string output = output_with(change::set("work", "factor", "-1"), job, crashing);
    EXPECT_GT(turning_point(output, sums_times(1), sums_times(-1)), 0) << crashing;
  }
}

TEST(set, changes_the_rate_of_a_source_for_good) {
  rig it;
  const auto lines_a_second = [&] {
    const auto before = it.lines();
    it.cluster.run_for(1s);
    return static_cast<double>(it.lines() - before);
  };
  it.submit(chain_job, {"numbers.count=3000"});
  it.until_checkpoint();
  EXPECT_NEAR(lines_a_second(), 100, 5);
  it.adapt({change::set("numbers", "rate", "400")});
  EXPECT_NEAR(lines_a_second(), 400, 20);
  it.kill("numbers/0", 300ms);
  it.cluster.run_for(3s);
  EXPECT_NEAR(lines_a_second(), 400, 20);
  EXPECT_TRUE(it.finish() == undisturbed(chain_job, {"numbers.count=3000", "numbers.rate=400"}));
}

change branch_of_odds(const std::string& path) {
  const std::string branch = R"(
odds: {where: "v % 2 = 1"}
odds_out: {type: file_sink, input: odds, shared: true, path: )" +
                             path + "}";
  return change::add_branch("work", parse_job(branch, "branch.yaml", "/shared").root);
}

TEST(a_branch, gets_every_record_from_one_step_until_it_is_removed) {
  rig it;
  it.submit(busy_job);
  it.until_checkpoint();
  it.adapt({branch_of_odds("odds.jsonl")});
  EXPECT_EQ(it.status().components.size(), 5U);
  it.kill("odds/0", 300ms);
  it.cluster.run_for(1s);
  it.adapt({change::remove_branch("odds")});
  EXPECT_EQ(it.status().components.size(), 3U);
  const std::string odds = it.output("odds.jsonl");
  EXPECT_TRUE(it.finish() == undisturbed(busy_job));
  EXPECT_TRUE(it.output("odds.jsonl") == odds);

  const std::int64_t first = std::stoll(odds.substr(odds.find("\"v\":") + 4));
  std::string expected;
  for (std::int64_t n = first; expected.size() < odds.size(); n += 2) expected += line_of(n, n);
  EXPECT_TRUE(odds == expected);
  EXPECT_GT(first, 1);
  EXPECT_EQ(first % records_a_step, 1);
  EXPECT_GT(std::ranges::count(odds, '\n'), 900);
}

TEST(a_branch, whose_sink_cannot_start_leaves_the_job_as_it_was) {
  rig it;
  it.submit(busy_job);
  it.adapt({branch_of_odds("odds.jsonl")});
  it.cluster.run_for(200ms);
  it.adapt({change::remove_branch("work")});
  const std::string earlier = it.output("odds.jsonl");

  const adaptation_entry entry = it.attempt({branch_of_odds("odds.jsonl"), change::split("work", 4)});
  EXPECT_EQ(entry.state, adaptation_entry::outcome::refused);
  EXPECT_THAT(entry.detail, testing::HasSubstr("already exists"));
  EXPECT_EQ(it.status().components.size(), 3U);
  EXPECT_EQ(it.nodes_of("work").size(), 3U);

  it.adapt({branch_of_odds("more.jsonl")});
  EXPECT_TRUE(it.finish() == undisturbed(busy_job));
  EXPECT_TRUE(it.output("odds.jsonl") == earlier);
  EXPECT_TRUE(it.output("more.jsonl").ends_with(line_of(busy_records - 1, busy_records - 1)));
}

const std::string asking_job = R"(
checkpoint_interval: 1s
components:
  numbers: {type: generate, count: 400, rate: 100, fields: {k: "n % 7", v: n}, node: n1}
  above: {type: filter, input: numbers, where: "v >= 0", node: n1}
  asks: {type: asker, input: above, of: above, node: n2}
  below: {type: chain, input: asks, node: n3}
  out: {type: file_sink, input: below, path: out.jsonl, shared: true, node: n1}
)";

TEST(a_control_event, is_queued_once_however_its_step_is_replayed) {
  const std::string expected = undisturbed(asking_job);
  // The event is in step 51: before it is made, on its way, and after the checkpoint that holds it.
  for (const std::ptrdiff_t lines : {45, 51, 60, 95, 102, 130}) {
    for (const char* victim : {"asks/0", "controller"}) {
      SCOPED_TRACE(std::string(victim) + " at line " + std::to_string(lines));
      rig it;
      it.submit(asking_job);
      it.cluster.time().run_until([&] { return it.lines() >= lines; }, it.cluster.time().now() + 60s);
      it.kill(victim, 300ms);
      EXPECT_EQ(it.finish(), expected);
      const auto history = it.status().history;
      ASSERT_EQ(history.size(), 1U);
      EXPECT_EQ(history[0].who + ", " + history[0].why, "component asks, it saw 50");
    }
  }
}

TEST(a_control_event, may_aim_upstream_or_at_its_sender_but_not_downstream) {
  for (const std::string target : {"above", "asks", "below"}) {
    rig it;
    it.submit(asking_job, {"asks.of=" + target});
    const adaptation_entry entry = it.until_outcome(1);
    EXPECT_EQ(it.nodes_of(target).size(), target == "below" ? 1U : 2U) << entry.detail;
    if (target == "below") {
      EXPECT_EQ(entry.state, adaptation_entry::outcome::refused);
      EXPECT_THAT(entry.detail, testing::HasSubstr("only itself and those upstream"));
    }
  }
}

}  // namespace
}  // namespace meander::test
