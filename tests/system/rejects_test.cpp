// `meander rejects`, and watermarks in status and metrics.

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

const std::string followed_windows = R"yaml(
job: late
on_error: skip
checkpoint_interval: 1h
components:
  in: {type: file_source, path: in.jsonl, follow: true, shared: true, time: t}
  sums: {type: aggregate, input: in, window: {size: 1m}, compute: {n: "count(*)"}}
  out: {type: file_sink, input: sums, path: out.jsonl, shared: true}
)yaml";

const std::string one_of_each = R"({"t":"2024-01-01T00:00:00Z"}
{"t":"2999-01-01T00:00:00Z"}
{"t":"2024-01-01T00:05:00Z"}
{"t":"2024-01-01T00:00:30Z"}
not JSON
{"t":"2024-01-01T00:06:00Z"}
)";

void expect_one_of_each(const ending& printed) {
  ASSERT_TRUE(ended(printed, 0));
  EXPECT_EQ(count_lines(printed.output), 2U);
  EXPECT_TRUE(
      mentions(printed.output, {R"("record":{"t":"2024-01-01T00:00:30Z"}})", R"("record":"not JSON"})"}));
}

TEST(rejects, of_a_cluster_are_shown_and_survive_a_lost_node) {
  process_cluster cluster;
  cluster.write("in.jsonl", one_of_each);
  cluster.submit("late", followed_windows, {"--set=sums.node=c"});
  cluster.await_job("late", "the last record", [](const job_status& job) {
    return component_of(job, "sums").time.watermark == 1'704'067'560'000;
  });
  expect_one_of_each(cluster.client({"rejects", "late"}));
  EXPECT_TRUE(mentions(cluster.client({"status", "late"}).output,
                       {"sums: watermark 2024-01-01T00:06:00Z", "2999-01-01T00:00:00Z is beyond `max_ahead`",
                        "Kept with the job: 2 records"}));
  const auto metrics = call_node(cluster.endpoint("a"), {.path = "/metrics"}).body;
  ASSERT_TRUE(metrics);
  EXPECT_TRUE(
      mentions(*metrics, {R"(watermark_timestamp_seconds{meander_job="late",component="in"} 1704067560)"}));

  cluster.await_status("three copies of the store",
                       [](const cluster_status& seen) { return seen.single_points_of_failure.empty(); });
  cluster.destroy("c");
  cluster.await_node("c", false);
  expect_one_of_each(cluster.client({"rejects", "late"}));
  EXPECT_TRUE(ended(cluster.client({"rejects", "lat"}), 1, {"did you mean 'late'?"}));
}

TEST(rejects, of_a_run_are_read_from_its_folder) {
  for (const words& layout : {words{}, words{"--nodes=2"}}) {
    const workspace here;
    here.write("in.jsonl", one_of_each);
    here.write("late.yaml", followed_windows);
    const auto run = here.start(words{"run", "late.yaml"} + layout);
    here.await_lines("out.jsonl", 2, *run);
    EXPECT_TRUE(ended(here.meander({"rejects", "late"}), 1, {"--http", "Ctrl-C"}));
    run->signal(SIGINT);
    ASSERT_TRUE(ended(end_of(*run), 0, {"1 late record", "see `meander rejects late`"}));
    const ending printed = here.meander({"rejects", "late", "--data=.meander/late"});
    expect_one_of_each(printed);
    EXPECT_EQ(printed.errors.find("last checkpoint"), std::string::npos);
    EXPECT_EQ(here.lines("out.jsonl"), 2U);
  }
}

TEST(rejects, of_a_failed_job_are_said_to_be_those_of_its_last_checkpoint) {
  const workspace here;
  here.write("in.jsonl", one_of_each);
  here.write("late.yaml", followed_windows);
  ASSERT_TRUE(ended(here.meander({"run", "late.yaml", "--set=on_error=fail"}), 1));
  EXPECT_TRUE(ended(here.meander({"rejects", "late"}), 0, {"has failed", "last checkpoint"}));
}

}  // namespace
}  // namespace meander
