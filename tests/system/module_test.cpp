// Parallel modules on real node processes.

#include <fmt/core.h>

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

std::string series_plugin() {
  return "--plugin=" + build_folder() + "/tests/plugins/libseries.so";
}

/// `orders` are the source's options.
std::string series_job(const std::string& orders, const std::string& module) {
  return fmt::format(R"(
job: series
plugins: [series]
step_records: 1
components:
  orders: {{type: generate, {}, node: a}}
  ones:   {{type: ones, input: orders, node: a}}
  totals: {{type: running_totals, input: ones, {}}}
  last:   {{type: last_total, input: totals, node: a}}
  out:    {{type: file_sink, input: last, path: out.jsonl, node: a}}
)",
                     orders, module);
}

std::string last_totals(std::uint64_t count, std::int64_t size) {
  std::string lines;
  for (std::uint64_t id = 1; id <= count; ++id) lines += fmt::format("{{\"id\":{},\"last\":{}}}\n", id, size);
  return lines;
}

TEST(a_switch, goes_back_and_forth_under_each_protocol_and_past_the_death_of_the_old_nodes) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {series_plugin()}});
  cluster.start_node("c", node_options{.flags = {"--label=wide=yes"}});
  cluster.submit("series",
                 series_job(R"(rate: 100, fields: {id: "n + 1", size: "100", micros: "2000"})",
                            "tasks: 2, node: b, operations: {parts: {tasks: 3, node: c, requires: wide}}"));
  const auto switch_to = [&](const words& how) {
    const std::uint64_t before = cluster.lines("out.jsonl");
    await("output", [&] { return cluster.lines("out.jsonl") > before; });
    return cluster.client(words{"switch", "series/totals"} + how);
  };
  EXPECT_TRUE(ended(switch_to({"--to=parts", "--protocol=rollforward"}), 0, {"by rollforward, predicted"}));
  EXPECT_TRUE(
      ended(switch_to({"--to=farm", "--protocol=rollback", "--consistency=weak"}), 0, {"by rollback of"}));
  EXPECT_TRUE(ended(switch_to({"--to=part"}), 1, {"did you mean 'parts'"}));
  EXPECT_TRUE(ended(switch_to({"--to=parts", "--protocol=sideways"}), 2, {"rollforward"}));
  EXPECT_TRUE(ended(switch_to({"--to=parts"}), 0));
  EXPECT_EQ(component_of(cluster.job("series"), "totals").tasks.size(), 3U);

  cluster.kill("c");
  cluster.await_job("series", "the wait",
                    [](const job_status& job) { return mentions(job.reason, {"wide"}); });
  EXPECT_TRUE(ended(cluster.client({"switch", "series/totals", "--to=farm"}), 0, {"by rollback"}));
  EXPECT_TRUE(
      mentions(cluster.client({"history", "series", "--json"}).output, {"predicted_ms", "measured_ms"}));
  cluster.await_progress("series");
  ASSERT_TRUE(ended(cluster.client({"stop", "series"}), 0));
  const auto made = component_of(cluster.job("series"), "orders").total().out;
  EXPECT_TRUE(same_bytes(cluster.read("out.jsonl"), last_totals(made, 100)));
}

TEST(a_record_of_64_mib, crosses_nodes_under_either_operation) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {series_plugin()}});
  for (const std::string operation : {"farm", "parts"}) {
    cluster.submit(
        "series",
        series_job(
            R"(count: 1, fields: {id: "n + 1", size: "8388608", micros: "0"})",
            fmt::format("operation: {0}, node: a, tasks: 2, operations: {{{0}: {{node: b}}}}", operation)),
        {"--fresh"});
    cluster.await_state("series", job_state::finished);
    EXPECT_EQ(cluster.read("out.jsonl"), last_totals(1, 8388608)) << operation;
  }
}

TEST(a_record_past_the_limit, is_refused_by_its_place) {
  const workspace here;
  here.write("job.yaml",
             series_job(R"(count: 1, fields: {id: "n + 1", size: "33554432", micros: "0"})", "tasks: 1"));
  EXPECT_TRUE(ended(here.meander({"run", "job.yaml", series_plugin()}), 1,
                    {"component 'totals'", "the record has 257 MiB, and a parallel module takes up to 256"}));
}

TEST(long_tasks, starve_no_heartbeat) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {series_plugin()}});
  cluster.submit("series", series_job(R"(count: 4, fields: {id: "n + 1", size: "1", micros: "1500000"})",
                                      "tasks: 4, node: b"));
  const job_status last = cluster.await_state("series", job_state::finished);
  for (const task_status& worker : component_of(last, "totals").tasks) {
    EXPECT_EQ(worker.restarts, 0U);
    EXPECT_EQ(worker.counts.in, 1U);
  }
}

TEST(chaos_command, switches_a_module_among_its_faults) {
  const workspace here;
  here.write("job.yaml",
             series_job(R"(count: 400, fields: {id: "n + 1", size: "50", micros: "n % 5 * 1000"})",
                        "tasks: 2, repeatable: true"));
  const ending end =
      here.meander({"chaos", "job.yaml", "--data=scratch", "--seed=3", "--duration=4s", series_plugin()});
  EXPECT_TRUE(ended(end, 0)) << end.output;
  EXPECT_TRUE(mentions(end.output,
                       {"switch totals to parts", "400 lines; 0 lost, 0 repeated, 0 reordered, 0 changed"}));
}

TEST(chaos_command, checks_an_unordered_module_by_its_records_ids) {
  const workspace here;
  here.write("job.yaml",
             series_job(R"(count: 400, fields: {id: "n + 1", size: "50", micros: "n % 5 * 4000"})",
                        "tasks: 3, ordered: false"));
  here.write("switches.yaml", R"(
faults:
  - {at: 900ms, crash-at: totals/0, point: switch.begun}
adaptations:
  - {at: 300ms, switch: totals, to: parts, protocol: rollback, consistency: weak}
  - {at: 1000ms, switch: totals, to: farm, protocol: rollback}
  - {at: 1600ms, switch: totals, to: parts, protocol: rollforward}
)");
  const ending end = here.meander(
      {"chaos", "job.yaml", "--data=scratch", "--scenario=switches.yaml", "--duration=4s", series_plugin()});
  EXPECT_TRUE(ended(end, 0)) << end.output;
  EXPECT_TRUE(mentions(end.output, {"3 of 3 adaptations committed"}));
}

}  // namespace
}  // namespace meander
