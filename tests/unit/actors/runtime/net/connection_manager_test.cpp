#include "actors/runtime/net/connection_manager.hpp"

#include <deque>
#include <random>

#include "storage/base/codec.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

/// Connection managers joined by pipes in memory, which move their bytes in a seeded order and in pieces of
/// any size.
class rig {
 public:
  struct station final : transport {
    station(rig& all, const node_info& own, const link_settings& settings)
        : all(all), address(own.address), manager(own, settings, all.time, *this, heard) {}

    void dial(const std::string& to) override { all.dials_.emplace_back(this, to); }
    void write(connection_id id, std::vector<char>& bytes) override {
      all.ends[id].unsent.append(bytes.data(), bytes.size());
      bytes.clear();
    }
    void finish_writing(connection_id id) override { all.ends[id].finished = true; }
    void close(connection_id id) override { all.ends[id].owner = nullptr; }

    rig& all;
    std::string address;
    recorder heard;
    connection_manager manager;
    bool frozen = false;
  };

  /// Ends 2n and 2n + 1 make a connection.
  struct pipe_end {
    station* owner = nullptr;
    std::string unsent;
    bool finished = false;
    bool cut = false;
  };

  explicit rig(std::uint64_t seed = 0) : random_(seed) {}

  station& add(const node_info& own, const link_settings& settings = {}) {
    return stations_.emplace_back(*this, own, settings);
  }

  /// A connection to `callee` from something that says `bytes`, and no more.
  connection_id stranger(station& callee, const std::string& bytes) {
    const auto id = std::ssize(ends);
    ends.push_back({.owner = &callee});
    ends.push_back({.cut = true});
    callee.manager.accepted(id, "stranger");
    if (!bytes.empty()) callee.manager.received(id, bytes);
    return id;
  }

  /// Makes one thing happen, if anything can.
  bool step() {
    for (auto& each : stations_) {
      if (!each.frozen) each.manager.advance();
    }
    std::vector<std::size_t> ready;
    for (std::size_t id = 0; id < ends.size(); ++id) {
      const auto& from = ends[id];
      const auto* const to = ends[id ^ 1].owner;
      const bool has_news = !from.unsent.empty() || from.finished || from.owner == nullptr;
      if (has_news && !from.cut && to != nullptr && !to->frozen) ready.push_back(id);
    }
    if (ready.empty() && dials_.empty()) return false;
    const auto choice = random_() % (ready.size() + (dials_.empty() ? 0 : 1));
    choice < ready.size() ? move_bytes(ready[choice]) : complete_dial();
    return true;
  }

  void run_for(duration span) {
    for (const auto end = time.now() + span; time.now() < end; time.run_for(10ms)) {
      while (step()) {
      }
    }
  }

  timeline time;
  std::deque<pipe_end> ends;

 private:
  void move_bytes(std::size_t id) {
    auto& from = ends[id];
    auto& to = ends[id ^ 1].owner;
    if (from.unsent.empty()) return std::exchange(to, nullptr)->manager.closed(id ^ 1);
    const auto piece = from.unsent.substr(0, 1 + random_() % (2 * from.unsent.size()));
    from.unsent.erase(0, piece.size());
    to->manager.received(id ^ 1, piece);
    if (from.unsent.empty() && from.owner != nullptr) from.owner->manager.written(id);
  }

  void complete_dial() {
    const auto [caller, address] = dials_.front();
    dials_.pop_front();
    for (auto& callee : stations_) {
      if (callee.address != address || callee.frozen) continue;
      const auto id = std::ssize(ends);
      ends.push_back({.owner = caller});
      ends.push_back({.owner = &callee});
      caller->manager.dialled(id, address);
      return callee.manager.accepted(id + 1, "host");
    }
    caller->manager.dial_failed(address, {failure::kind::unavailable, "nobody there"});
  }

  std::mt19937_64 random_;
  std::deque<station> stations_;
  std::deque<std::pair<station*, std::string>> dials_;
};

class linked_pair : public testing::Test {
 protected:
  linked_pair() {
    a.manager.connect("b:2");
    net.run_for(10ms);
  }

  rig net;
  rig::station& a = net.add(info(1, "a"), {.max_handshakes = 4, .queue_bound_bytes = 10'000'000});
  rig::station& b = net.add(info(2, "b"));
};

