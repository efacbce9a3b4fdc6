// Single stories on a simulated overlay, for what the random trials do not measure.

#include "tests/sim/actors/broker/overlay_stories.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

TEST(advertisements, stop_where_they_are_covered_and_come_back_when_the_cover_goes) {
  line_of_brokers rig(3);
  test_subscriber& broad = rig.add_subscriber(1, {.least = 20});
  rig.await_subscribers();
  for (int least = 40; least < 45; ++least) rig.add_subscriber(2, {.kind = 1, .least = least, .most = least});
  rig.await_subscribers();
  EXPECT_EQ(rig.advertisements_at_first(), 1);

  broad.disconnect();
  rig.run_for(1s);
  EXPECT_EQ(rig.advertisements_at_first(), 5);

  for (test_subscriber& each : rig.subscribers) each.disconnect();
  rig.run_for(1s);
  EXPECT_EQ(rig.advertisements_at_first(), 0);
}

TEST(an_idle_overlay, sends_nothing_between_brokers) {
  line_of_brokers rig(4);
  rig.add_subscriber(3, {}, "name");
  rig.await_subscribers();
  rig.add_publisher(0, true).publish(10);
  rig.await_delivery();
  rig.run_for(5s);
  std::size_t sent = 0;
  rig.tap = [&](auto, auto, const auto&) { ++sent; };
  rig.run_for(60s);
  EXPECT_EQ(sent, 0);
}

