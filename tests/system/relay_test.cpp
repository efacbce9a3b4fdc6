// Real nodes route around a cut between the two that hold a job's files.

#include <fmt/core.h>

#include <array>
#include <fstream>

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

const std::string pinned_job = R"yaml(
job: pinned
checkpoint_interval: 100ms
components:
  in:   {type: file_source, path: in.jsonl, follow: true, node: b}
  sums: {type: aggregate, input: in, key: key, compute: {total: "sum(n)"}, node: c}
  out:  {type: file_sink, input: sums, path: out.jsonl, node: c}
)yaml";

class cut_nodes : public testing::Test {
 protected:
  cut_nodes() {
    cluster.write("in.jsonl", "");
    cluster.submit("pinned", pinned_job);
    pass_records();
  }

  /// Adds to the input, and waits until the output is right for all of it.
  void pass_records() {
    std::ofstream input(cluster / "in.jsonl", std::ios::app);
    for (const int end = records_ + 500; records_ < end; ++records_) {
      const int key = records_ % 7;
      input << fmt::format("{{\"key\":{},\"n\":{}}}\n", key, records_);
      expected_ += fmt::format("{{\"key\":{},\"total\":{}}}\n", key, totals_.at(key) += records_);
    }
    input.close();
    await("the output", [&] { return cluster.lines("out.jsonl") >= count_lines(expected_); });
    EXPECT_TRUE(same_bytes(cluster.read("out.jsonl"), expected_));
  }

  void await_log(const std::string& node, const std::string& text) {
    await(text, [&] { return mentions(cluster.process(node).errors(), {text}); });
  }

  process_cluster cluster{{.flags = {"--allow-faults", "--heartbeat-timeout=1s"}}};

 private:
  int records_ = 0;
  std::array<int, 7> totals_{};
  std::string expected_;
};

TEST_F(cut_nodes, talk_through_a_third_until_their_link_is_back) {
  ASSERT_TRUE(ended(cluster.client({"fault", "partition", "b", "c"}), 0));
  pass_records();
  await_log("b", "no direct link with node 'c': it is relayed through node 'a'");
  await_log("c", "no direct link with node 'b': it is relayed through node 'a'");
  ASSERT_TRUE(ended(cluster.client({"fault", "heal"}), 0));
  await_log("b", "the direct link takes over");
  pass_records();
}

TEST_F(cut_nodes, one_way_find_another_relay_when_the_first_dies) {
  cluster.start_node("d");
  cluster.start_node("e");
  ASSERT_TRUE(ended(cluster.client({"fault", "partition", "a", "c"}), 0));
  ASSERT_TRUE(ended(cluster.client({"fault", "partition", "b", "c", "--one-way"}), 0));
  pass_records();
  const std::string through = "node 'c': it is relayed through node ";
  await_log("b", through);
  const bool is_d = mentions(cluster.process("b").errors(), {through + "'d'"});
  cluster.kill(is_d ? "d" : "e");
  pass_records();
  await_log("b", through + (is_d ? "'e'" : "'d'"));
}

}  // namespace
}  // namespace meander
