// Jobs whose source and sink are pinned to two nodes that have lost each other.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

/// Four nodes, and a job of ten seconds whose files are on the own disks of two that are not the controller.
struct pinned_rig : rig {
  explicit pinned_rig(std::uint64_t seed = 1) : rig({.seed = seed, .nodes = 4}) {
    controller = cluster.status()->controller;
    std::vector<std::string> others{"n1", "n2", "n3", "n4"};
    std::erase(others, controller);
    std::tie(source, sink, bystander) = std::tie(others[0], others[1], others[2]);

    std::string rows = "k,v\n";
    for (int n = 0; n < 1000; ++n) rows += std::to_string(n % 7) + "," + std::to_string(n) + "\n";
    write_test_file(cluster.machine(source)->files(), "/own/in.csv", rows);
    write_test_file(cluster.machine(sink)->files(), "/own/folder", "");
    submit(R"yaml(
checkpoint_interval: 100ms
components:
  in: {type: file_source, path: /own/in.csv, rate: 100}
  sums: {type: aggregate, input: in, key: k, compute: {total: "sum(v)"}}
  out: {type: file_sink, input: sums, path: /own/out.jsonl}
)yaml",
           {"in.node=" + source, "sums.node=" + sink, "out.node=" + sink});
    until_checkpoint();
  }

  void cut(const std::string& node, const std::string& peer, bool one_way = false, duration length = {}) {
    strike(
        {.what = fault::kind::partition, .node = node, .peer = peer, .one_way = one_way, .length = length});
  }
  std::string written() const { return *read_test_file(cluster.machine(sink)->files(), "/own/out.jsonl"); }
  std::string finish() {
    rig::finish();
    return written();
  }

  std::string controller, source, sink, bystander;
};

const std::string& pinned_output() {
  static const std::string bytes = pinned_rig().finish();
  return bytes;
}

TEST(a_cut, between_source_and_sink_is_routed_around_and_restarts_nothing) {
  ASSERT_EQ(std::ranges::count(pinned_output(), '\n'), 1000);
  for (std::uint64_t seed = 1; seed <= seed_count(6); ++seed) {
    pinned_rig it(seed);
    if (seed % 3 == 0) {
      it.cut(it.sink, it.source, true);
    } else {
      it.cut(it.source, it.sink, seed % 3 == 1);
    }
    EXPECT_EQ(it.finish(), pinned_output()) << seed;
    for (const component_status& each : it.status().components)
      EXPECT_EQ(each.tasks.at(0).restarts, 0U) << seed;
  }
}

TEST(a_cut, is_routed_around_again_when_the_relay_dies) {
  pinned_rig it;
  // At first only the bystander can relay, to the sink and to the controller.
  it.cut(it.source, it.sink);
  it.cut(it.source, it.controller, false, 4s);
  it.cluster.run_for(2s);
  const std::size_t before = it.written().size();
  it.cluster.run_for(1500ms);
  EXPECT_GT(it.written().size(), before);
  it.cluster.run_for(1500ms);
  it.kill(it.bystander);
  ASSERT_LT(it.written().size(), pinned_output().size());
  EXPECT_EQ(it.finish(), pinned_output());
}

TEST(a_cut, that_no_one_node_can_bridge_is_named_in_status) {
  pinned_rig it;
  it.cut(it.source, it.sink);
  it.cut(it.source, it.controller);
  it.cut(it.sink, it.bystander);
  it.cluster.run_for(20s);
  EXPECT_THAT(it.status().reason, testing::HasSubstr("cannot reach each other"));
  it.cluster.heal();
  EXPECT_EQ(it.finish(), pinned_output());
}

}  // namespace
}  // namespace meander::test
