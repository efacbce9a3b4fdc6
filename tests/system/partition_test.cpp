// Three machines are three network namespaces, with TLS between them, and nftables cuts their links.

#include <sched.h>

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

/// The test moves into a namespace of its own, which is the switch and has etcd, so the machine's own network
/// is never touched.
class partition : public testing::Test {
 protected:
  static constexpr const char* switch_host = "10.77.0.254";

  void SetUp() override {
    if (::unshare(CLONE_NEWNET) != 0) GTEST_SKIP() << "network namespaces need root";
    for (const char* tool : {"ip", "nft"}) {
      if (child_process({"sh", "-c", std::string(tool) + " -V"}).wait() == 127)
        GTEST_SKIP() << "needs iproute2 and nftables";
    }
    configure({},
              std::string("link set lo up\nlink add switch type bridge\nlink set switch up\naddress add ") +
                  switch_host + "/24 dev switch\n");
    cluster.emplace(cluster_options{
        .nodes = {}, .etcd = etcd_options{.host = switch_host}, .flags = {sample_plugin()}, .tls = true});
    ASSERT_TRUE(
        ended(cluster->meander({"certs", "tls", "a=" + host("a"), "b=" + host("b"), "c=" + host("c")}), 0));
    for (const char* node : {"a", "b", "c"}) {
      add_machine(node);
      cluster->start_node(node, {{.host = host(node), .launcher = on(node)}});
    }
  }

  ~partition() override {
    ::setns(home_network_, CLONE_NEWNET);
    ::close(home_network_);
  }

  static std::string host(const std::string& node) { return "10.77.0." + std::to_string(node[0] - 'a' + 1); }

  /// Drops all packets between the node and these hosts.
  void cut(const std::string& node, const words& hosts) {
    std::string in;
    std::string out;
    for (const std::string& other : hosts) {
      in += "ip saddr " + other + " drop;";
      out += "ip daddr " + other + " drop;";
    }
    scripts_.must(on(node) +
                  words{"nft", "table ip cut { chain in { type filter hook input priority 0;" + in +
                                   "}; chain out { type filter hook output priority 0;" + out + "}; }"});
  }

  void heal(const std::string& node) { scripts_.must(on(node) + words{"nft", "delete table ip cut"}); }

  static words hosts_except(const std::string& node) {
    words hosts{host("a"), host("b"), host("c")};
    std::erase(hosts, host(node));
    return hosts;
  }

  /// The others go on without the node, and it joins them again once the network has healed.
  void isolate_and_heal(const std::string& node, const words& from, const sums_job& job) {
    cut(node, from);
    cluster->avoid(node);
    cluster->await_node(node, false);
    cluster->await_progress(job.name);
    heal(node);
    cluster->await_node(node, true);
  }

  std::optional<process_cluster> cluster;

 private:
  words on(const std::string& node) const {
    return {"nsenter", "--net", "--target", std::to_string(machines_.at(node)->id())};
  }

  void configure(const words& launcher, const std::string& commands) {
    scripts_.must(launcher + words{"ip", "-batch", scripts_.write("commands", commands)});
  }

  /// A process holds the namespace, so that it ends with the test.
  void add_machine(const std::string& node) {
    auto& holder = machines_[node] =
        std::make_unique<child_process>(words{"unshare", "--net", "sh", "-c", "echo ready; exec sleep 600"});
    if (!holder->wait_for_text("ready")) throw std::runtime_error(holder->errors());
    configure({}, "link add to_" + node + " type veth peer name eth0 netns " + std::to_string(holder->id()) +
                      "\nlink set to_" + node + " master switch up\n");
    configure(on(node), "link set lo up\nlink set eth0 up\naddress add " + host(node) + "/24 dev eth0\n");
  }

  int home_network_ = ::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
  workspace scripts_;
  std::map<std::string, std::unique_ptr<child_process>> machines_;
};

TEST(exposure, beyond_loopback_is_refused_without_credentials) {
  // In an empty network namespace, so that a node that is not refused is still not exposed.
  const words sealed_off{"unshare", "--map-root-user", "--net"};
  if (child_process(sealed_off + words{"true"}).wait() != 0) GTEST_SKIP() << "needs network namespaces";
  const workspace here;
  for (const char* address : {"--listen=0.0.0.0:7400", "--http=0.0.0.0:7480"}) {
    EXPECT_TRUE(ended(here.meander({"node", "--name=a", "--data=data", address}, sealed_off), 2,
                      {"beyond loopback", "meander certs", "--insecure"}));
  }
  EXPECT_EQ(here.must({"ls"}), "");
}

TEST_F(partition, of_one_link_is_routed_around_and_loses_nothing) {
  const sums_job job{.live = true};
  job.start(*cluster);

  cut("b", {host("c")});
  ASSERT_TRUE(cluster->process("b").wait_for_text("node 'c': it is relayed through node 'a'"));
  ASSERT_TRUE(cluster->process("c").wait_for_text("node 'b': it is relayed through node 'a'"));
  cluster->await_progress(job.name);
  job.await_output(*cluster);
  heal("b");
  ASSERT_TRUE(cluster->process("b").wait_for_text("the direct link takes over"));
  EXPECT_TRUE(job.ends_unharmed(*cluster));
}

TEST_F(partition, of_the_source_moves_it_and_fences_the_old_one) {
  const sums_job job{.live = true};
  const job_status before = job.start(*cluster);

  isolate_and_heal("b", hosts_except("b") + words{switch_host}, job);
  EXPECT_TRUE(restarted_only({"b"}, before, cluster->await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(*cluster));
}

TEST_F(partition, of_the_controller_from_the_nodes_but_not_from_etcd_elects_another) {
  const std::string controller = cluster->status().controller;
  const sums_job job{.sink = controller, .sink_moves = true, .recovery = "regenerate"};
  job.start(*cluster);

  isolate_and_heal(controller, hosts_except(controller), job);
  EXPECT_TRUE(job.ends_unharmed(*cluster));
}

}  // namespace
}  // namespace meander