TEST(connection_manager, two_nodes_that_dial_at_once_neither_flap_nor_lose_a_frame) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    rig net(seed);
    auto& a = net.add(info(1, "a"));
    auto& b = net.add(info(2, "b"));
    a.manager.connect("b:2");
    b.manager.connect("a:1");
    strings from_a, from_b;
    for (int step = 0; net.step(); ++step) {
      const auto frame = std::to_string(step);
      if (a.heard.linked(2) && from_a.size() < 9) a.manager.send(2, lane::bulk, from_a.emplace_back(frame));
      if (b.heard.linked(1) && from_b.size() < 9) b.manager.send(1, lane::bulk, from_b.emplace_back(frame));
    }
    net.run_for(300ms);
    ASSERT_EQ(a.heard.links(), strings{"up 2"});
    ASSERT_EQ(b.heard.links(), strings{"up 1"});
    ASSERT_EQ(b.heard.frames(), from_a);
    ASSERT_EQ(a.heard.frames(), from_b);
    ASSERT_EQ(std::ranges::count_if(net.ends, [](const auto& end) { return end.owner != nullptr; }), 2);
    ASSERT_EQ(a.heard.outages().size() + b.heard.outages().size(), 0U);
  }
}

TEST(connection_manager, a_reconnect_from_either_end_replaces_a_half_open_link) {
  for (const node_id aware_id : {1, 3}) {
    rig net;
    auto& aware = net.add(info(aware_id, "aware"));
    auto& unaware = net.add(info(2, "unaware"));
    aware.manager.connect("unaware:2");
    net.run_for(10ms);
    net.ends[0] = {.cut = true};
    aware.manager.closed(0);
    net.run_for(30ms);
    const auto id = std::to_string(aware_id);
    EXPECT_EQ(unaware.heard.links(), (strings{"up " + id, "down " + id, "up " + id}));
    EXPECT_EQ(unaware.heard.last_cause(), "the peer reconnected");
    EXPECT_TRUE(aware.heard.linked(2));
  }
}

TEST_F(linked_pair, heartbeats_keep_an_idle_link_and_a_frozen_node_recovers) {
  net.run_for(10s);
  b.frozen = true;
  net.run_for(1700ms);
  EXPECT_EQ(a.heard.links(), strings{"up 2"});
  net.run_for(5s);
  EXPECT_EQ(a.heard.last_cause(), "nothing heard for 2000 ms");
  EXPECT_EQ(a.heard.outages(), strings{"nobody there"});
  b.frozen = false;
  net.run_for(120ms);
  EXPECT_EQ(a.heard.links(), (strings{"up 2", "down 2", "up 2"}));
  EXPECT_EQ(b.heard.links(), (strings{"up 1", "down 1", "up 1"}));
}

TEST_F(linked_pair, nodes_that_were_frozen_together_keep_their_link) {
  net.time.run_for(60s);
  net.run_for(5s);
  EXPECT_EQ(a.heard.links(), strings{"up 2"});
}

TEST_F(linked_pair, a_restart_at_the_same_address_does_not_wait_for_the_timeout) {
  b.frozen = true;
  net.add(info(2, "b", 0, 2)).manager.connect("a:1");
  net.run_for(120ms);
  EXPECT_EQ(a.heard.links(), (strings{"up 2", "down 2", "up 2"}));
  EXPECT_EQ(a.heard.last_cause(), "the peer restarted");
}

TEST_F(linked_pair, a_successor_elsewhere_waits_for_the_timeout_and_is_not_called_a_duplicate) {
  b.frozen = true;
  auto& successor = net.add(info(3, "b"));
  successor.manager.connect("a:1");
  net.run_for(2100ms);
  EXPECT_EQ(a.heard.links(), (strings{"up 2", "down 2", "up 3"}));
  EXPECT_EQ(successor.heard.refusals(), strings{});
}

TEST_F(linked_pair, stops_dialling_when_told_to) {
  a.manager.stop_connecting("b:2");
  net.ends[1].finished = true;
  net.run_for(1s);
  EXPECT_EQ(a.heard.links(), (strings{"up 2", "down 2"}));
}

TEST_F(linked_pair, on_a_slow_link_control_overtakes_and_any_byte_is_a_sign_of_life) {
  a.manager.send(2, lane::bulk, std::string(1'000'000, 'x'));
  net.ends[0].cut = true;
  auto& unsent = net.ends[0].unsent;
  for (int second = 0; second < 5; ++second) {
    net.run_for(1s);
    b.manager.received(1, unsent.substr(0, 1));
    unsent.erase(0, 1);
  }
  EXPECT_LE(unsent.size(), wire::max_chunk_bytes + wire::header_bytes);
  a.manager.send(2, lane::control, "credit");
  net.ends[0].cut = false;
  net.run_for(10ms);
  ASSERT_EQ(b.heard.frame_count(), 2U);
  EXPECT_EQ(b.heard.frames()[0], "credit");
  EXPECT_EQ(b.heard.links(), strings{"up 1"});
}

