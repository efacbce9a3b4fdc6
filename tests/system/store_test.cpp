// The store of a default cluster, on real processes.

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

void await_holders(process_cluster& cluster, std::ptrdiff_t voters, std::ptrdiff_t standbys = 0) {
  cluster.await_status("the store has its holders", [&](const cluster_status& seen) {
    const auto count = [&](std::string_view part) {
      return std::ranges::count_if(seen.nodes,
                                   [&](const node_status& node) { return node.up && node.store == part; });
    };
    return count("voter") == voters && count("standby") == standbys;
  });
}

const std::string endless_job = R"yaml(
job: endless
checkpoint_interval: 100ms
components:
  numbers: {type: generate, rate: 200, fields: {k: "n % 5", v: n}}
  sums: {type: aggregate, input: numbers, key: k, compute: {total: "sum(v)"}, tasks: 3}
  out: {type: discard, input: sums}
)yaml";

TEST(a_default_cluster, loses_its_first_node_with_its_disk_and_then_another) {
  // The job's output is on node a, so this cluster is founded by another.
  process_cluster cluster({.nodes = {"c", "a", "b"}, .flags = {sample_plugin()}});
  const sums_job job{.name = "live", .live = true};
  await_holders(cluster, 3);
  job.start(cluster);

  cluster.destroy("c");
  cluster.await_node("c", false);
  cluster.await_progress(job.name);
  cluster.start_node("c");
  await_holders(cluster, 3);
  cluster.await_progress(job.name);
  cluster.destroy("b");
  cluster.await_node("b", false);
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(a_default_cluster, of_two_promotes_its_survivor) {
  process_cluster cluster({.nodes = {"a", "b"}});
  await_holders(cluster, 1, 1);
  cluster.submit("endless", endless_job);
  cluster.await_progress("endless");
  EXPECT_TRUE(ended(cluster.client({"promote", "b"}), 1, {"has the nodes that it needs"}));

  cluster.destroy("a");
  EXPECT_TRUE(ended(cluster.client({"promote", "b"}), 0, {"now holds the store"}));
  cluster.start_node("a");
  cluster.await_progress("endless");
  await_holders(cluster, 1, 1);
}

TEST(a_default_cluster, refuses_a_member_that_has_lost_its_join_and_is_unharmed) {
  process_cluster cluster({.flags = {"--broker"}});
  cluster.kill("b");
  EXPECT_TRUE(ended(
      cluster.meander({"node", "--name=b", "--data=b.data", "--broker",
                       "--listen=" + cluster.listen_address("b"), "--http=" + cluster.http_address("b")}),
      1, {"give the node the --join"}));
  cluster.start_node("b");
  cluster.submit("t",
                 "job: t\ncomponents:\n  n: {type: generate, count: 50}\n  p: {type: publish, input: n}\n");
  cluster.await_state("t", job_state::finished);
}

TEST(a_default_cluster, moves_to_etcd_while_a_job_runs) {
  process_cluster cluster;
  const etcd_cluster etcd;
  await_holders(cluster, 3);
  cluster.submit("endless", endless_job);
  const step_number before = cluster.await_progress("endless").stable_step;

  cluster.use_etcd(etcd);
  cluster.start_node("b", node_options{.flags = {"--move-to-etcd"}});
  for (const char* name : {"a", "c"}) cluster.start_node(name);
  EXPECT_GT(cluster.await_progress("endless").stable_step, before);
  await_holders(cluster, 0);
  EXPECT_TRUE((*open_etcd_store(etcd.settings()))->get("jobs/endless"));
}

TEST(a_cluster_with_etcd, gets_no_second_store_from_a_founder_that_is_given_join) {
  process_cluster cluster({.nodes = {"a"}, .etcd = etcd_options{}});
  cluster.start_node("b");
  cluster.kill("a");
  cluster.await_node("a", false);
  const auto slipped =
      cluster.start({"node", "--name=a", "--data=a.data", "--join=" + cluster.listen_address("b"),
                     "--listen=" + cluster.listen_address("a"), "--http=" + cluster.http_address("a")});
  ASSERT_TRUE(slipped->wait_for_text("no node that holds it answers"));
  EXPECT_EQ(cluster.status().controller, "b");
}

TEST(a_local_cluster, starts_again_with_fewer_nodes_than_held_its_store) {
  workspace here;
  here.write(
      "job.yaml",
      "job: j\ncomponents:\n  n: {type: generate, count: 50, rate: 50}\n  d: {type: discard, input: n}\n");
  EXPECT_TRUE(ended(here.meander({"run", "job.yaml", "--nodes", "5"}), 0));
  EXPECT_TRUE(ended(here.meander({"run", "job.yaml", "--nodes", "2", "--fresh"}), 0));
}

TEST(remove, forgets_a_job_once_it_has_ended) {
  process_cluster cluster({.nodes = {"a"}});
  cluster.submit("endless", endless_job);
  EXPECT_TRUE(ended(cluster.client({"remove", "endless"}), 1, {"has not ended"}));
  EXPECT_TRUE(ended(cluster.client({"cancel", "endless"}), 0));
  EXPECT_TRUE(ended(cluster.client({"remove", "endless"}), 0, {"endless: removed"}));
  cluster.start_node("a");
  EXPECT_TRUE(cluster.status().jobs.empty());
}

}  // namespace
}  // namespace meander