TEST(a_frozen_subscriber, holds_up_no_one_and_later_gets_everything) {
  line_of_brokers rig(2);
  test_subscriber& frozen = rig.add_subscriber(1, {}, "", 4096);
  const test_subscriber& lively = rig.add_subscriber(1, {});
  rig.await_subscribers();
  frozen.set_frozen(true);
  // Over twice what its end lets the broker hand it untaken.
  test_publisher& publisher = rig.add_publisher(0, true);
  for (int batch = 0; batch < 60; ++batch) publisher.publish(200);
  ASSERT_TRUE(rig.run_until([&] { return lively.received() == 12'000; }, 60s));
  EXPECT_EQ(frozen.received(), 0);

  frozen.set_frozen(false);
  rig.await_delivery();
  EXPECT_EQ(frozen.received(), 12'000);
}

TEST(a_durable_subscription, goes_on_at_another_node_and_is_told_what_passed_the_retention) {
  line_of_brokers rig(3, {.retention = 1min});
  test_subscriber& reader = rig.add_subscriber(2, {}, "name");
  rig.await_subscribers();
  reader.disconnect();
  test_publisher& publisher = rig.add_publisher(0, true);
  publisher.publish(7);
  rig.run_for(50s);
  publisher.publish(5);
  rig.run_for(30s);

  reader.connect(rig.machine(3));
  rig.await_delivery();
  EXPECT_EQ(reader.received(), 5);
  ASSERT_EQ(reader.misses().size(), 1);
  EXPECT_EQ(reader.misses()[0].origin, "n0");
  EXPECT_EQ(reader.misses()[0].upto - reader.misses()[0].after, 7);
}

TEST(a_durable_subscription, that_reconnects_saves_nothing_unacknowledged) {
  line_of_brokers rig(2);
  const auto start = try_subscribing(rig, 0, {.durable = "d"}).start;
  rig.add_publisher(0, false).publish(10);
  rig.await_delivery();
  const auto received = try_subscribing(rig, 0, {}).start;
  ASSERT_NE(received, start);
  EXPECT_EQ(try_subscribing(rig, 1, {.durable = "d", .from = received}).start, received);
  EXPECT_EQ(try_subscribing(rig, 0, {.durable = "d"}).start, start);
}

TEST(a_durable_subscription, that_was_displaced_or_forgotten_cannot_resume) {
  line_of_brokers rig(2);
  const auto resume = [&](const char* client) {
    return try_subscribing(rig, 1, {.durable = "d", .client = client, .resumes = true}).failed;
  };
  try_subscribing(rig, 0, {.durable = "d", .client = "a"});
  EXPECT_EQ(resume("a"), std::nullopt);
  try_subscribing(rig, 0, {.durable = "d", .client = "b"});
  EXPECT_EQ(resume("a"), failure::kind::conflict);
  EXPECT_EQ(resume("b"), std::nullopt);
  rig.machine(0).port().forget_durable("d", [](const auto&) {});
  rig.run_for(1s);
  EXPECT_EQ(resume("b"), failure::kind::conflict);
}

TEST(a_cursor, past_the_end_of_a_log_is_refused_and_not_saved) {
  line_of_brokers rig(2);
  rig.add_publisher(0, false).publish(10);
  rig.await_delivery();
  const event_cursor beyond{{rig.machine(0).id(), 11}};
  EXPECT_EQ(try_subscribing(rig, 1, {.from = beyond}).failed, failure::kind::invalid);
  EXPECT_EQ(try_subscribing(rig, 2, {.durable = "d", .from = beyond}).failed, failure::kind::invalid);
  EXPECT_EQ(try_subscribing(rig, 1, {.durable = "d"}).start.value().at(rig.machine(0).id()), 10);
}

TEST(a_publisher, that_opens_anew_for_each_batch_goes_on_while_the_store_is_down) {
  line_of_brokers rig(2);
  test_publisher& publisher = rig.add_publisher(0, true);
  publisher.publish(1);
  rig.await_delivery();
  rig.fail_store(10min);
  for (const auto silence : {1s, 90s}) {
    rig.run_for(silence);
    publisher.connect(rig.machine(0));
    publisher.publish(1);
    EXPECT_TRUE(rig.run_until([&] { return publisher.is_done(); }, 10s));
  }
}

TEST(an_owner, takes_a_bounded_amount_while_a_holder_cannot_sync_and_the_rest_afterwards) {
  line_of_brokers rig(2);
  rig.machine(1).disk().fill();
  const std::string line = R"({"a":")" + std::string(1'000'000, 'x') + "\"}\n";
  std::vector<std::unique_ptr<publication>> publications(80);
  for (auto& each : publications) {
    each = rig.machine(0).port().open_publication("");
    each->publish(1, line);
  }
  rig.run_for(1s);
  EXPECT_LT(rig.machine(0).disk().used_bytes(), 70'000'000);

  rig.machine(1).disk().heal();
  rig.run_for(10s);
  const overlay_status status = rig.await_rest();
  EXPECT_EQ(status.logs[0].end + status.logs[1].end, 80);
  for (const auto& each : publications) EXPECT_TRUE(each->await(0, {}));
}

TEST(a_publisher, is_remembered_after_its_events_have_passed_the_retention) {
  line_of_brokers rig(2, {.retention = 10s});
  test_publisher& publisher = rig.add_publisher(0, true);
  publisher.publish(20);
  rig.run_for(30s);
  rig.machine(0).kill();
  for (int attempt = 0; attempt < 5; ++attempt) publisher.connect(rig.machine(1));
  rig.run_for(10s);
  const event_log_status log = rig.await_rest().logs[0];
  EXPECT_EQ(log.owner, "n1");
  EXPECT_EQ(log.end, 20);
  EXPECT_EQ(log.bytes, 0);
}

TEST(a_leaving_broker, hands_over_its_only_copy_and_frees_its_disk) {
  line_of_brokers rig(2, {.replicas = 1});
  test_subscriber& reader = rig.add_subscriber(1, {}, "name");
  rig.await_subscribers();
  reader.disconnect();
  rig.add_publisher(0, false).publish(500);
  rig.await_delivery();
  rig.change({{0, leaving()}});
  rig.run_for(1s);
  EXPECT_LT(rig.machine(0).disk().used_bytes(), 500);

  rig.machine(0).kill();
  reader.connect(rig.machine(1));
  rig.await_delivery();
  EXPECT_EQ(reader.received(), 500);
}

TEST(a_claimant, that_crashes_between_any_two_writes_blocks_no_one) {
  for (const failpoint point :
       {failpoint::broker_leased, failpoint::broker_claimed, failpoint::broker_matrices_written,
        failpoint::broker_advanced, failpoint::broker_log_claimed}) {
    line_of_brokers rig(2);
    rig.machine(2).crash_at(point);
    rig.order(2, joining());
    ASSERT_TRUE(rig.run_until([&] { return !rig.machine(2).is_up(); }, 60s));
    rig.run_for(10s);
    const overlay_status status = rig.await_rest();
    EXPECT_EQ(status.brokers.size(), 2);
    EXPECT_EQ(status.epoch, point == failpoint::broker_leased ? 2 : 4);
  }
}

TEST(a_broken_link, between_live_brokers_is_bridged_by_reading_the_log) {
  line_of_brokers rig(4);
  const test_subscriber& reader = rig.add_subscriber(3, {});
  rig.await_subscribers();
  rig.cut(1, 2);
  rig.add_publisher(0, false).publish(10);
  rig.await_delivery();
  EXPECT_EQ(reader.received(), 10);
  EXPECT_GT(overlay_rig::log_reads_in(rig.status()), 0);
  EXPECT_FALSE(rig.status().at_rest);
}

TEST(a_damaged_batch, is_mended_from_another_holder) {
  line_of_brokers rig(2);
  test_subscriber& reader = rig.add_subscriber(1, {});
  rig.await_subscribers();
  reader.disconnect();
  rig.add_publisher(0, false).publish(10);
  rig.await_delivery();
  rig.run_for(1s);
  rig.machine(0).kill();
  rig.machine(0).start();
  rig.await_rest();
  const auto keys = rig.machine(0).disk().keys("bl", "bm");
  const auto batch = std::ranges::find_if(*keys, overlay::log_copy::is_entry);
  ASSERT_TRUE(batch != keys->end() && rig.machine(0).disk().corrupt(*batch));

  reader.connect(rig.machine(1));
  rig.await_delivery();
  EXPECT_EQ(reader.received(), 10);
}

TEST(the_cost_of_a_change, is_summed_over_the_brokers) {
  line_of_brokers rig(6);
  rig.change({{5, leaving()}});
  const std::vector<change_status> changes = rig.await_rest().changes;
  ASSERT_EQ(changes.size(), 7);
  EXPECT_TRUE(changes[6].is_removal);
  EXPECT_EQ(changes[6].broker, "n5");
  EXPECT_EQ(changes[6].brokers, 5);
  std::uint64_t operations = 0;
  for (std::size_t node = 0; node < 6; ++node)
    operations += rig.machine(node).broker()->report().changes.at(7).store_operations;
  EXPECT_EQ(changes[6].store_operations, operations);
  // Each broker reads at least the head and the matrices.
  EXPECT_GE(operations, 2 * 5);
  EXPECT_GT(changes[4].store_bytes, changes[1].store_bytes);
}

}  // namespace
}  // namespace meander::test
