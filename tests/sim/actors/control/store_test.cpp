// The store that the nodes keep themselves.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> holders_as(const cluster_status& shown, const std::string& part) {
  std::vector<std::string> names;
  for (const node_status& node : shown.nodes) {
    if (node.store == part) names.push_back(node.name);
  }
  return names;
}

cluster_status until_cluster(rig& it, const std::function<bool(const cluster_status&)>& holds) {
  auto shown = it.cluster.await(holds, 30s);
  if (!shown) throw std::runtime_error("the cluster never came to be as expected");
  return std::move(*shown);
}

cluster_status until_store_is_safe(rig& it) {
  return until_cluster(it, [](const cluster_status& shown) {
    const auto is_dead_voter = [](const node_status& node) { return !node.up && node.store == "voter"; };
    return shown.single_points_of_failure.empty() && holders_as(shown, "voter").size() >= 3 &&
           std::ranges::none_of(shown.nodes, is_dead_voter);
  });
}

void until_standby(rig& it, const std::string& node) {
  until_cluster(
      it, [&](const cluster_status& shown) { return holders_as(shown, "standby") == std::vector{node}; });
  it.cluster.run_for(100ms);
}

TEST(three_nodes, replicate_the_store_soon_whatever_their_heartbeat_timeout) {
  rig it({.embedded_store = true, .heartbeat_timeout = 10min});
  EXPECT_THAT(holders_as(until_store_is_safe(it), "voter"), testing::SizeIs(3));
}

TEST(three_nodes, lose_any_one_with_its_disk_at_any_moment) {
  const std::string expected = undisturbed(chain_job);
  for (std::uint64_t seed = 1; seed <= seed_count(30); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    rig it({.seed = seed, .embedded_store = true});
    until_store_is_safe(it);
    it.submit(chain_job);
    it.cluster.run_for(it.cluster.time().random().between(0ms, 1500ms));
    it.wipe("n" + std::to_string(seed % 3 + 1));
    const instant lost_at = it.cluster.time().now();
    ASSERT_EQ(it.finish(), expected);
    EXPECT_LT(it.cluster.time().now() - lost_at, 7s);
  }
}

TEST(a_lost_voter, is_replaced_so_that_five_nodes_can_lose_three_in_turn) {
  rig it({.nodes = 5, .embedded_store = true});
  it.submit(chain_job, {"numbers.count=1500"});
  for (int losses = 0; losses < 3; ++losses) {
    const std::string victim = holders_as(until_store_is_safe(it), "voter").front();
    it.until("two copies", [](const job_status& job) { return job.copies == 2; });
    it.cluster.run_for(2s);
    it.wipe(victim);
    until_cluster(it, [&](const cluster_status& shown) {
      return !std::ranges::find(shown.nodes, victim, &node_status::name)->up;
    });
  }
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {"numbers.count=1500"}));
  EXPECT_THAT(it.cluster.status()->single_points_of_failure, ElementsAre(HasSubstr("until a third node")));
}

TEST(five_nodes, lose_any_two_at_once_with_their_disks) {
  const std::string expected = undisturbed(chain_job, {longer});
  for (std::uint64_t seed = 1; seed <= seed_count(5); ++seed) {
    rig it({.seed = seed, .nodes = 5, .embedded_store = true});
    until_cluster(it, [](const cluster_status& shown) { return holders_as(shown, "voter").size() == 5; });
    it.submit(chain_job, {longer, "replicas=3"});
    it.until_checkpoint();
    it.wipe("n" + std::to_string(seed));
    it.wipe("n" + std::to_string(seed % 5 + 1));
    EXPECT_EQ(it.finish(), expected) << seed;
    until_store_is_safe(it);
  }
}

TEST(a_voter, whose_disk_fails_is_replaced) {
  rig it({.nodes = 4, .embedded_store = true});
  const std::string sick = holders_as(until_store_is_safe(it), "voter").front();
  it.strike({.what = fault::kind::disk, .node = sick, .disk = disk_fault::failing});
  until_cluster(it, [&](const cluster_status& shown) {
    const auto voters = holders_as(shown, "voter");
    return voters.size() == 3 && std::ranges::count(voters, sick) == 0;
  });
}

