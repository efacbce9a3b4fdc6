// The state machines of relayed links, one frame at a time.

#include "actors/runtime/net/relay/link_router.hpp"

#include <array>

#include "storage/base/codec.hpp"
#include "storage/base/overloaded.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

/// Node 5 of cluster 7, which has had direct links with nodes 1 and 9 for long.
class routed_node : public testing::Test {
 protected:
  using kind = relay_trailer::kind;

  routed_node() {
    router.link_up(info(1, "low"), now);
    router.link_up(info(9, "high"), now);
    now += 10s;
    transcript();
  }

  /// What it has sent, and then what it has for its user, since the last call.
  strings transcript() {
    const overloaded describe{
        [](const link_router::up& up) {
          return "up " + up.peer.name + " via " + up.relay_name.value_or("-");
        },
        [](const link_router::down& down) { return "down " + std::to_string(down.peer); },
        [](const link_router::arrival& got) { return std::to_string(got.peer) + " says " + got.frame; },
        [](const link_router::refusal& refusal) { return "refusal at " + refusal.address; }};
    while (const auto next = router.take_event()) lines_.push_back(std::visit(describe, *next));
    return std::exchange(lines_, {});
  }

  strings hear(node_id from, const relay_trailer& trailer, const std::string& body = {}) {
    const auto arrive = [&](node_id, lane, std::string frame) {
      router.received(from, std::move(frame), now);
    };
    send_with_trailer(arrive, 5, trailer, body);
    return transcript();
  }
  strings offer(node_id from, std::uint64_t number, const node_info& peer) {
    return hear(from, {kind::offer, number}, encode(peer));
  }
  strings query(node_id from, std::uint64_t cluster, const std::string& address) {
    return hear(from, {kind::query}, encode(relay_query{cluster, address}));
  }

  instant now{};
  std::string last_sent;
  link_router router{info(5, "self", 7), 2s, std::bind_front(&routed_node::note, this)};

 private:
  void note(node_id to, lane /*priority*/, std::string frame) {
    constexpr std::array names{"escaped", "refusal", "query",    "accept", "close",
                               "forward", "offer",   "accepted", "closed", "forwarded"};
    const auto trailer = ends_like_trailer(frame) ? take_trailer(frame) : std::nullopt;
    const std::string what =
        trailer ? names.at(static_cast<std::size_t>(trailer->what)) + (" " + std::to_string(trailer->circuit))
                : "plain";
    lines_.push_back(what + " to " + std::to_string(to));
    last_sent = std::move(frame);
  }

  strings lines_;
};

TEST_F(routed_node, passes_a_direct_frame_in_the_buffer_that_it_came_in) {
  std::string frame(1000, 'x');
  const void* const buffer = frame.data();
  router.send(1, lane::bulk, std::move(frame));
  EXPECT_EQ(transcript(), strings{"plain to 1"});
  EXPECT_EQ(last_sent.data(), buffer);
  EXPECT_EQ(last_sent.size(), 1000U);

  router.received(1, std::move(last_sent), now);
  const auto arrived = router.take_event();
  ASSERT_TRUE(arrived);
  EXPECT_EQ(std::get<link_router::arrival>(*arrived).frame.data(), buffer);
}

TEST_F(routed_node, escapes_a_frame_that_ends_like_a_trailer) {
  router.send(1, lane::bulk, "\xff");
  EXPECT_EQ(transcript(), strings{"escaped 0 to 1"});
  EXPECT_EQ(hear(1, {kind::escaped}, last_sent), strings{"1 says \xff"});
}

TEST_F(routed_node, as_a_relay_offers_to_the_higher_id_first_and_forwards_until_a_leg_breaks) {
  EXPECT_EQ(query(1, 7, "high:9"), strings{"offer 1 to 9"});
  EXPECT_EQ(*decode<node_info>(last_sent), info(1, "low", 7));
  EXPECT_EQ(query(9, 7, "low:1"), strings{});
  EXPECT_EQ(hear(9, {kind::accept, 1}), strings{"offer 1 to 1"});
  EXPECT_EQ(hear(1, {kind::accept, 1}), strings{"accepted 1 to 9"});
  EXPECT_EQ(hear(1, {kind::forward, 1, lane::state}, "hello"), strings{"forwarded 1 to 9"});
  EXPECT_EQ(last_sent, "hello");

  router.link_down(9, "cut", now);
  EXPECT_EQ(transcript(), (strings{"closed 1 to 1", "down 9"}));
  router.link_up(info(9, "high"), now);
  transcript();
  EXPECT_EQ(hear(1, {kind::forward, 1}, "late"), strings{});
}

