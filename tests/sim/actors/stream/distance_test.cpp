// Slow links and disks cost latency. They change neither a job's rate nor its output.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

fault far_away(const std::string& node, duration one_way = 100ms) {
  return {.what = fault::kind::delay, .node = node, .added_delay = one_way};
}

fault slow_to_sync(const std::string& node) {
  return {.what = fault::kind::disk, .node = node, .added_delay = 50ms, .disk = disk_fault::slow};
}

/// The last of the components must be named `last`.
std::string job_of_paced(const std::string& components) {
  return R"(
components:
  a: {type: generate, rate: 200, fields: {k: n, v: n, t: "n * 10"}, time: t, node: n1})" +
         components + R"(
  out: {type: file_sink, input: last, path: out.jsonl, shared: true, node: n1}
)";
}

const std::string then_work = R"(
  last: {type: filter, input: a, where: "v >= 0", node: n2})";
const std::string then_logged = R"(
  last: {type: wobbly, repeatable: false, input: a, node: n2})";
const std::string then_far_workers = R"(
  b: {type: filter, input: a, where: "v >= 0", node: n1, operations: {farm: {tasks: 2, node: n2}}})";
const std::string then_far_team = R"(
  last: {type: stir, input: a, on_error: skip, operation: second, node: n1, operations: {second: {tasks: 2, node: n2}}})";
const std::string then_second_source = R"(
  b: {type: generate, rate: 100, fields: {k: "n * 2", v: n, t: "n * 20"}, time: t, node: n2})";
const std::string then_merge = R"(
  last: {type: filter, input: [a, b], where: "v >= 0", node: n1})";
const std::string then_join = R"(
  last: {type: join, input: [a, b], key: k, within: 50ms, node: n1})";
const std::string then_detour = R"(
  far: {type: filter, input: a, where: "v >= 0", node: n2}
  b: {type: filter, input: far, where: "v >= 0", node: n1})";
const std::string then_live_source = R"(
  b: {type: live_a, rate: 200, node: n2})";
const std::string only_live_source = R"(
components:
  a: {type: live_a, rate: 200, node: n1}
  out: {type: file_sink, input: a, path: out.jsonl, shared: true, node: n2}
)";

struct distant_job {
  std::string name;
  std::string yaml;
  fault blow;
  std::vector<std::string> overrides;

  friend std::ostream& operator<<(std::ostream& out, const distant_job& job) { return out << job.name; }
};

double lines_a_second(const distant_job& job, bool is_struck) {
  rig it;
  it.outside.senders["a"].count = 1'000'000;
  it.submit(job.yaml, job.overrides);
  it.until("output", [&](const job_status&) { return it.lines() > 0; });
  if (is_struck) {
    it.strike(job.blow);
    it.cluster.run_for(10s);
  }
  const auto before = it.lines();
  it.cluster.run_for(4s);
  return static_cast<double>(it.lines() - before) / 4;
}

class at_a_distance : public testing::TestWithParam<distant_job> {};

TEST_P(at_a_distance, a_job_keeps_its_rate) {
  const double near = lines_a_second(GetParam(), false);
  ASSERT_GT(near, 90);
  EXPECT_NEAR(lines_a_second(GetParam(), true), near, near / 10);
}

INSTANTIATE_TEST_SUITE_P(
    of, at_a_distance,
    testing::Values(
        distant_job{"consumer", job_of_paced(then_work), far_away("n2"), {"replicas=1"}},
        distant_job{"replica", job_of_paced(then_work), far_away("n1"), {"last.node=n1"}},
        distant_job{"both", job_of_paced(then_work), far_away("n1", 250ms)},
        distant_job{"own_disk", job_of_paced(then_work), slow_to_sync("n1")},
        distant_job{"disk_of_a_replica", job_of_paced(then_work), slow_to_sync("n3"), {"replicas=3"}},
        distant_job{"second_source", job_of_paced(then_second_source + then_merge), far_away("n2")},
        distant_job{"disk_of_a_second_source",
                    job_of_paced(then_second_source + then_merge),
                    slow_to_sync("n2"),
                    {"replicas=1"}},
        distant_job{"side_of_a_join", job_of_paced(then_second_source + then_join), far_away("n2")},
        distant_job{"detour", job_of_paced(then_detour + then_merge), far_away("n2"), {"replicas=1"}},
        distant_job{
            "disk_of_a_function_that_logs", job_of_paced(then_logged), slow_to_sync("n2"), {"replicas=1"}},
        distant_job{
            "workers", job_of_paced(then_far_workers + then_merge), far_away("n2", 250ms), {"replicas=1"}},
        distant_job{
            "team_of_workers", job_of_paced(then_far_team), far_away("n2"), {"replicas=1", "a.rate=120"}},
        distant_job{"live_follower", job_of_paced(then_live_source + then_merge), far_away("n2")},
        distant_job{"consumer_of_live_input", only_live_source, far_away("n2"), {"replicas=1"}},
        distant_job{"replica_of_full_live_steps", only_live_source, far_away("n1"), {"step_records=4"}}),
    testing::PrintToStringParamName());

TEST(a_slow_link, changes_no_byte_of_a_merge_or_a_join) {
  // The sources' times pass at different speeds, so alignment holds back now one and now the other.
  const std::vector<std::string> finite{"a.count=900",      "b.count=500",
                                        "b.rate=200",       "a.fields.k=n % 3",
                                        "b.fields.k=n % 3", "b.fields.t=n * 15 + n / 100 * 300"};
  for (const std::string& last : {then_merge, then_join}) {
    const std::string job = job_of_paced(then_second_source + last);
    const std::string expected = undisturbed(job, finite);
    for (const std::string victim : {"", "n1", "n2"}) {
      rig it;
      it.submit(job, finite);
      it.strike(far_away("n2"));
      it.until("output", [&](const job_status&) { return it.lines() > 400; });
      if (!victim.empty()) it.kill(victim, 50ms);
      EXPECT_TRUE(it.finish() == expected) << last << ", with a kill of '" << victim << "'";
    }
  }
}

TEST(a_thin_link, gathers_no_long_queue) {
  rig it;
  it.submit(job_of_paced(then_work), {"a.fields.pad=lpad(n, 1000, 'x')", "out.node=n2"});
  fault thin = far_away("n2");
  thin.bytes_per_second = 50'000;
  it.strike(thin);
  it.cluster.run_for(20s);
  const auto sent = static_cast<std::ptrdiff_t>(it.status().components.at(0).total().out);
  EXPECT_GT(it.lines(), 500);
  EXPECT_LT(sent - it.lines(), 50) << "more than a second of the link's time";
}

}  // namespace
}  // namespace meander::test
