// Relayed links between simulated nodes keep what network.hpp promises.

#include "actors/runtime/net/relay/relaying_network.hpp"

#include <array>
#include <random>

#include "storage/base/codec.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

using relays = std::map<node_id, node_id>;

/// Counts the frames that are sent over direct links.
class counting_network final : public network {
 public:
  counting_network(std::unique_ptr<network> inner, int& sent) : inner_(std::move(inner)), sent_(sent) {}

  std::string address() const override { return inner_->address(); }
  void start(network_listener& listener) override { inner_->start(listener); }
  void connect(const std::string& address) override { inner_->connect(address); }
  void stop_connecting(const std::string& address) override { inner_->stop_connecting(address); }
  void join_cluster(std::uint64_t cluster) override { inner_->join_cluster(cluster); }
  void send(node_id peer, lane priority, std::string frame) override {
    ++sent_;
    inner_->send(peer, priority, std::move(frame));
  }

 private:
  std::unique_ptr<network> inner_;
  int& sent_;
};

std::string address_of(node_id id) {
  return info(id, "n" + std::to_string(id)).address;
}

/// Nodes numbered from 1, each of which wants a link with every other.
template <class Listener>
struct mesh {
  struct member {
    Listener heard;
    std::unique_ptr<relaying_network> net;
  };

  explicit mesh(node_id count, std::uint64_t seed = 1) : size(count), hub(seed, time, time.scheduler()) {
    for (node_id id = 1; id <= size; ++id) start(id);
    time.run_for(5s);
  }

  std::unique_ptr<member> open(const node_info& own) {
    auto made = std::make_unique<member>();
    made->net = std::make_unique<relaying_network>(std::make_unique<counting_network>(hub.open(own), sent),
                                                   own, 2s, time, time.scheduler());
    made->net->start(made->heard);
    return made;
  }
  void start(node_id id, std::uint64_t cluster = 7) {
    nodes.erase(id);
    nodes[id] = open(info(id, "n" + std::to_string(id), cluster, ++boots));
    for (node_id other = 1; other <= size; ++other) at(id).net->connect(address_of(other));
  }
  member& at(node_id id) { return *nodes.at(id); }
  void cut(node_id one, node_id other) {
    hub.partition(address_of(one), address_of(other));
    hub.partition(address_of(other), address_of(one));
  }

  node_id size;
  timeline time;
  simulated_hub hub;
  int sent = 0;
  std::uint64_t boots = 0;
  std::map<node_id, std::unique_ptr<member>> nodes;
};

strings history_with(const recorder& heard, node_id peer) {
  strings kept;
  for (const std::string& each : heard.links()) {
    if (each.ends_with(" " + std::to_string(peer))) kept.push_back(each.substr(0, each.find(' ')));
  }
  return kept;
}

TEST(relaying, sends_nothing_and_sets_no_timer_in_a_healthy_cluster) {
  mesh<recorder> net(4);
  const instant settled = net.time.now();
  net.time.run_until_idle();
  EXPECT_EQ(net.time.now(), settled);
  EXPECT_EQ(net.sent, 0);
}

TEST(relaying, carries_node_infos_and_frames_of_any_size_across_a_cut_and_goes_back_after_it) {
  for (const bool is_one_way : {false, true}) {
    mesh<recorder> net(3);
    net.hub.partition("n1:1", "n2:2");
    if (!is_one_way) net.hub.partition("n2:2", "n1:1");
    net.time.run_for(3500ms);
    EXPECT_FALSE(net.at(2).heard.linked(1));
    net.time.run_for(1500ms);
    EXPECT_EQ(net.at(1).net->relayed(), (relays{{2, 3}}));
    EXPECT_EQ(net.at(2).heard.last_peer(), info(1, "n1", 7));

    const strings frames{"", "\xff", std::string(3'000'000, 'x'), "last"};
    for (const std::string& frame : frames) {
      net.at(1).net->send(2, lane::state, frame);
      net.at(2).net->send(1, lane::bulk, frame);
    }
    net.time.run_for(1h);
    EXPECT_EQ(net.at(3).heard.frames(), strings{});
    net.hub.heal();
    net.time.run_for(200ms);
    for (const node_id end : {1, 2}) {
      EXPECT_TRUE(net.at(end).heard.frames() == frames);
      EXPECT_EQ(history_with(net.at(end).heard, 3 - end), (strings{"up", "down", "up", "down", "up"}));
      EXPECT_EQ(net.at(end).net->relayed(), relays{});
    }
  }
}

TEST(relaying, needs_only_one_end_to_want_the_link) {
  for (const node_id indifferent : {1, 2}) {
    mesh<recorder> net(3);
    net.at(indifferent).net->stop_connecting(address_of(3 - indifferent));
    net.cut(1, 2);
    net.time.run_for(5s);
    EXPECT_TRUE(net.at(1).heard.linked(2) && net.at(2).heard.linked(1));
  }
}

