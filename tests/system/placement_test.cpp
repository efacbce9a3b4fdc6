// Where tasks run, and what a job says while there is no place for one.

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

TEST(placement, follows_node_and_requires_and_balances_the_rest) {
  process_cluster cluster({.nodes = {"a", "b"}});
  cluster.start_node("c", {{.flags = {"--label=zone=east"}}});
  cluster.submit("placed", R"(
job: placed
components:
  numbers: {type: generate, count: 1000, fields: {n: n}, node: b}
  listed:  {type: filter, input: numbers, where: "n > 0", tasks: 3, node: [c, a, a]}
  eastern: {type: filter, input: listed, where: "n > 1", tasks: 2, requires: {zone: east}}
  spread:  {type: filter, input: eastern, where: "n > 2", tasks: 3}
  out:     {type: discard, input: spread}
)");

  const job_status job = cluster.await_state("placed", job_state::finished);
  EXPECT_EQ(nodes_of_tasks(job, "numbers"), words{"b"});
  EXPECT_EQ(nodes_of_tasks(job, "listed"), (words{"c", "a", "a"}));
  EXPECT_EQ(nodes_of_tasks(job, "eastern"), (words{"c", "c"}));
  EXPECT_TRUE(std::ranges::is_permutation(nodes_of_tasks(job, "spread"), words{"a", "b", "c"}));
  EXPECT_EQ(component_of(job, "out").total().in, 997U);
  EXPECT_EQ(job.replicas, 2);
}

TEST(placement, a_job_waits_says_why_and_starts_by_itself) {
  process_cluster cluster({.nodes = {"a"}});
  const std::map<std::string, std::pair<std::string, std::string>> lacks{
      {"label", {"{requires: [gpu]}", "lacks the label gpu"}},
      {"name", {"{node: b}", "needs node 'b'"}},
      {"copies", {"{}\nreplicas: 2", "needs 2 nodes"}}};
  for (const auto& [job, lack] : lacks) {
    cluster.submit(job, "job: " + job + R"(
components:
  numbers: {type: generate, count: 100, fields: {n: n}}
  out:
    type: discard
    input: numbers
    <<: )" + lack.first);
    EXPECT_TRUE(mentions(cluster.await_state(job, job_state::waiting).reason, {lack.second}));
  }

  cluster.start_node("b", {{.flags = {"--label=gpu=1"}}});
  for (const auto& [job, lack] : lacks) {
    EXPECT_EQ(component_of(cluster.await_state(job, job_state::finished), "out").total().in, 100U);
  }
}

}  // namespace
}  // namespace meander
