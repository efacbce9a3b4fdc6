// Where no source can scan for the times that a component assigns, its records wait on disk.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sstream>

#include <meander/meander.hpp>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

/// Lasts three seconds. The sink gets each record as its window does, and each window's result.
std::string spooling_job(const std::string& before_time) {
  return R"x(
checkpoint_interval: 100ms
step_records: 2
components:
  in: {type: generate, count: 600, rate: 200, fields: {k: "n % 3", v: "n * 10"}, node: n1})x" +
         before_time + R"x(
  timed: {type: map, input: before, keep: [v], time: v, time_format: "%Q", node: n2}
  counts: {type: aggregate, input: timed, window: {size: 100ms}, compute: {n: "count(*)"}, node: n1}
  out: {type: file_sink, input: [timed, counts], path: out.jsonl, shared: true, node: n1}
)x";
}

const std::string after_unrepeatable = spooling_job(R"(
  before: {type: unforeseeable, input: in})");
const std::string after_state = spooling_job(R"x(
  before: {type: aggregate, input: in, key: k, compute: {v: "last(v)"}})x");

void add_unforeseeable(registry& types) {
  types.function("unforeseeable", [](const key_and_value& in) { return in; });
}

const std::vector<std::string> unrepeatable{"before.repeatable=false"};

struct spool_rig : rig {
  explicit spool_rig(const simulation_settings& settings = {}) : rig(settings, add_unforeseeable) {}

  record_counts counts_of(const job_status& job, const std::string& name) const {
    return std::ranges::find(job.components, name, &component_status::name)->total();
  }
  void until_read(std::uint64_t records) {
    until("records", [&](const job_status& job) { return counts_of(job, "timed").out >= records; });
  }
};

/// The most records that were ever in open windows, of ten records each.
std::ptrdiff_t most_open(const std::string& output) {
  std::istringstream lines(output);
  std::ptrdiff_t open = 0;
  std::ptrdiff_t most = 0;
  for (std::string line; std::getline(lines, line);) {
    const auto count = line.find("\"n\":");
    open += count == std::string::npos ? 1 : -std::stoi(line.substr(count + 4));
    most = std::max(most, open);
  }
  EXPECT_EQ(open, 0);
  return most;
}

TEST(a_spool, keeps_few_windows_open_over_sorted_input) {
  spool_rig it;
  it.submit(after_unrepeatable, unrepeatable);
  EXPECT_LE(most_open(it.finish()), 32);
  EXPECT_EQ(it.counts_of(it.status(), "counts").in, 600U);
  EXPECT_EQ(it.counts_of(it.status(), "counts").late, 0U);
}

TEST(a_spool, takes_over_from_a_scan_that_an_edit_has_made_impossible) {
  spool_rig it;
  it.submit(after_state);
  it.until_read(100);
  it.stop();
  it.submit(after_state, {"before.on_error=skip"}, submit_mode::resume);
  EXPECT_LE(most_open(it.finish()), 42);
  EXPECT_EQ(it.counts_of(it.status(), "counts").in, 600U);
}

TEST(a_spool, is_not_needed_after_a_mere_stop) {
  spool_rig it;
  it.submit(after_state);
  it.until_read(100);
  it.stop();
  it.submit(after_state, {}, submit_mode::resume);
  const job_status seen = it.until("output", [&](const job_status&) { return it.lines() > 300; });
  EXPECT_LT(it.counts_of(seen, "in").out, 400U);
  EXPECT_EQ(it.finish(), undisturbed(after_state));
}

TEST(a_spool, gives_the_same_bytes_through_a_migration_a_stop_and_a_lost_disk) {
  spool_rig plain;
  plain.submit(after_unrepeatable, unrepeatable);
  const std::string expected = plain.finish();

  spool_rig it({.bounds = {.spool_bytes = 2000, .fragment_bytes = 300}});
  it.submit(after_unrepeatable, unrepeatable);
  it.until_read(100);
  it.adapt({change::migrate("timed", "n3")});
  it.stop();
  it.submit(after_unrepeatable, unrepeatable, submit_mode::resume);
  it.until_read(400);
  it.wipe("n2");
  EXPECT_EQ(it.finish(), expected);
}

TEST(a_spool, refuses_an_edit_that_its_records_would_not_fit) {
  using testing::HasSubstr;
  spool_rig it;
  it.submit(after_unrepeatable, unrepeatable);
  it.until_read(100);
  EXPECT_THAT(it.attempt({change::set("in", "count", "700")}).detail, HasSubstr("records wait in it"));
  it.stop();
  for (const char* edit : {"timed.keep=[k, v]", "in.fields={k: '0', v: n}", "timed.input=[before, in]"}) {
    it.submit(after_unrepeatable, {unrepeatable[0], edit}, submit_mode::resume);
    EXPECT_THAT(it.until_end().reason, HasSubstr("records wait in it")) << edit;
  }
  it.submit(after_unrepeatable, {unrepeatable[0], "in.rate=1000"}, submit_mode::resume);
  it.finish();
  EXPECT_EQ(it.counts_of(it.status(), "counts").in, 600U);
}

}  // namespace
}  // namespace meander::test
