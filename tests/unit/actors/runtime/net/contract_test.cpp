// What network.hpp promises, of every network.

#include <filesystem>
#include <thread>

#include "actors/runtime/net/relay/relaying_network.hpp"
#include "tests/support/outcomes.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

class network_contract : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<test_node> open(node_info own, const std::string& address = "") {
    if (!address.empty()) own.address = address;
    if (GetParam() == "simulated") return started(hub_.open(own));
    if (GetParam() == "relaying")
      return started(std::make_unique<relaying_network>(hub_.open(own), own, 2s, time_, time_.scheduler()));
    auto settings = loopback(own);
    if (!address.empty()) settings.listen = address;
    if (GetParam() == "tls") settings.tls = certificates_.files_of(own.name);
    return started(settings);
  }

  bool eventually(const std::function<bool()>& holds) {
    const bool is_real = GetParam() == "tcp" || GetParam() == "tls";
    return is_real ? recorder::eventually(holds) : time_.run_until(holds);
  }

  bool link(test_node& from, test_node& to) {
    const auto ups = std::pair(from.heard.links().size(), to.heard.links().size());
    from.net->connect(to.net->address());
    return eventually(
        [&] { return from.heard.links().size() > ups.first && to.heard.links().size() > ups.second; });
  }

  bool both_refuse(test_node& from, test_node& to, const std::string& cause) {
    from.net->connect(to.net->address());
    return eventually([&] { return from.heard.refused_for(cause) && to.heard.refused_for(cause); });
  }

 private:
  certificate_folder certificates_;
  timeline time_;
  simulated_hub hub_{1, time_, time_.scheduler()};
};

TEST_P(network_contract, carries_node_infos_and_frames_of_any_size_in_order) {
  auto described = info(1, "a", 7);
  described.labels = {{"zone", "north"}};
  described.plugins = {{"flood.so", 42}};
  const auto a = open(described);
  const auto b = open(info(2, "b"));
  a->net->send(2, lane::bulk, "lost, since there is no link");
  ASSERT_TRUE(link(*a, *b));
  described.address = a->net->address();
  EXPECT_EQ(b->heard.last_peer(), described);

  strings sent;
  for (const auto priority : {lane::bulk, lane::control, lane::state}) {
    for (const std::size_t size : {0, 1, 65535, 65536, 65537, 131072, 3'000'000, 0}) {
      std::string frame(size, '\0');
      for (std::size_t at = 0; at < size; at += 97) frame[at] = static_cast<char>(at / 97 + sent.size());
      sent.push_back(frame);
      a->net->send(2, priority, std::move(frame));
    }
    ASSERT_TRUE(eventually([&] { return b->heard.frame_count() == sent.size(); }));
  }
  EXPECT_TRUE(b->heard.frames() == sent);
}

TEST_P(network_contract, nodes_that_all_dial_everyone_get_one_link_per_pair) {
  std::vector<std::unique_ptr<test_node>> nodes;
  for (node_id id = 1; id <= 4; ++id) nodes.push_back(open(info(id, "n" + std::to_string(id))));
  for (const auto& from : nodes) {
    for (const auto& to : nodes) from->net->connect(to->net->address());
  }
  for (const auto& each : nodes) {
    ASSERT_TRUE(eventually([&] { return each->heard.links().size() == 3; }));
    for (node_id id = 1; id <= 4; ++id) each->net->send(id, lane::control, "hello");
  }
  for (const auto& each : nodes) {
    ASSERT_TRUE(eventually([&] { return each->heard.frame_count() == 3; }));
    EXPECT_EQ(each->heard.links().size(), 3U);
    EXPECT_EQ(each->heard.refusals(), strings{});
    EXPECT_EQ(each->heard.outages(), strings{});
  }
}

TEST_P(network_contract, leaves_no_socket_open_when_it_ends_as_it_dials) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto peer = open(info(1, "peer"));
  const auto before = open_files();
  for (node_id id = 2; id < 42; ++id) {
    const auto caller = open(info(id, "caller"));
    caller->net->connect(peer->net->address());
    caller->net->stop_connecting(peer->net->address());
    for (node_id turn = 0; turn < id; ++turn) std::this_thread::yield();
  }
  EXPECT_TRUE(comes_true([&] { return open_files() <= before; })) << open_files() - before;
}

TEST_P(network_contract, links_again_with_a_peer_that_restarts_at_the_same_address) {
  const auto a = open(info(1, "a"));
  auto b = open(info(2, "b"));
  const auto address = b->net->address();
  ASSERT_TRUE(link(*a, *b));
  b.reset();
  ASSERT_TRUE(eventually([&] { return !a->heard.outages().empty(); }));
  EXPECT_EQ(a->heard.last_cause(), "the peer closed the connection");
  a->net->send(2, lane::control, "lost");

  b = open(info(2, "b", 0, 2), address);
  ASSERT_TRUE(eventually([&] { return a->heard.linked(2); }));
  a->net->send(2, lane::control, "after");
  ASSERT_TRUE(eventually([&] { return b->heard.frame_count() > 0; }));
  EXPECT_EQ(b->heard.frames(), strings{"after"});
  EXPECT_EQ(a->heard.links(), (strings{"up 2", "down 2", "up 2"}));
  EXPECT_EQ(a->heard.last_peer().boot, 2U);
}

TEST_P(network_contract, refuses_another_cluster_and_duplicates_and_keeps_its_link) {
  const auto a = open(info(5, "a", 7));
  const auto b = open(info(2, "b", 7));
  ASSERT_TRUE(link(*a, *b));
  const std::vector<std::pair<node_info, std::string>> cases{
      {info(3, "c", 8), "another cluster"},      {info(4, "a"), "duplicate node name"},
      {info(1, "b"), "duplicate node name"},     {info(9, "b"), "duplicate node name"},
      {info(2, "d", 7, 2), "duplicate node id"}, {info(5, "e", 7, 2), "duplicate node id"},
  };
  for (const auto& [intruding, cause] : cases) {
    const auto intruder = open(intruding);
    EXPECT_TRUE(both_refuse(*intruder, *a, cause)) << cause;
    EXPECT_EQ(intruder->heard.links(), strings{});
  }
  EXPECT_EQ(a->heard.links(), strings{"up 2"});
}

TEST_P(network_contract, drops_a_link_when_the_two_join_different_clusters) {
  const auto a = open(info(1, "a"));
  const auto b = open(info(2, "b"));
  ASSERT_TRUE(link(*a, *b));
  a->net->join_cluster(7);
  b->net->join_cluster(8);
  EXPECT_TRUE(both_refuse(*a, *b, "another cluster"));
  EXPECT_EQ(a->heard.links(), (strings{"up 2", "down 2"}));
  EXPECT_EQ(b->heard.links(), (strings{"up 1", "down 1"}));
}

INSTANTIATE_TEST_SUITE_P(networks, network_contract, testing::Values("simulated", "relaying", "tcp", "tls"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace meander::net_test
