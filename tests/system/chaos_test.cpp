// `meander chaos` on real node processes.

#include <fstream>

#include "tests/system/program.hpp"

namespace meander {
namespace {

std::string scenario_path(const std::string& name) {
  return build_folder() + "/tests/system/scenarios/" + name + ".yaml";
}

ending run_chaos(const workspace& here, const words& arguments) {
  return here.meander(words{"chaos", "--data=scratch"} + arguments);
}

testing::AssertionResult reported(const ending& end, int status, const words& phrases) {
  testing::AssertionResult outcome = ended(end, status);
  return outcome ? mentions(end.output, phrases) : outcome << "\n" << end.output;
}

class kept_scenario : public testing::TestWithParam<std::string> {};

TEST_P(kept_scenario, passes) {
  const workspace here;
  const std::string file = scenario_path(GetParam());
  EXPECT_TRUE(reported(run_chaos(here, {"--scenario", file, sample_plugin()}), 0, {"PASSED"}));
}

INSTANTIATE_TEST_SUITE_P(chaos, kept_scenario,
                         testing::Values("controller-killed-in-recovery", "unsynced-writes-lost", "bit-flip",
                                         "disk-full", "killed-while-adapting", "first-node-lost",
                                         "old-folder", "cut-log", "old-store", "stranger",
                                         "failing-replica-disk"));

TEST(chaos_command, passes_a_seed_leaves_the_users_files_alone_and_writes_a_scenario_that_runs) {
  const workspace here;
  std::string rows = "key,number\n";
  for (int n = 0; n < 2000; ++n) rows += std::to_string(n % 7) + "," + std::to_string(n % 100) + "\n";
  here.write("in.csv", rows);
  here.write("out.csv", "mine");
  here.write("job.yaml", R"yaml(
job: mine
components:
  in:   {type: file_source, path: in.csv, node: far-away, requires: [gpu]}
  odd:  {type: map, input: in, fields: {x: "CAST(CASE WHEN number = 0 THEN 'no' ELSE '1' END AS INTEGER)"},
         on_error: {dead_letter: bad.jsonl}}
  sums: {type: aggregate, input: odd, key: key, compute: {total: "sum(number)"}, tasks: 2}
  out:  {type: file_sink, input: sums, path: out.csv, if_exists: replace}
)yaml");

  const ending first = run_chaos(here, {"job.yaml", "--seed=3", "--duration=1500ms", "--json"});
  ASSERT_TRUE(reported(first, 0,
                       {R"("passed":true)", R"("faults":[{"at_ms")", R"("component":"out","records":1981)",
                        R"("component":"odd.dead_letter","records":20)"}));
  EXPECT_EQ(here.read("out.csv"), "mine");
  EXPECT_FALSE(std::ifstream(here / "bad.jsonl"));

  const std::size_t start = first.output.find('/', first.output.find(R"("scenario":)"));
  const std::string scenario = first.output.substr(start, first.output.find('"', start) - start);
  EXPECT_TRUE(reported(run_chaos(here, {"--scenario", scenario}), 0, {"Longest output gap", "PASSED"}));
}

TEST(chaos_command, with_etcd_the_controllers_node_can_lose_its_disk) {
  const workspace here;
  here.write(
      "s.yaml",
      "store: etcd\nduration: 1500ms\nfaults: [{at: 700ms, kill: controller, wipe: true, for: 200ms}]");
  EXPECT_TRUE(reported(run_chaos(here, {scenario_path("jobs/sums"), "--scenario=s.yaml"}), 0,
                       {"with an empty disk", "PASSED"}));
}

TEST(chaos_command, an_etcd_can_go_back_to_a_snapshot) {
  const workspace here;
  EXPECT_TRUE(reported(run_chaos(here, {"--scenario", scenario_path("old-store"), "--store=etcd"}), 0,
                       {"restore store", "PASSED: 1 fault struck"}));
}

TEST(chaos_command, fails_when_acknowledged_events_are_lost) {
  const workspace here;
  // The job is on n1 alone. An event log has as few copies as it, so the one of n2 goes with that disk.
  here.write("s.yaml", R"(
nodes: 2
set: [replicas=1, numbers.node=n1, sums.node=n1, out.node=n1]
faults: [{at: 2s, kill: n2, wipe: true}]
)");
  const ending end = run_chaos(here, {scenario_path("jobs/sums"), "--scenario=s.yaml", "--timeout=10s"});
  EXPECT_TRUE(reported(end, 1,
                       {"3,200 lines; 0 lost", "FAILED: acknowledged events, read afterwards",
                        R"(: {"meander_chaos":2,"number":1})"}));
}

TEST(chaos_command, feeds_a_job_that_subscribes_and_checks_what_it_publishes) {
  const workspace here;
  std::string events;
  for (int n = 0; n < 300; ++n) events += R"({"n":)" + std::to_string(n) + "}\n";
  here.write("events.jsonl", events);
  here.write("job.yaml", R"(
job: relay
components:
  in:    {type: subscribe, where: "n % 3 = 0", count: 100, node: n2}
  twice: {type: map, input: in, fields: {twice: "n * 2"}, keep: [twice]}
  file:  {type: file_sink, input: twice, path: out.jsonl}
  out:   {type: publish, input: twice, node: n3}
)");
  here.write(
      "s.yaml",
      "events: events.jsonl\nduration: 1500ms\nfaults: [{at: 400ms, kill: n2}, {at: 800ms, kill: n3}]");
  EXPECT_TRUE(
      reported(run_chaos(here, {"job.yaml", "--scenario=s.yaml"}), 0,
               {"100 lines; 0 lost", "the job's events, read afterwards: 400 events; 0 lost", "PASSED"}));
  EXPECT_TRUE(ended(run_chaos(here, {"job.yaml", "--no-brokers"}), 2, {"needs brokers"}));
}

TEST(chaos_command, reports_adaptations_and_needs_no_faults_beside_them) {
  const workspace here;
  here.write("s.yaml", R"(
duration: 2s
adaptations:
  - {at: 0ms, split: sums, tasks: 3}
  - {at: 10ms, split: out, tasks: 2}
  - {at: 10m, merge: sums, tasks: 1}
)");
  EXPECT_TRUE(
      reported(run_chaos(here, {scenario_path("jobs/sums"), "--scenario=s.yaml"}), 0,
               {"split sums (tasks: 3) is adaptation", "with a pause of", "refused",
                "Did not commit: merge sums", "PASSED: 0 faults struck, 1 of 3 adaptations committed"}));
}

TEST(chaos_command, names_a_component_that_reads_the_system_clock) {
  const workspace here;
  here.write("job.yaml", R"(
job: clocked
components:
  numbers: {type: generate, count: 1000, fields: {n: n, key: n}, node: n1}
  stamps:  {type: read_system_clock, input: numbers, node: n2}
  after:   {type: filter, input: stamps, where: "n >= 0", node: n3}
  out:     {type: discard, input: after, node: n3}
)");
  // The job finishes after the first. After the second it may notice that a replay differs, and fail.
  for (const std::string strike : {"pause: n2", "kill: n2"}) {
    here.write("s.yaml", "duration: 1s\nfaults: [{at: 500ms, for: 100ms, " + strike + "}]");
    EXPECT_TRUE(reported(run_chaos(here, {"job.yaml", "--scenario=s.yaml", sample_plugin()}), 1,
                         {"FAILED: component 'stamps' (read_system_clock) is not repeatable"}));
  }
}

TEST(chaos_command, passes_that_component_once_it_is_declared_not_repeatable) {
  const workspace here;
  here.write("job.yaml", R"(
job: clocked
components:
  numbers: {type: generate, count: 1000, fields: {n: n, key: n}, node: n1}
  stamps:  {type: read_system_clock, input: numbers, repeatable: false, node: n2}
  out:     {type: file_sink, input: stamps, path: out.csv, node: n3}
)");
  here.write("s.yaml", "duration: 1s\nfaults: [{at: 300ms, kill: n2, for: 100ms}, {at: 700ms, kill: out/0}]");
  EXPECT_TRUE(reported(run_chaos(here, {"job.yaml", "--scenario=s.yaml", sample_plugin()}), 0,
                       {"1,001 lines; 0 lost, 0 repeated", "PASSED"}));
}

TEST(chaos_command, fails_when_no_fault_struck) {
  const workspace here;
  here.write("s.yaml", R"(
duration: 300ms
faults:
  - {at: 0ms, crash-at: n2, point: controller.elected}
  - {at: 10m, kill: n2}
)");
  EXPECT_TRUE(reported(run_chaos(here, {scenario_path("jobs/sums"), "--scenario=s.yaml", "--json"}), 1,
                       {R"("passed":false)", R"("faults":[])", "no fault struck"}));
}

TEST(chaos_command, refuses_endless_jobs_and_wrong_scenarios) {
  const workspace here;
  const std::pair<std::string, std::string> sources[] = {
      {"{type: generate}", "--set in.count="},
      {"{type: file_source, path: '-', format: lines}", "standard input"},
      {"{type: file_source, path: log.jsonl, follow: true}", "remove `follow`"},
      {"{type: subscribe, count: 5}", "--events FILE"},
      {"{type: live_counter}", "make in finite"}};
  for (const auto& [source, advice] : sources) {
    here.write("job.yaml", "job: j\ncomponents:\n  in: " + source + "\n  out: {type: discard, input: in}");
    EXPECT_TRUE(ended(run_chaos(here, {"job.yaml", "--timeout=3s", sample_plugin()}), 2, {advice}));
  }
  const std::pair<std::string, std::string> faults[] = {
      {"kill: n4", "n1, n2"}, {"kill: out/1", "in/0, out/0"}, {"kill: n1, wipe: true", "store: etcd"}};
  for (const auto& [strike, advice] : faults) {
    here.write("s.yaml", "nodes: 2\nfaults: [{at: 1s, " + strike + "}]");
    EXPECT_TRUE(ended(run_chaos(here, {"job.yaml", "--scenario=s.yaml", sample_plugin()}), 2, {advice}));
  }
}

}  // namespace
}  // namespace meander