TEST_F(routed_node, as_a_relay_serves_only_its_cluster_over_direct_links_that_have_lasted) {
  EXPECT_EQ(query(1, 0, "high:9"), strings{});
  EXPECT_EQ(query(1, 8, "high:9"), strings{});
  EXPECT_EQ(query(1, 7, "low:1"), strings{});
  EXPECT_EQ(offer(9, 1, info(6, "far", 7)), (strings{"accept 1 to 9", "up far via high"}));
  EXPECT_EQ(query(1, 7, "far:6"), strings{});

  router.link_up(info(2, "new"), now);
  transcript();
  EXPECT_EQ(query(1, 7, "new:2"), strings{});
  EXPECT_EQ(query(2, 7, "low:1"), strings{});
  now += 2s;
  EXPECT_EQ(query(2, 7, "low:1"), strings{"offer 1 to 2"});
  EXPECT_EQ(hear(9, {kind::forward, 1}, "not its circuit"), strings{});
}

TEST_F(routed_node, takes_one_circuit_of_two_and_lets_a_frame_stand_for_the_acceptance) {
  EXPECT_EQ(offer(1, 4, info(3, "far", 7)), strings{"accept 4 to 1"});
  EXPECT_EQ(offer(9, 4, info(3, "far", 7)), strings{"close 4 to 9"});
  router.send(3, lane::control, "too early");
  EXPECT_EQ(hear(9, {kind::forwarded, 4}, "by the other relay"), strings{});
  EXPECT_EQ(hear(1, {kind::forwarded, 4, lane::bulk}, "first"), (strings{"up far via low", "3 says first"}));
  EXPECT_EQ(hear(1, {kind::accepted, 4}), strings{});
  EXPECT_EQ(router.relayed(), (std::map<node_id, node_id>{{3, 1}}));
}

TEST_F(routed_node, sends_nothing_on_the_next_link_until_its_user_has_heard_of_it) {
  offer(9, 1, info(6, "far", 7));
  router.link_up(info(6, "far"), now);
  EXPECT_TRUE(std::holds_alternative<link_router::down>(router.take_event().value()));
  router.send(6, lane::control, "meant for the circuit");
  EXPECT_EQ(transcript(), (strings{"close 1 to 9", "up far via -"}));
  router.send(6, lane::control, "direct");
  EXPECT_EQ(hear(9, {kind::forwarded, 1}, "late"), strings{"plain to 6"});
}

TEST_F(routed_node, refuses_a_circuit_to_another_cluster_or_a_duplicate) {
  for (const node_info& peer :
       {info(6, "far", 8), info(6, "self", 7), info(5, "far", 7, 2), info(7, "low", 7), info(9, "far", 7)}) {
    EXPECT_EQ(offer(1, 1, peer), (strings{"close 1 to 1", "refusal at " + peer.address}));
  }
  EXPECT_EQ(offer(1, 1, info(9, "high", 7, 2)), strings{"close 1 to 1"});
  EXPECT_EQ(router.relayed().size(), 0U);
}

TEST_F(routed_node, holds_a_rival_of_a_relayed_peer_until_that_is_gone) {
  offer(9, 1, info(6, "far", 7));
  node_info moved = info(6, "far", 7, 2);
  moved.address = "elsewhere:6";
  router.link_up(moved, now);
  router.received(6, "first", now);
  router.send(6, lane::control, "to the incumbent");
  EXPECT_EQ(transcript(), (strings{"refusal 0 to 6", "forward 1 to 9", "refusal at elsewhere:6"}));
  EXPECT_EQ(hear(9, {kind::closed, 1}, encode(failure{failure::kind::unavailable, "gone"})),
            (strings{"down 6", "up far via -", "6 says first"}));
}

TEST_F(routed_node, holds_only_so_much_of_a_rival) {
  offer(9, 1, info(6, "far", 7));
  router.link_up(info(7, "far"), now);
  transcript();
  router.received(7, std::string(link_router::max_held_bytes, 'x'), now);
  strings seen = transcript();
  seen.back().resize(8);
  EXPECT_EQ(seen, (strings{"close 1 to 9", "down 6", "up far via -", "7 says x"}));
}

TEST_F(routed_node, ignores_malformed_frames) {
  router.received(1, "\xff", now);
  EXPECT_EQ(hear(1, {static_cast<kind>(99)}), strings{});
  EXPECT_EQ(hear(1, {kind::escaped, 0, static_cast<lane>(3)}), strings{});
  for (const kind what : {kind::query, kind::accept, kind::close, kind::offer, kind::accepted, kind::closed})
    EXPECT_EQ(hear(1, {what, 1}, "?"), strings{});
}

}  // namespace
}  // namespace meander::net_test