TEST(a_first_node, that_has_lost_its_disk_rejoins_without_being_told_to) {
  rig it({.embedded_store = true});
  until_store_is_safe(it);
  it.submit(chain_job, {longer});
  it.until_checkpoint();
  it.strike({.what = fault::kind::kill, .node = "n1", .length = 10ms, .wipe = true});
  it.cluster.run_for(1s);
  ASSERT_TRUE(it.cluster.await_nodes());
  EXPECT_THAT(holders_as(until_store_is_safe(it), "voter"), ElementsAre("n1", "n2", "n3"));
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
}

TEST(of_two_nodes, the_second_can_be_lost_and_forgotten) {
  rig it({.nodes = 2, .embedded_store = true});
  until_standby(it, "n2");
  EXPECT_THAT(it.cluster.status()->single_points_of_failure, ElementsAre(HasSubstr("needs node 'n1'")));
  EXPECT_THAT(it.cluster.promote("n2").error().message, HasSubstr("has the nodes that it needs"));
  it.wipe("n2");
  it.submit(chain_job, {"replicas=1", "work.node=n1"});
  EXPECT_EQ(it.finish(), undisturbed(chain_job));
  EXPECT_TRUE(it.cluster.forget("n2"));
}

TEST(of_two_nodes, the_survivor_is_promoted_and_the_other_follows_it_on_its_return) {
  rig it({.nodes = 2, .embedded_store = true});
  until_standby(it, "n2");
  const std::vector<std::string> settings{longer, "replicas=1", "numbers.node=n2", "out.node=n2"};
  it.submit(chain_job, settings);
  it.until_checkpoint();
  it.kill("n1");
  it.cluster.run_for(2s);
  EXPECT_THAT(it.cluster.status().error().message, HasSubstr("`meander promote n2`"));
  ASSERT_TRUE(it.cluster.promote("n2"));
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));

  it.cluster.heal();
  until_standby(it, "n1");
  EXPECT_EQ(it.status().state, job_state::finished);
}

TEST(a_promoted_node, that_was_only_cut_off_takes_up_what_the_others_did_meanwhile) {
  const std::vector<std::string> settings{"numbers.count=1200", "numbers.node=n1", "work.node=n3",
                                          "out.node=n1"};
  const std::string expected = undisturbed(chain_job, {settings.front()});
  for (std::uint64_t seed = 1; seed <= seed_count(4); ++seed) {
    rig it({.seed = seed, .embedded_store = true});
    until_store_is_safe(it);
    it.submit(chain_job, settings);
    it.until_checkpoint();
    it.strike({.what = fault::kind::partition, .node = "n2"});
    it.cluster.run_for(3s);
    std::optional<msg::reply> answer;
    it.cluster.machine("n2")->running()->ask({.what = msg::request::kind::promote, .name = "n2"},
                                             [&](msg::reply reply) { answer = std::move(reply); });
    it.cluster.run_for(3s);
    ASSERT_TRUE(answer && !answer->failed);
    it.cluster.heal();
    EXPECT_EQ(it.finish(), expected) << seed;
  }
}

TEST(two_promotions, that_do_not_know_of_each_other_leave_a_controller) {
  for (std::uint64_t seed = 1; seed <= seed_count(16); ++seed) {
    rig it({.seed = seed, .nodes = 5, .embedded_store = true});
    until_cluster(it, [](const cluster_status& shown) { return holders_as(shown, "voter").size() == 5; });
    for (const char* node : {"n1", "n2", "n3", "n4", "n5"}) it.kill(node);
    for (const char* node : {"n1", "n2"}) it.cluster.machine(node)->start();
    it.cluster.run_for(4s);
    // The delay keeps the second from hearing of the first, whose election is then under way.
    it.strike({.what = fault::kind::delay, .node = "n1", .peer = "n2", .length = 1s, .added_delay = 20ms});
    for (const char* node : {"n1", "n2"}) {
      it.cluster.machine(node)->running()->ask({.what = msg::request::kind::promote, .name = node},
                                               [](const msg::reply& reply) { EXPECT_FALSE(reply.failed); });
      it.cluster.run_for(1ms * seed);
    }
    it.cluster.run_for(10s);
    EXPECT_TRUE(it.cluster.status()) << seed;
  }
}

