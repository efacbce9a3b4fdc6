// Policies and monitors on real nodes.

#include <fstream>
#include <sstream>

#include <meander/cluster_facts.hpp>

#include "apps/setup/remote_cluster.hpp"
#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

/// Writes the code block that follows the first mention of `name` in the tutorial.
void write_from_tutorial(const workspace& here, const std::string& name) {
  const std::string text = manual_page("writing-policies.md");
  const std::size_t begin = text.find('\n', text.find("```", text.find("`" + name + "`")));
  here.write(name, text.substr(begin, text.find("```", begin) - begin));
}

TEST(own_project, builds_the_tutorials_policy_against_an_installation_which_loads_it) {
  const workspace here;
  for (const char* name : {"flee.hpp", "flee.cpp", "flee_test.cpp", "CMakeLists.txt"})
    write_from_tutorial(here, name);
  here.must({"cmake", "--install", build_folder(), "--prefix", here / "prefix"});
  here.must({"cmake", "-B", "build", "-DCMAKE_PREFIX_PATH=" + here / "prefix"});
  here.must({"cmake", "--build", "build"});
  EXPECT_TRUE(mentions(here.must({"build/flee_test"}), {"PASSED  ] 1 test"}));

  here.write("job.yaml", R"(
job: fleeing
components:
  numbers: {type: generate, count: 10, rate: 10, fields: {n: n}}
  out: {type: discard, input: numbers}
policies: [{type: flee_load, above: 0.7}]
)");
  EXPECT_TRUE(
      ended(here.meander({"check", "job.yaml"}), 2, {"job.yaml:6", "unknown policy type 'flee_load'"}));
  const cluster_status last = parse_status(
      here.must({here / "prefix/bin/meander", "run", "job.yaml", "--plugin", "build/flee.so", "--json"}));
  ASSERT_EQ(last.jobs.at(0).policies.size(), 1U);
  EXPECT_EQ(last.jobs[0].policies[0].note, "");
}

TEST(policies, are_attached_and_detached_on_real_nodes_whose_view_names_a_hot_key) {
  process_cluster cluster({.nodes = {"a", "b"}});
  cluster.submit("sums", R"yaml(
job: sums
components:
  numbers: {type: generate, rate: 200, fields: {k: "CASE WHEN n % 4 = 0 THEN CAST(n AS TEXT) ELSE 'oslo' END"}, node: a}
  sum: {type: aggregate, input: numbers, key: k, compute: {count: "count(*)"}, node: b}
  out: {type: discard, input: sum, node: a}
)yaml");
  remote_cluster through_b(cluster.endpoint("b"));
  cluster_facts seen;
  await("a hot key and a link's bandwidth", [&] {
    seen = **through_b.view(0);
    return !seen.jobs.at(0).components.at(1).tasks.at(0).hot_keys.empty() && seen.links.size() == 2 &&
           seen.links[0].history.typical(&link_reading::bandwidth) > 0;
  });
  EXPECT_EQ(seen.jobs[0].components[1].tasks[0].hot_keys[0].key, "\"oslo\"");
  EXPECT_GT(seen.jobs[0].components[1].total(&task_reading::cpu), 0);
  EXPECT_GT(seen.nodes.at(1).history.latest().memory_bytes, 1e6);

  EXPECT_TRUE(
      ended(cluster.client({"attach", "sums", "autoscale", "max_task=3"}), 2, {"did you mean 'max_tasks'"}));
  EXPECT_TRUE(ended(cluster.client({"attach", "sums", "autoscale", "component=sum", "min_tasks=2"}), 0));
  cluster.await_job("sums", "a split",
                    [](const job_status& job) { return component_of(job, "sum").tasks.size() >= 2; });
  EXPECT_TRUE(mentions(cluster.client({"history", "sums"}).output,
                       {"policy autoscale", "sum should have 2 to 16 tasks"}));
  EXPECT_TRUE(mentions(cluster.client({"status", "sums"}).output, {"Policy autoscale"}));
  EXPECT_TRUE(ended(cluster.client({"detach", "sums", "autoscale"}), 0));
  EXPECT_TRUE(ended(cluster.client({"detach", "sums", "autoscale"}), 1, {"no policy 'autoscale'"}));
}

}  // namespace
}  // namespace meander
