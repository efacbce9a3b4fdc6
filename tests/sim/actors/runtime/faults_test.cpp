// What the simulator's faults do to a machine. What the nodes make of that is tested elsewhere.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void put_marker(rig& it, const std::string& node, const std::string& key) {
  write_batch batch;
  batch.put(key, "here");
  ASSERT_TRUE(it.cluster.machine(node)->data().write(std::move(batch), durability::synced));
}

/// No key of a node starts with one of these letters and a tilde.
std::vector<std::string> markers(rig& it, const std::string& node, const std::string& letter) {
  return *it.cluster.machine(node)->data().keys(letter + "~", letter + "~~");
}

TEST(simulated_faults, a_restore_brings_back_the_folder_of_the_snapshot) {
  rig it;
  EXPECT_FALSE(*it.cluster.strike({.what = fault::kind::restore, .node = "n2"}));
  put_marker(it, "n2", "z~1");
  it.strike({.what = fault::kind::snapshot, .node = "n2"});
  put_marker(it, "n2", "z~2");
  it.strike({.what = fault::kind::restore, .node = "n2", .length = 1s});
  EXPECT_THAT(markers(it, "n2", "z"), ElementsAre("z~1"));
  it.cluster.run_for(999ms);
  EXPECT_EQ(it.cluster.machine("n2")->running(), nullptr);
  EXPECT_TRUE(it.cluster.await_nodes());
}

TEST(simulated_faults, a_cut_log_loses_the_last_synced_write) {
  rig it;
  put_marker(it, "n2", "z~1");
  it.strike({.what = fault::kind::disk, .node = "n2", .disk = disk_fault::cut_log});
  EXPECT_EQ(it.cluster.machine("n2")->running(), nullptr);
  EXPECT_THAT(markers(it, "n2", "z"), IsEmpty());
}

TEST(simulated_faults, the_nodes_own_store_goes_back_on_all_of_them_and_nothing_else_does) {
  rig it({.embedded_store = true});
  it.strike({.what = fault::kind::snapshot, .node = "store"});
  for (const char* node : {"n1", "n2", "n3"}) {
    put_marker(it, node, "r~1");
    put_marker(it, node, "z~1");
  }
  it.strike({.what = fault::kind::restore, .node = "store"});
  for (const char* node : {"n1", "n2", "n3"}) {
    EXPECT_EQ(it.cluster.machine(node)->running(), nullptr);
    EXPECT_THAT(markers(it, node, "r"), IsEmpty());
    EXPECT_THAT(markers(it, node, "z"), ElementsAre("z~1"));
  }
}

TEST(simulated_faults, a_restored_etcd_has_its_old_keys_revision_and_leases) {
  timeline time(1);
  simulated_etcd etcd(time);
  store& contents = etcd.contents();
  const lease_id early = *contents.grant_lease(2s);
  const revision first = *contents.test_and_set("a", 0, "old", early);
  etcd.take_snapshot();
  const lease_id late = *contents.grant_lease(60s);
  const revision second = *contents.test_and_set("b", 0, "new");
  time.run_until([] { return false; }, time.now() + 5s);
  ASSERT_FALSE(contents.get("a"));
  int calls = 0;
  const auto watch = contents.watch("b", [&] { ++calls; });

  ASSERT_TRUE(etcd.restore_snapshot());
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(contents.get("a")->modified, first);
  EXPECT_FALSE(contents.get("b"));
  EXPECT_LT(*contents.test_and_set("c", 0, "other"), second);
  EXPECT_TRUE(contents.renew_lease(early));
  EXPECT_FALSE(contents.renew_lease(late));
}

TEST(simulated_faults, a_stranger_has_a_members_address_for_a_while) {
  rig it;
  simulated_machine& member = *it.cluster.machine("n2");
  it.strike({.what = fault::kind::stranger, .node = "n2", .length = 3s, .alias = "x", .foreign = true});
  it.cluster.run_for(2s);
  EXPECT_EQ(member.running(), nullptr);
  simulated_machine* guest = member.stranger();
  ASSERT_NE(guest, nullptr);
  EXPECT_EQ(guest->address(), member.address());
  const node_id own_cluster = claim_identity(guest->data(), "x", 1)->cluster;
  EXPECT_NE(own_cluster, 0U);
  EXPECT_NE(own_cluster, claim_identity(member.data(), "n2", 1)->cluster);

  EXPECT_TRUE(it.cluster.await_nodes());
  EXPECT_EQ(guest->running(), nullptr);
}

TEST(simulated_faults, the_replica_holds_copies_and_runs_no_task) {
  rig it;
  const fault kill_replica{.what = fault::kind::kill, .node = "replica"};
  EXPECT_FALSE(*it.cluster.strike(kill_replica, "job"));
  it.submit(chain_job, {"numbers.node=n2", "out.node=n2"});
  it.until_checkpoint();
  const std::string holder = it.checkpoints("n1").empty() ? "n3" : "n1";
  it.strike(kill_replica);
  EXPECT_EQ(it.cluster.machine(holder)->running(), nullptr);
  EXPECT_NE(it.cluster.machine("n2")->running(), nullptr);
}

}  // namespace
}  // namespace meander::test