TEST(relaying, lets_control_frames_overtake_on_the_second_leg) {
  mesh<recorder> net(3);
  net.cut(1, 2);
  net.time.run_for(5s);
  net.hub.delay("n3:3", "n2:2", {}, 1000);
  net.at(1).net->send(2, lane::bulk, std::string(1000, 'x'));
  net.time.run_for(10ms);
  net.at(1).net->send(2, lane::control, "urgent");
  net.time.run_for(100ms);
  EXPECT_EQ(net.at(2).heard.frames(), strings{"urgent"});
}

TEST(relaying, turns_to_another_relay_at_once_when_a_leg_breaks) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    mesh<recorder> net(4, seed);
    net.cut(1, 2);
    net.time.run_for(5s);
    const node_id first = net.at(1).net->relayed().at(2);
    if (seed % 2 == 0) {
      net.nodes.erase(first);
    } else {
      net.hub.reset(address_of(first), "n2:2");
    }
    net.time.run_for(300ms);
    for (const node_id end : {1, 2}) {
      EXPECT_EQ(net.at(end).net->relayed(), (relays{{3 - end, 7 - first}})) << seed;
      EXPECT_EQ(history_with(net.at(end).heard, 3 - end), (strings{"up", "down", "up", "down", "up"}))
          << seed;
    }
  }
}

TEST(relaying, takes_one_hop_only) {
  mesh<recorder> net(4);
  for (const auto& [one, other] : {std::pair(1, 3), std::pair(1, 4), std::pair(2, 4)}) net.cut(one, other);
  net.time.run_for(1min);
  EXPECT_EQ(net.at(1).net->relayed(), (relays{{3, 2}}));
  EXPECT_EQ(net.at(4).net->relayed(), (relays{{2, 3}}));
}

TEST(relaying, leaves_out_a_node_that_has_not_joined) {
  for (const node_id stranger : {1, 2, 3}) {
    mesh<recorder> net(3);
    net.cut(1, 2);
    net.start(stranger, 0);
    net.time.run_for(1min);
    EXPECT_FALSE(net.at(1).heard.linked(2) || net.at(2).heard.linked(1)) << stranger;
    EXPECT_EQ(net.at(stranger).heard.refusals(), strings{});
    net.at(stranger).net->join_cluster(7);
    net.time.run_for(17s);
    EXPECT_TRUE(net.at(1).heard.linked(2) && net.at(2).heard.linked(1)) << stranger;
  }
}

TEST(relaying, asks_rarely_for_a_dead_node_and_links_directly_when_it_returns) {
  mesh<recorder> net(3);
  net.nodes.erase(3);
  net.time.run_for(1min);
  net.sent = 0;
  net.time.run_for(160s);
  EXPECT_EQ(net.sent, 2 * 10);
  net.start(3);
  net.time.run_until_idle();
  EXPECT_EQ(history_with(net.at(1).heard, 3), (strings{"up", "down", "up"}));
  EXPECT_EQ(net.at(1).net->relayed(), relays{});
}

TEST(relaying, follows_a_relayed_peer_through_its_restart) {
  mesh<recorder> net(3);
  net.cut(1, 2);
  net.time.run_for(5s);
  net.hub.power_off("n2:2");
  net.start(2);
  net.time.run_for(3s);
  EXPECT_EQ(history_with(net.at(1).heard, 2), (strings{"up", "down", "up", "down", "up"}));
  EXPECT_EQ(net.at(1).heard.last_peer().boot, net.boots);
  EXPECT_EQ(net.at(1).heard.refusals(), strings{});
}

TEST(relaying, keeps_a_relayed_peer_in_its_place_against_a_duplicate) {
  mesh<recorder> net(3);
  net.cut(1, 2);
  net.time.run_for(5s);
  const strings before = net.at(1).heard.links();
  for (const node_info& own : {info(9, "n2", 7), info(2, "copy", 7, 9)}) {
    const auto duplicate = net.open(own);
    duplicate->net->connect("n1:1");
    net.time.run_for(10s);
    EXPECT_TRUE(duplicate->heard.refused_for("duplicate node"));
    net.at(1).net->send(2, lane::control, "for the real one");
    net.time.run_for(1s);
    EXPECT_EQ(duplicate->heard.frames(), strings{});
  }
  EXPECT_EQ(net.at(2).heard.frame_count(), 2U);
  EXPECT_EQ(net.at(1).heard.links(), before);
}

/// Numbers what it sends, and checks that each life of a link delivers a prefix of each lane of one life at
/// the other end.
class sequence_checker : public network_listener {
 public:
  void link_up(const node_info& peer) override {
    EXPECT_TRUE(links_.emplace(peer.id, link{.life = ++lives}).second);
    ++changes;
    send_to(peer.id);
  }
  void link_down(node_id peer, const std::string& /*cause*/) override {
    EXPECT_EQ(links_.erase(peer), 1U);
    ++changes;
  }
  void received(node_id peer, std::string frame) override {
    ASSERT_TRUE(links_.contains(peer));
    link& from = links_.at(peer);
    const auto [life, priority, number] = *decode<std::array<std::uint64_t, 3>>(frame);
    if (from.peer_life == 0) {
      EXPECT_TRUE(peer_lives_.insert(life).second);
      from.peer_life = life;
    }
    EXPECT_EQ(life, from.peer_life);
    EXPECT_EQ(number, from.received.at(priority)++);
  }
  void link_failed(const std::string& /*address*/, const failure& cause) override {
    EXPECT_NE(cause.what, failure::kind::invalid) << cause.message;
  }