TEST(of_two_nodes, the_one_that_returns_undoes_nothing_that_followed_a_promotion) {
  rig it({.nodes = 2, .embedded_store = true});
  const auto submit_as = [&](const std::string& name) {
    const auto job = parse_job(idle_job, "job.yaml", "/shared",
                               {"job=" + name, "replicas=1", "out.path=" + name + ".jsonl"});
    it.until("a controller",
             [&](const job_status&) { return static_cast<bool>(it.cluster.submit(job, {})); });
  };
  it.submit(chain_job, {"numbers.count=6000", "replicas=1", "work.node=n1"});
  until_standby(it, "n2");
  it.kill("n2");
  submit_as("ended");
  ASSERT_TRUE(it.cluster.cancel("ended"));
  submit_as("unknown");
  it.cluster.run_for(1s);
  it.kill("n1");

  it.cluster.machine("n2")->start();
  it.cluster.run_for(2s);
  ASSERT_TRUE(it.cluster.promote("n2"));
  submit_as("new");
  ASSERT_TRUE(it.cluster.cancel("job"));
  it.cluster.heal();
  until_standby(it, "n1");
  it.cluster.run_for(2s);
  EXPECT_EQ(it.status().state, job_state::cancelled);
  EXPECT_EQ(it.cluster.status()->job("new")->state, job_state::running);
}

TEST(of_two_nodes, the_second_flows_on_alone_if_a_replay_writes_the_same_bytes) {
  const std::string job = R"yaml(
checkpoint_interval: 100ms
components:
  numbers: {type: generate, count: 1000, rate: 100, fields: {k: "n % 7", v: n}, node: n2}
  sums: {type: aggregate, input: numbers, key: k, compute: {total: "sum(v)"}, node: n2}
  out: {type: file_sink, input: sums, path: out.jsonl, shared: true, node: n2}
)yaml";
  rig it({.nodes = 2, .embedded_store = true});
  it.submit(job);
  it.until_checkpoint();
  it.kill("n1");
  const auto before = it.lines();
  it.cluster.run_for(3s);
  EXPECT_GT(it.lines(), before + 250);
  // What only n2 had logged is computed again.
  it.wipe("n2");
  it.cluster.heal();
  EXPECT_EQ(it.finish(), undisturbed(job));
}

TEST(of_two_nodes, neither_acknowledges_a_live_record_alone) {
  rig it({.nodes = 2, .embedded_store = true});
  it.outside.senders["a"].count = 500;
  it.submit(R"(
components:
  in: {type: live_a, rate: 100, node: n2}
  out: {type: file_sink, input: in, path: out.jsonl, shared: true, node: n2}
)");
  it.until_checkpoint();
  it.kill("n1");
  it.cluster.run_for(100ms);
  const std::size_t acknowledged = it.outside.senders["a"].acknowledged_payloads.size();
  it.cluster.run_for(3s);
  EXPECT_EQ(it.outside.senders["a"].acknowledged_payloads.size(), acknowledged);
}

TEST(a_stranger, changes_nothing_in_the_cluster) {
  for (const bool foreign : {false, true}) {
    rig it({.embedded_store = true});
    until_store_is_safe(it);
    it.submit(chain_job, {longer});
    it.strike({.what = fault::kind::stranger, .node = "n1", .alias = "x", .foreign = foreign});
    it.cluster.run_for(1s);
    it.kill("n3", 10ms);
    EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
    EXPECT_THAT(holders_as(*it.cluster.status(), "voter"), ElementsAre("n1", "n2", "n3"));
    EXPECT_EQ(it.cluster.status()->nodes.size(), 3U);
    EXPECT_FALSE(it.cluster.machine("n3")->running()->notices().fatal);
  }
}

TEST(the_stores_log, stays_short_and_a_voter_that_has_missed_much_catches_up) {
  rig it({.embedded_store = true});
  until_store_is_safe(it);
  it.submit(chain_job, {"numbers.count=1200", "checkpoint_interval=10ms"});
  it.until_checkpoint();
  it.kill("n3", 9s);
  it.cluster.run_for(10s);
  until_store_is_safe(it);
  EXPECT_LT(it.cluster.machine("n2")->data().keys("re", "rf")->size(), 300U);
  it.wipe("n1");
  EXPECT_EQ(it.finish(), undisturbed(chain_job, {"numbers.count=1200"}));
}

}  // namespace
}  // namespace meander::test
