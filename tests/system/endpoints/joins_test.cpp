// `lookup` and `join` in real processes.

#include "tests/system/endpoints/examples.hpp"

namespace meander {
namespace {

TEST(joins, the_documented_examples_run) {
  const workspace here;
  here.write("rain.csv", "site,at,mm\na,2018-06-01T10:00:00Z,12\nb,2018-06-01T10:00:00Z,3\n");
  here.write("flow.csv", "site,at,cfs\na,2018-06-01T10:30:00Z,480\nb,2018-06-01T11:00:01Z,7\n");
  ASSERT_TRUE(
      ended(here.meander({"run", here.write("storms.yaml", documented("joins.md", "job: storms"))}), 0));
  EXPECT_EQ(here.read("storms.csv"), documented("joins.md", "site,at,mm"));

  write_gauges(here, 2);
  here.write("sites.csv", "id,n,name\ns0,7,Dead Run\n");
  ASSERT_TRUE(
      ended(here.meander({"run", here.write("named.yaml", documented("joins.md", "job: named"))}), 0));
  EXPECT_EQ(here.read("named.jsonl"), R"({"site":"s0","n":0,"names_n":7,"name":"Dead Run"}
{"site":"s1","n":1,"names_n":null,"name":null}
)");
}

/// By the count of records alone, `sparse` would run ahead ten times as fast.
const std::string uneven_job = R"(
job: uneven
step_records: 50
checkpoint_interval: 50ms
components:
  dense:  {type: generate, count: 6000, rate: 10000, fields: {b: "n % 11", at: n}, time: at}
  sparse: {type: generate, count: 600, rate: 10000, fields: {a: "n % 13", at: "n * 10"}, time: at}
  paired: {type: join, input: [sparse, dense], key: {sparse: a, dense: b}, within: 20ms, kind: left}
  out:    {type: file_sink, input: paired, path: out.jsonl}
  both:   {type: file_sink, input: [sparse, dense], path: both.jsonl}
)";

TEST(joins, no_source_runs_ahead_and_the_bytes_depend_on_neither_tasks_nor_kill_9) {
  const workspace here;
  const words run{"run", here.write("job.yaml", uneven_job), "--set=paired.tasks=3"};
  for (const std::uint64_t lines : {400, 1200}) here.await_lines("out.jsonl", lines, *here.start(run));
  ASSERT_TRUE(ended(here.meander(run), 0));
  EXPECT_TRUE(same_bytes(here.read("out.jsonl"), undisturbed_output(uneven_job)));

  std::map<char, std::int64_t> reached;
  std::int64_t longest_lead = 0;
  std::istringstream lines(here.read("both.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    reached[line.at(2)] = std::stoll(line.substr(line.rfind(':') + 1));
    longest_lead = std::max(longest_lead, std::abs(reached['a'] - reached['b']));
  }
  EXPECT_EQ(reached['b'], 5999);
  EXPECT_LE(longest_lead, 50 * 10 + 50);
}

TEST(joins, a_silent_live_input_holds_the_other_at_the_bound_until_it_is_idle) {
  process_cluster cluster({.nodes = {"a"}});
  cluster.submit("held", fmt::format(R"(
job: held
checkpoint_interval: 20ms
components:
  silent: {{type: http_source, listen: "{}:{}", time: at}}
  fast:   {{type: generate, count: 100000, fields: {{k: "null", at: n}}, time: at}}
  paired: {{type: join, input: [silent, fast], key: k, within: 1ms}}
  out:    {{type: discard, input: paired}}
)",
                                     own_loopback_address(), process_cluster::unused_port()));
  const auto made = [](const job_status& job) { return component_of(job, "fast").total().out; };
  cluster.await_job("held", "the bound", [&](const job_status& job) { return made(job) >= 65'536; });
  // An adaptation takes several steps, in which a source that was not held would go on.
  ASSERT_TRUE(ended(cluster.client({"split", "held/paired", "--tasks=2"}), 0));
  EXPECT_LE(made(cluster.job("held")), 65'536U + 8192);
  ASSERT_TRUE(ended(cluster.client({"set", "held/silent", "idle_after=50ms"}), 0));
  cluster.await_job("held", "the rest", [&](const job_status& job) { return made(job) == 100'000; });
}

TEST(lookups, a_reloaded_table_survives_kill_9_and_the_loss_of_its_file) {
  process_cluster cluster({.nodes = {"a"}});
  const auto write_table = [&](const std::string& edition) {
    cluster.write("table.csv", fmt::format("k,edition\n0,{0}\n1,{0}\n2,{0}\n3,{0}\n", edition));
  };
  write_table("first");
  cluster.submit("named", R"(
job: named
checkpoint_interval: 1h
components:
  in:    {type: generate, rate: 500, fields: {k: "n % 4", n: n}}
  names: {type: lookup, input: in, table: table.csv, key: k, tasks: 2, shared: true}
  out:   {type: file_sink, input: names, path: out.jsonl}
)");
  const auto go_on = [&] {
    cluster.await_lines("out.jsonl", cluster.lines("out.jsonl") + 50, cluster.process("a"));
  };
  go_on();
  write_table("second");
  cluster.start_node("a");
  go_on();
  EXPECT_EQ(cluster.read("out.jsonl").find("second"), std::string::npos);
  EXPECT_TRUE(
      ended(cluster.client({"set", "named/names", "table=none.csv"}), 1, {"none.csv does not exist"}));
  ASSERT_TRUE(ended(cluster.client({"set", "named/names", "version=2"}), 0));
  cluster.remove("table.csv");
  go_on();
  cluster.start_node("a");
  go_on();
  ASSERT_TRUE(ended(cluster.client({"split", "named/names", "--tasks=3"}), 0));
  go_on();
  ASSERT_TRUE(ended(cluster.client({"stop", "named"}), 0));

  const std::string output = cluster.read("out.jsonl");
  const std::uint64_t firsts = count_lines(output.substr(0, output.find("second")));
  std::string expected;
  for (std::uint64_t n = 0; n < count_lines(output); ++n) {
    expected +=
        fmt::format("{{\"k\":{},\"n\":{},\"edition\":\"{}\"}}\n", n % 4, n, n < firsts ? "first" : "second");
  }
  EXPECT_LT(firsts + 100, count_lines(output));
  EXPECT_TRUE(same_bytes(output, expected));
}

}  // namespace
}  // namespace meander