  void send_to(node_id peer) {
    if (net == nullptr || !links_.contains(peer)) return;
    link& to = links_.at(peer);
    for (std::uint64_t priority = 0; priority < lane_count; ++priority)
      net->send(peer, static_cast<lane>(priority), encode(std::array{to.life, priority, to.sent}));
    ++to.sent;
  }
  /// How many frames have come in the bulk lane of the present link, if there is one.
  std::optional<std::uint64_t> count_from(node_id peer) const {
    return links_.contains(peer) ? std::optional(links_.at(peer).received[1]) : std::nullopt;
  }

  network* net = nullptr;
  int changes = 0;

 private:
  struct link {
    std::uint64_t life = 0;
    std::uint64_t sent = 0;
    std::uint64_t peer_life = 0;
    std::array<std::uint64_t, lane_count> received{};
  };

  static inline std::uint64_t lives = 0;
  std::map<node_id, link> links_;
  std::set<std::uint64_t> peer_lives_;
};

class random_mesh : public mesh<sequence_checker> {
 public:
  explicit random_mesh(std::uint64_t seed) : mesh(5, seed), random_(seed) {}

  void strike() {
    const node_id one = 1 + random_() % size;
    const node_id other = 1 + (one + random_() % (size - 1)) % size;
    const std::string from = address_of(one);
    const std::string to = address_of(other);
    const auto choice = random_() % 12;
    if (choice < 4) {
      hub.partition(from, to);
      blocked_.emplace(one, other);
    } else if (choice < 7 && !blocked_.empty()) {
      const auto ends = blocked_.extract(std::next(blocked_.begin(), random_() % blocked_.size())).value();
      hub.heal(address_of(ends.first), address_of(ends.second));
    } else if (choice == 7) {
      hub.delay(from, to, std::chrono::milliseconds(random_() % 300), 2000);
    } else if (choice == 8) {
      hub.half_open(from, to);
    } else if (choice == 9) {
      hub.reset(from, to);
    } else if (choice == 10) {
      hub.pause(from);
      time.scheduler()(std::chrono::milliseconds(random_() % 4000), [this, from] { hub.resume(from); });
    } else {
      if (random_() % 2 == 0) hub.power_off(from);
      start(one);
    }
    for (auto rounds = random_() % 6; rounds > 0; --rounds) {
      send_everywhere();
      time.run_for(duration(random_() % (random_() % 2 == 0 ? 1000 : 2'000'000)));
    }
  }

  void send_everywhere() {
    for (const auto& [id, each] : nodes) {
      each->heard.net = each->net.get();
      for (node_id other = 1; other <= size; ++other) each->heard.send_to(other);
    }
  }

  /// Exactly the pairs that have a way are linked, directly if they can be, and it stays so.
  void expect_settled(node_id id) {
    const sequence_checker& heard = at(id).heard;
    const sequence_checker before = at(id).heard;
    send_everywhere();
    time.run_for(20s);
    EXPECT_EQ(heard.changes, before.changes);
    for (node_id peer = 1; peer <= size; ++peer) {
      bool has_relay = false;
      for (node_id third = 1; third <= size; ++third)
        has_relay |= is_direct(id, third) && is_direct(third, peer);
      const bool is_relayed = peer != id && has_relay && !is_direct(id, peer);
      EXPECT_EQ(at(id).net->relayed().contains(peer), is_relayed);
      ASSERT_EQ(heard.count_from(peer).has_value(), is_relayed || is_direct(id, peer));
      if (before.count_from(peer)) {
        EXPECT_EQ(heard.count_from(peer), *before.count_from(peer) + 1);
      }
    }
  }

 private:
  bool is_direct(node_id one, node_id other) const {
    return one != other && !blocked_.contains({one, other}) && !blocked_.contains({other, one});
  }

  std::mt19937_64 random_;
  std::set<std::pair<node_id, node_id>> blocked_;
};

TEST(relaying, keeps_the_contract_through_random_faults_and_settles) {
  std::size_t relayed = 0;
  for (std::uint64_t seed = 1; seed <= 30 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    random_mesh net(seed);
    for (int count = 0; count < 30; ++count) net.strike();
    net.time.run_for(30s);
    for (node_id id = 1; id <= net.size; ++id) {
      net.expect_settled(id);
      relayed += net.at(id).net->relayed().size();
    }
  }
  EXPECT_GT(relayed, 30U);
}

}  // namespace
}  // namespace meander::net_test
