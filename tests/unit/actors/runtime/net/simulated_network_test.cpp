#include <random>

#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

class simulated_pair : public testing::Test {
 protected:
  simulated_pair() {
    a->net->connect("b:2");
    time.run_until_idle();
  }

  void send_numbers(int count) {
    for (int each = 0; each < count; ++each) a->net->send(2, lane::bulk, std::to_string(each));
  }

  void expect_one_relink() {
    time.run_until_idle();
    EXPECT_EQ(a->heard.links(), (strings{"up 2", "down 2", "up 2"}));
    EXPECT_EQ(b->heard.links(), (strings{"up 1", "down 1", "up 1"}));
  }

  timeline time;
  simulated_hub hub{3, time, time.scheduler()};
  std::unique_ptr<test_node> a = started(hub.open(info(1, "a")));
  std::unique_ptr<test_node> b = started(hub.open(info(2, "b")));
};

TEST_F(simulated_pair, a_short_partition_only_stalls_frames) {
  hub.partition("a:1", "b:2");
  send_numbers(2);
  b->net->send(1, lane::bulk, "the other way");
  time.run_for(1s);
  EXPECT_EQ(a->heard.frame_count(), 1U);
  EXPECT_EQ(b->heard.frame_count(), 0U);
  hub.heal();
  time.run_until_idle();
  EXPECT_EQ(b->heard.frames(), (strings{"0", "1"}));
  EXPECT_EQ(b->heard.links(), strings{"up 1"});
}

TEST_F(simulated_pair, each_end_of_a_long_partition_times_out_by_itself) {
  hub.partition("a:1", "b:2");
  send_numbers(2);
  time.run_for(1700ms);
  EXPECT_TRUE(b->heard.linked(1));
  time.run_for(400ms);
  EXPECT_FALSE(b->heard.linked(1));
  EXPECT_TRUE(a->heard.linked(2));
  time.run_until_idle();
  EXPECT_EQ(a->heard.last_cause(), "nothing heard for 2000 ms");
  EXPECT_EQ(a->heard.outages(), strings{"cannot connect to b:2: Connection timed out"});
  hub.heal("a:1", "b:2");
  expect_one_relink();
  EXPECT_EQ(b->heard.frames(), strings{});
}

TEST_F(simulated_pair, control_frames_overtake_bulk_under_a_bandwidth_cap) {
  hub.delay("a:1", "b:2", 10ms, 1'000'000);
  a->net->send(2, lane::bulk, std::string(5'000'000, 'x'));
  a->net->send(2, lane::control, "credit");
  time.run_for(9ms);
  EXPECT_EQ(b->heard.frames(), strings{});
  time.run_for(5s);
  EXPECT_EQ(b->heard.frames(), strings{"credit"});
  time.run_for(10ms);
  EXPECT_EQ(b->heard.frame_count(), 2U);
}

TEST_F(simulated_pair, bulk_and_state_share_a_bandwidth_cap) {
  hub.delay("a:1", "b:2", 10ms, 1'000'000);
  a->net->send(2, lane::state, std::string(5'000'000, 'x'));
  a->net->send(2, lane::bulk, std::string(1'000'000, 'y'));
  time.run_for(2s);
  EXPECT_EQ(b->heard.frame_count(), 0U);
  time.run_for(100ms);
  ASSERT_EQ(b->heard.frame_count(), 1U);
  EXPECT_EQ(b->heard.frames()[0].size(), 1'000'000U);
}

TEST_F(simulated_pair, a_reset_loses_a_suffix) {
  send_numbers(1000);
  hub.reset("a:1", "b:2");
  expect_one_relink();
  const auto frames = b->heard.frames();
  EXPECT_LT(frames.size(), 1000U);
  for (std::size_t at = 0; at < frames.size(); ++at) EXPECT_EQ(frames[at], std::to_string(at));
}

TEST_F(simulated_pair, a_reconnect_replaces_a_half_open_link) {
  hub.half_open("a:1", "b:2");
  b->net->send(1, lane::control, "into the void");
  expect_one_relink();
  EXPECT_EQ(b->heard.last_cause(), "the peer reconnected");
  EXPECT_EQ(a->heard.frames(), strings{});
}

TEST_F(simulated_pair, a_paused_node_hears_nothing_until_it_resumes) {
  hub.pause("b:2");
  time.run_until_idle();
  EXPECT_FALSE(a->heard.linked(2));
  EXPECT_EQ(b->heard.links(), strings{"up 1"});
  hub.resume("b:2");
  expect_one_relink();
}

TEST_F(simulated_pair, a_power_cut_goes_unseen_until_the_node_is_back) {
  hub.power_off("b:2");
  time.run_for(1s);
  EXPECT_TRUE(a->heard.linked(2));
  b = started(hub.open(info(2, "b", 0, 2)));
  b->net->connect("a:1");
  time.run_for(10ms);
  EXPECT_EQ(a->heard.links(), (strings{"up 2", "down 2", "up 2"}));
  EXPECT_EQ(a->heard.last_cause(), "the peer restarted");
}

/// Three nodes under random faults. Returns all that they heard.
strings run_random_faults(std::uint64_t seed) {
  constexpr node_id count = 3;
  timeline time;
  simulated_hub hub(seed, time, time.scheduler());
  std::mt19937_64 random(seed);
  const auto address = [](node_id id) { return info(id, "n" + std::to_string(id)).address; };
  std::map<node_id, std::unique_ptr<test_node>> nodes;
  const auto boot = [&](node_id id) {
    nodes.erase(id);
    nodes[id] = started(hub.open(info(id, "n" + std::to_string(id), 0, random())));
    for (node_id peer = 1; peer <= count; ++peer) nodes[id]->net->connect(address(peer));
  };
  for (node_id id = 1; id <= count; ++id) boot(id);

  for (int round = 0; round < 60; ++round) {
    const node_id one = 1 + random() % count;
    const node_id other = 1 + (one + random() % (count - 1)) % count;
    nodes[one]->net->send(other, random() % 2 == 0 ? lane::bulk : lane::control, std::to_string(round));
    const std::vector<std::function<void()>> faults{
        [&] { hub.partition(address(one), address(other)); },
        [&] { hub.delay(address(one), address(other), 30ms, 1000); },
        [&] { hub.reset(address(one), address(other)); },
        [&] { hub.half_open(address(one), address(other)); },
        [&] { hub.pause(address(one)); },
        [&] { hub.resume(address(one)); },
        [&] { hub.heal(); },
        [&] { boot(one); },
        [&] {
          hub.power_off(address(one));
          boot(one);
        },
    };
    faults[random() % faults.size()]();
    time.run_for(duration(std::int64_t{1} << (random() % 23)));
  }
  hub.heal();
  for (node_id id = 1; id <= count; ++id) hub.resume(address(id));
  time.run_until_idle();

  for (const auto& [id, node] : nodes) {
    for (node_id peer = 1; peer <= count; ++peer) node->net->send(peer, lane::bulk, "healed");
  }
  time.run_until_idle();
  strings heard{std::to_string(time.now().count())};
  for (const auto& [id, node] : nodes) {
    EXPECT_EQ(std::ranges::count(node->heard.frames(), "healed"), count - 1);
    EXPECT_EQ(node->heard.refusals(), strings{});
    for (const auto& part : {node->heard.links(), node->heard.frames()}) {
      heard.insert(heard.end(), part.begin(), part.end());
    }
  }
  return heard;
}

TEST(simulated_network, recovers_from_random_faults_and_replays_from_the_seed) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_EQ(run_random_faults(seed), run_random_faults(seed));
  }
}

}  // namespace
}  // namespace meander::net_test