TEST_F(linked_pair, bulk_and_state_take_turns) {
  for (const auto& [large, small] :
       {std::pair(lane::state, lane::bulk), std::pair(lane::bulk, lane::state)}) {
    const std::size_t before = b.heard.frame_count();
    a.manager.send(2, large, std::string(1'000'000, 'x'));
    a.manager.send(2, small, "small");
    net.run_for(100ms);
    ASSERT_EQ(b.heard.frame_count(), before + 2);
    EXPECT_EQ(b.heard.frames()[before].size(), 5U);
  }
}

TEST_F(linked_pair, drops_the_link_at_the_bound_of_its_queue) {
  for (int each = 0; each < 9; ++each) a.manager.send(2, lane::bulk, std::string(1'000'000, 'x'));
  EXPECT_TRUE(a.heard.linked(2));
  a.manager.send(2, lane::bulk, std::string(1'000'000, 'x'));
  EXPECT_EQ(a.heard.last_cause(), "the peer is too slow: more than 10000000 bytes wait to be sent to it");
}

std::string header(std::uint8_t kind, std::uint32_t length) {
  return encode(std::pair(kind, length));
}

std::string framed(const wire::notice& message) {
  return header(3, encode(message).size()) + encode(message);
}

TEST_F(linked_pair, names_what_is_wrong_with_a_stranger) {
  const auto good = wire::preamble(false);
  const auto changed = [&](std::size_t at) { return good.substr(0, at) + '\x63' + good.substr(at + 1); };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"?", "something other than the handshake"},
      {"GET / HTTP/1.1\r\n", "speaks HTTP"},
      {"\x16\x03\x01", "opens with TLS"},
      {changed(8), "wire version 99"},
      {changed(10), "archive version 99"},
      {changed(12), "byte order"},
      {wire::preamble(true), "the peer requires TLS"},
      {good + header(1, 1 << 30), "a frame before the handshake"},
      {good + header(3, 1 << 30), "over the size limit"},
      {good + header(9, 0), "unknown kind"},
      {good + header(3, 1) + "\xff", "malformed"},
      {good + framed(wire::accepted{}), "out of turn"},
      {good + framed(wire::hello{info(0, "x\n")}), "node 'x?' has no id"},
  };
  for (const auto& [bytes, cause] : cases) {
    const auto id = net.stranger(a, bytes);
    net.run_for(1100ms);
    EXPECT_TRUE(a.heard.refused_for(cause)) << cause;
    EXPECT_EQ(net.ends[id].owner, nullptr);
  }
  EXPECT_EQ(a.heard.links(), strings{"up 2"});
}

TEST_F(linked_pair, refuses_a_chunk_that_does_not_continue_its_frame) {
  b.manager.received(1, header(1, 70'000) + std::string(wire::max_chunk_bytes, 'x') + header(1, 5));
  net.run_for(10ms);
  EXPECT_TRUE(a.heard.refused_for("out of place"));
  EXPECT_EQ(b.heard.frames(), strings{});
}

TEST_F(linked_pair, bounds_strangers_in_number_time_and_reports) {
  const auto open_at_a = [&] { return std::ranges::count(net.ends, &a, &rig::pipe_end::owner); };
  for (int each = 0; each < 10; ++each) net.stranger(a, "");
  net.run_for(10ms);
  EXPECT_EQ(open_at_a(), 5);
  net.add(info(3, "c")).manager.connect("a:1");
  net.run_for(5s);
  EXPECT_EQ(open_at_a(), 2);
  EXPECT_TRUE(a.heard.linked(3));
  EXPECT_EQ(a.heard.outages(), strings{});

  for (int each = 0; each < 3; ++each) net.stranger(a, "garbage");
  EXPECT_EQ(a.heard.refusals().size(), 1U);
  for (node_id id = 10; id < 100; ++id)
    net.stranger(a, wire::preamble(false) + framed(wire::hello{info(id, "a")}));
  EXPECT_EQ(a.heard.refusals().size(), 20U);
}

}  // namespace
}  // namespace meander::net_test
