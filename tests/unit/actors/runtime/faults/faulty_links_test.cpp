#include "actors/runtime/faults/faulty_links.hpp"

#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

/// Nodes a, b and c over real sockets. a has the filter and a link to each of the others. The recorders check
/// the network's contract.
struct filtered_trio {
  explicit filtered_trio(duration timeout = 60s) {
    const auto settings = [&](node_id id, const std::string& name, link_filter* filter) {
      return tcp_settings{.info = info(id, name),
                          .listen = "127.0.0.1:0",
                          .heartbeat_interval = 20ms,
                          .heartbeat_timeout = timeout,
                          .filter = filter};
    };
    a = started(settings(1, "a", &links));
    b = started(settings(2, "b", nullptr));
    c = started(settings(3, "c", nullptr));
    a->net->connect(b->net->address());
    c->net->connect(a->net->address());
    EXPECT_TRUE(all_linked());
  }

  bool all_linked() const {
    return recorder::eventually(
        [&] { return a->heard.linked(2) && a->heard.linked(3) && b->heard.linked(1) && c->heard.linked(1); });
  }

  faulty_links links{system_clock()};
  std::unique_ptr<test_node> a, b, c;
};

bool gets(const test_node& node, const strings& frames) {
  return recorder::eventually([&] { return node.heard.frame_count() >= frames.size(); }) &&
         node.heard.frames() == frames;
}

TEST(faulty_links, a_short_partition_holds_frames_and_loses_none) {
  filtered_trio nodes;
  nodes.links.impose({{.what = fault::kind::partition, .peer = "b", .one_way = true}});
  nodes.a->net->send(2, lane::control, "held");
  nodes.a->net->send(3, lane::control, "to another peer");
  nodes.b->net->send(1, lane::control, "the other way");
  EXPECT_TRUE(gets(*nodes.c, {"to another peer"}));
  EXPECT_TRUE(gets(*nodes.a, {"the other way"}));
  EXPECT_EQ(nodes.b->heard.frames(), strings{});

  nodes.links.impose({});
  EXPECT_TRUE(gets(*nodes.b, {"held"}));
  EXPECT_EQ(nodes.b->heard.links(), strings{"up 1"});
}

TEST(faulty_links, a_long_partition_takes_the_link_down_at_both_ends_until_it_heals) {
  filtered_trio nodes(300ms);
  for (const bool one_way : {false, true}) {
    nodes.links.impose({{.what = fault::kind::partition, .one_way = one_way}});
    EXPECT_TRUE(recorder::eventually([&] {
      return !nodes.a->heard.linked(2) && !nodes.a->heard.linked(3) && !nodes.b->heard.linked(1) &&
             !nodes.c->heard.linked(1);
    }));
    nodes.links.impose({});
    EXPECT_TRUE(nodes.all_linked());
  }
}

TEST(faulty_links, a_delay_and_a_cap_take_their_time_and_keep_the_order) {
  filtered_trio nodes;
  nodes.links.impose({{.what = fault::kind::delay, .added_delay = 100ms, .bytes_per_second = 1'000'000}});
  const strings frames{std::string(100'000, 'x'), "between", std::string(100'000, 'y')};
  for (const bool outwards : {true, false}) {
    const instant began = system_clock().now();
    for (const std::string& frame : frames)
      (outwards ? nodes.a : nodes.b)->net->send(outwards ? 2 : 1, lane::bulk, frame);
    EXPECT_TRUE(gets(outwards ? *nodes.b : *nodes.a, frames));
    EXPECT_GE(system_clock().now() - began, 250ms);
  }
}

TEST(faulty_links, the_far_end_of_a_half_open_link_learns_of_it_from_the_reconnect) {
  filtered_trio nodes;
  nodes.links.impose({{.what = fault::kind::half_open, .peer = "b"}});
  nodes.links.break_silently("b");
  EXPECT_TRUE(recorder::eventually([&] { return !nodes.a->heard.linked(2); }));
  EXPECT_TRUE(nodes.b->heard.linked(1));

  nodes.links.impose({});
  EXPECT_TRUE(recorder::eventually([&] { return nodes.b->heard.links().size() == 3; }));
  EXPECT_EQ(nodes.b->heard.last_cause(), "the peer reconnected");
  EXPECT_EQ(nodes.c->heard.links(), strings{"up 1"});
}

}  // namespace
}  // namespace meander::net_test
