// `meander run` on good and bad records.

#include <fmt/core.h>

#include <set>

#include "tests/system/program.hpp"

namespace meander {
namespace {

std::multiset<std::string> rows_of(const std::string& text) {
  std::multiset<std::string> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) rows.insert(line.substr(0, line.find('\r')));
  return rows;
}

record_counts counts_in(const ending& run, std::string_view component) {
  return component_of(parse_status(run.output).jobs.at(0), component).total();
}

TEST(run, gives_the_expected_rivers_whatever_the_number_of_tasks) {
  const char* data = std::getenv("MEANDER_TEST_DATA");
  if (data == nullptr || *data == '\0') GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
  const workspace here;
  const std::string river = std::string(data) + "/river/";
  here.write("rivers.yaml", R"yaml(
job: rivers
checkpoint_interval: 1s
components:
  gauges: {type: file_source, path: gauges.csv, time: date}
  high:   {type: filter, input: gauges, where: "discharge_cfs > 1000"}
  weekly:
    type: aggregate
    input: high
    key: site
    window: {size: 7d}
    compute: {days: "count(*)", peak: "max(discharge_cfs)"}
    tasks: 2
  out:    {type: file_sink, input: weekly, path: weekly.jsonl}
)yaml");
  for (const std::string tasks : {"1", "2", "7"}) {
    ASSERT_TRUE(ended(here.meander({"run", "rivers.yaml", "--data=" + tasks, "--set=weekly.tasks=" + tasks,
                                    "--set=gauges.path=" + river + "virginia_daily_2017.csv",
                                    "--set=out.path=" + tasks + ".csv"}),
                      0));
    EXPECT_TRUE(same_bytes(here.read(tasks + ".csv"), here.read("1.csv"))) << tasks << " tasks";
  }
  EXPECT_EQ(here.lines("1.csv"), 1 + 1594U);
  EXPECT_EQ(rows_of(here.read("1.csv")), rows_of(here.must({"cat", river + "virginia_weekly_expected.csv"})));
}

TEST(run, joins_several_sources_and_feeds_several_consumers) {
  const workspace here;
  std::string file = "key,v\n";
  for (int n = 0; n < 30'000; ++n) file += fmt::format("{},1\n", n % 3);
  here.write("ones.csv", file);
  here.write("job.yaml", R"yaml(
job: fan
components:
  ones:    {type: file_source, path: ones.csv}
  tens:    {type: generate, count: 50000, fields: {key: "n % 2", v: "10"}}
  doubled: {type: map, input: tens, fields: {v: "2 * v"}, tasks: 3}
  totals:  {type: aggregate, input: [ones, tens, doubled], key: key, window: all, compute: {v: "sum(v)"}}
  running: {type: aggregate, input: [doubled, ones], key: key, compute: {v: "sum(v)"}}
  few:     {type: file_sink, input: totals, path: totals.csv}
  many:    {type: file_sink, input: [running, totals], path: all.csv}
  nowhere: {type: discard, input: doubled}
)yaml");
  ASSERT_TRUE(ended(here.meander({"run", "job.yaml"}), 0));
  EXPECT_EQ(here.read("totals.csv"), "key,v\n0,760000\n1,760000\n2,10000\n");
  EXPECT_EQ(here.lines("all.csv"), 1 + 80'000 + 3U);

  const std::string all = here.read("all.csv");
  const ending wider =
      here.meander({"run", "job.yaml", "--fresh", "--json", "--set=totals.tasks=5", "--set=running.tasks=4"});
  ASSERT_TRUE(ended(wider, 0));
  EXPECT_TRUE(same_bytes(here.read("all.csv"), all));
  EXPECT_EQ(counts_in(wider, "nowhere").in, 50'000U);
}

TEST(run, pipes_standard_input_through_a_plug_in_to_standard_output) {
  const workspace here;
  here.write("in.csv", "site,cfs\nx,1.5\ny,4\nx,1\nx,2\ny,3\n");
  here.write("job.yaml", R"(
job: peaks
components:
  in:    {type: file_source, path: "-"}
  peaks: {type: new_peaks, input: in, tasks: 2}
  out:   {type: file_sink, input: peaks, path: "-", format: csv}
)");
  EXPECT_TRUE(ended(here.meander({"run", "job.yaml"}), 2, {"job.yaml:5", "new_peaks"}));
  const ending piped =
      here.meander({"run", "job.yaml", sample_plugin()}, {"sh", "-c", R"(cat in.csv | "$@")", "sh"});
  EXPECT_TRUE(ended(piped, 0));
  EXPECT_EQ(piped.output, "site,cfs\nx,1.5\ny,4.0\nx,2.0\n");
}

TEST(run, refuses_a_wrong_job_file_before_it_writes_anything) {
  const workspace here;
  here.write("job.yaml", R"(job: wrong
components:
  numbers: {type: generate, count: 1, fields: {n: n}}
  some:    {type: filter, input: numbers, wher: "n > 0"}
  out:     {type: file_sink, input: some, path: out.jsonl}
)");
  for (const char* verb : {"check", "run"}) {
    EXPECT_TRUE(ended(here.meander({verb, "job.yaml"}), 2, {"job.yaml:4", "'wher'", "'where'"}));
  }
  EXPECT_EQ(here.must({"ls", "-A"}), "job.yaml\n");
}

TEST(run, counts_late_records_and_can_keep_them) {
  const workspace here;
  here.write("in.csv", "at,v\n1000,1\n2500,2\n1200,4\n9000,8\n2600,16\n9100,32\n");
  here.write("job.yaml", R"yaml(
job: late
components:
  in:   {type: file_source, path: "-", format: csv, time: at, max_delay: 1s}
  sums: {type: aggregate, input: in, window: {size: 1s}, compute: {v: "sum(v)"}}
  only: {type: map, input: sums, keep: [v]}
  out:  {type: file_sink, input: only, path: out.csv}
)yaml");
  for (const words& flags : {words{}, words{"--fresh", "--set=in.on_late={dead_letter: late.jsonl}"}}) {
    const ending run =
        here.meander(words{"run", "job.yaml", "--json"} + flags, {"sh", "-c", R"(cat in.csv | "$@")", "sh"});
    ASSERT_TRUE(ended(run, 0, {"sums: 1 late record", "standard input line 6"}));
    EXPECT_EQ(counts_in(run, "sums").late, 1U);
    EXPECT_EQ(here.read("out.csv"), "v\n5\n2\n40\n");
  }
  EXPECT_EQ(here.lines("late.jsonl"), 1U);
  EXPECT_TRUE(mentions(here.read("late.jsonl"), {"standard input line 6", "2600"}));

  // The same records in a file are finite input.
  const ending finite = here.meander({"run", "job.yaml", "--json", "--fresh", "--set=in.path=in.csv"});
  ASSERT_TRUE(ended(finite, 0));
  EXPECT_EQ(counts_in(finite, "sums").late, 0U);
  EXPECT_EQ(here.read("out.csv"), "v\n5\n18\n40\n");
}

struct bad_record_case {
  std::string name;
  std::string line;  ///< Stands where record 700 belongs.
  std::string component;
  std::string cause;
  words flags;

  friend std::ostream& operator<<(std::ostream& out, const bad_record_case& bad) { return out << bad.name; }
};

class bad_record : public testing::TestWithParam<bad_record_case> {
 protected:
  bad_record() {
    here.write("in.csv", numbers_with(bad.line));
    here.write("job.yaml", R"(
job: picky
checkpoint_interval: 10ms
components:
  in:    {type: file_source, path: in.csv, rate: 5000}
  code:  {type: throw_on, input: in, at: -1, tasks: 2}
  out:   {type: file_sink, input: code, path: out.csv}
)");
  }

  static std::string numbers_with(const std::string& line_702) {
    std::string text = "n,key\n";
    for (int n = 0; n < 1000; ++n) text += n == 700 ? line_702 : fmt::format("{},{}\n", n, n % 7);
    return text;
  }

  ending run(const words& flags = {}) const {
    return here.meander(words{"run", "job.yaml", "--json", sample_plugin()} + bad.flags + flags);
  }

  const bad_record_case& bad = GetParam();
  const workspace here;
};

TEST_P(bad_record, fails_the_job_without_a_restart_until_the_line_is_mended) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const ending failed = run();
    ASSERT_TRUE(ended(failed, 1, {"'" + bad.component + "'", "in.csv line 702", bad.cause}));
    const job_status job = parse_status(failed.output).jobs.at(0);
    EXPECT_EQ(job.state, job_state::failed);
    for (const task_status& task : component_of(job, bad.component).tasks) EXPECT_LE(task.restarts, attempt);
    EXPECT_TRUE(numbers_with("").starts_with(here.read("out.csv")));
    EXPECT_LE(here.lines("out.csv"), 701U);
  }

  here.write("in.csv", numbers_with("70000,0\n"));
  EXPECT_TRUE(ended(run(), 1, {"'in'", "has changed", "--resume"}));
  ASSERT_TRUE(ended(run({"--resume"}), 0));
  EXPECT_TRUE(same_bytes(here.read("out.csv"), here.read("in.csv")));
}

TEST_P(bad_record, is_skipped_and_counted) {
  const ending skipped = run({"--set=" + bad.component + ".on_error=skip"});
  ASSERT_TRUE(ended(skipped, 0, {bad.component + ": 1 rejected record", "in.csv line 702", bad.cause}));
  EXPECT_EQ(counts_in(skipped, bad.component).rejected, 1U);
  EXPECT_TRUE(same_bytes(here.read("out.csv"), numbers_with("")));
}

TEST_P(bad_record, becomes_a_dead_letter) {
  ASSERT_TRUE(ended(run({"--set=" + bad.component + ".on_error={dead_letter: dead.jsonl}"}), 0));
  EXPECT_TRUE(same_bytes(here.read("out.csv"), numbers_with("")));
  EXPECT_EQ(here.lines("dead.jsonl"), 1U);
  EXPECT_TRUE(mentions(here.read("dead.jsonl"),
                       {R"("component":")" + bad.component, "in.csv line 702", bad.cause, "4242"}));
}

INSTANTIATE_TEST_SUITE_P(
    from, bad_record,
    testing::Values(
        bad_record_case{"a_wrong_cell", "oops,4242\n", "in", "oops"},
        bad_record_case{"an_exception", "-1,4242\n", "code", "refusing record -1"},
        bad_record_case{
            "a_thrown_integer", "-1,4242\n", "code", "exception", {"--set=code.exception=other"}}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace meander
