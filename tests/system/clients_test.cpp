// The commands that steer a cluster, against real nodes.

#include <fmt/core.h>

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

TEST(clients, wait_succeeds_only_for_a_job_that_finished) {
  process_cluster cluster({.nodes = {"a", "b"}, .flags = {sample_plugin(), gate_plugin()}});
  const std::string job = R"(
job: held
components:
  numbers: {type: generate, count: 100, fields: {n: n, key: n}}
  held:    {type: gate, input: numbers, at: 99, key_file: open}
  out:     {type: file_sink, input: held, path: out.jsonl}
)";
  cluster.submit("held", job);
  EXPECT_TRUE(ended(cluster.client({"wait", "held", "--timeout=100ms"}), 1, {"timed out"}));
  EXPECT_TRUE(ended(cluster.client({"wait", "helt"}), 1, {"no job 'helt'", "'held'"}));
  cluster.write("open", "");
  EXPECT_TRUE(ended(cluster.client({"wait", "held"}, "b"), 0));
  EXPECT_TRUE(same_bytes(cluster.read("out.jsonl"), undisturbed_output(job, {gate_plugin()})));
  const cluster_status listed = parse_status(cluster.client({"status", "--json"}, "b").output);
  EXPECT_EQ(component_of(listed.jobs.at(0), "out").total().in, 100U);

  cluster.client({"submit", cluster.write("broken.yaml", R"(
job: broken
components:
  numbers: {type: generate, count: 100, fields: {n: n, key: n}}
  picky:   {type: throw_on, input: numbers, at: 42}
  out:     {type: discard, input: picky}
)")});
  EXPECT_TRUE(ended(cluster.client({"wait", "broken"}), 1, {"failed", "'picky'", "refusing record 42"}));
  EXPECT_EQ(component_of(cluster.job("broken"), "picky").tasks[0].restarts, 0U);
}

TEST(clients, cancel_frees_the_state_and_the_name_and_keeps_the_output) {
  process_cluster cluster;
  const sums_job job;
  job.start(cluster);
  const std::string written = cluster.read(job.output());

  ASSERT_TRUE(ended(cluster.client({"cancel", job.name}, "c"), 0));
  EXPECT_TRUE(ended(cluster.client({"wait", job.name}), 1, {"cancelled"}));
  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml", "--resume"}), 1, {"no saved state"}));
  EXPECT_TRUE(cluster.read(job.output()).starts_with(written));

  cluster.remove(job.output());
  job.start(cluster);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(clients, tap_shows_records_of_tasks_on_other_nodes) {
  process_cluster cluster;
  const sums_job job;
  job.start(cluster);

  const ending tap = cluster.client({"tap", "sums/second", "--count=20"}, "b");
  ASSERT_TRUE(ended(tap, 0));
  EXPECT_EQ(count_lines(tap.output), 20U);
  EXPECT_TRUE(ended(cluster.client({"tap", "sums/secnod"}), 1, {"no component 'secnod'", "'second'"}));
  EXPECT_TRUE(job.ends_unharmed(cluster));
  std::istringstream shown(tap.output);
  const std::string written = cluster.read(job.output());
  for (std::string line; std::getline(shown, line);) EXPECT_NE(written.find(line), std::string::npos) << line;
}

TEST(clients, forget_removes_only_a_node_that_is_down) {
  process_cluster cluster;
  const sums_job job;
  job.start(cluster);
  EXPECT_TRUE(ended(cluster.client({"forget", "c"}), 1, {"'c' is up"}));
  EXPECT_TRUE(ended(cluster.client({"forget", "x"}), 1, {"no node 'x'"}));

  cluster.destroy("c");
  cluster.await_node("c", false);
  EXPECT_TRUE(ended(cluster.client({"forget", "c"}), 0));
  EXPECT_EQ(cluster.status().nodes.size(), 2U);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(clients, resume_keeps_state_in_another_layout_and_refuses_another_key) {
  process_cluster cluster;
  const sums_job job;
  job.start(cluster);
  ASSERT_TRUE(ended(cluster.client({"stop", job.name}), 0));

  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml"}), 1, {"has saved state", "--resume"}));
  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml", "--resume", "--set=first.key=n"}), 1,
                    {"'first' does not fit", "--drop-state first"}));
  const sums_job rearranged{.source = "c", .first_sums = {"b", "b", "c", "a", "b"}, .second_sums = {"b"}};
  cluster.submit(job.name, rearranged.text(), {"--resume"});
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

/// Site 0 has its highest flow first, so it would show up again if its state were lost. The flow of site 1
/// keeps rising.
class upgrade : public testing::Test {
 protected:
  upgrade() {
    use_build("first");
    cluster.submit("peaks", job);
    cluster.await_lines("out.jsonl", 20, cluster.process("a"));
    EXPECT_TRUE(ended(cluster.client({"stop", "peaks"}), 0));
    written = cluster.read("out.jsonl");
  }

  void use_build(const std::string& build) {
    for (const char* node : {"a", "b"}) cluster.start_node(node, {{.flags = {sample_plugin(build)}}});
  }

  /// What the job writes after the lines from before the stop.
  std::string go_on() {
    cluster.submit("peaks", job, {"--resume"});
    cluster.await_lines("out.jsonl", count_lines(written) + 20, cluster.process("a"));
    EXPECT_TRUE(ended(cluster.client({"stop", "peaks"}), 0));
    const std::string all = cluster.read("out.jsonl");
    EXPECT_TRUE(all.starts_with(written));
    return all.substr(written.size());
  }

  std::string next_peaks(std::uint64_t count, bool counted) const {
    std::string lines;
    for (std::uint64_t index = 0; index < count; ++index) {
      lines += fmt::format(R"({{"site":"1","cfs":{}.0{}}})", 2 * (count_lines(written) + index) - 1,
                           counted ? fmt::format(R"(,"count":{})", index + 1) : "") +
               '\n';
    }
    return lines;
  }

  const std::string job = R"yaml(
job: peaks
components:
  readings:
    type: generate
    rate: 1000
    fields: {site: "CAST(n % 2 AS text)", cfs: "CASE WHEN n = 0 THEN 1000000000 ELSE n END"}
  peaks: {type: new_peaks, input: readings, tasks: 2}
  out:   {type: file_sink, input: peaks, path: out.jsonl, node: a}
)yaml";
  process_cluster cluster{{.nodes = {}}};
  std::string written;
};

TEST_F(upgrade, of_a_plug_in_keeps_its_state) {
  use_build("upgraded");
  const std::string added = go_on();
  EXPECT_TRUE(same_bytes(added, next_peaks(count_lines(added), true)));
}

TEST_F(upgrade, to_state_that_does_not_fit_is_refused_and_the_old_build_goes_on) {
  use_build("misfit");
  EXPECT_TRUE(ended(cluster.client({"submit", "peaks.yaml", "--resume"}), 1, {"'peaks'", "state"}));
  EXPECT_EQ(cluster.job("peaks").state, job_state::stopped);
  EXPECT_EQ(cluster.read("out.jsonl"), written);

  use_build("first");
  const std::string added = go_on();
  EXPECT_TRUE(same_bytes(added, next_peaks(count_lines(added), false)));
}

}  // namespace
}  // namespace meander
