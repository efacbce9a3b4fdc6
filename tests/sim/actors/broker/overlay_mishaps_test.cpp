// Operators' mishaps: an old copy of a disk or of the store, a stranger, and the removal of the last broker.

#include <gmock/gmock.h>

#include "tests/sim/actors/broker/overlay_stories.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

const overlay::admin_order accepting_loss{overlay::admin_order::kind::accept_loss};

/// The log of n0 has 31 events. The backups were made when it had 11.
struct backed_up_brokers : line_of_brokers {
  explicit backed_up_brokers(std::size_t brokers) : line_of_brokers(brokers) {
    publish(11);
    for (std::size_t node = 0; node < brokers; ++node)
      backups.push_back(machine(node).disk().take_snapshot());
    publish(20);
  }

  void publish(std::size_t count) {
    publisher.publish(count);
    await_delivery();
  }
  void restore(std::size_t node) {
    machine(node).kill();
    machine(node).disk().restore(backups[node]);
    machine(node).start();
  }
  event_log_status log() { return status().logs.at(0); }
  event_number end_at_rest() { return await_rest().logs.at(0).end; }
  /// It must still be so after a long time.
  std::string lasting_trouble() {
    run_for(1min);
    EXPECT_FALSE(log().served);
    return log().trouble;
  }

  test_publisher& publisher = add_publisher(0, true);
  std::vector<memory_database::snapshot> backups;
};

TEST(a_restored_owner, gets_back_the_events_and_the_publishers_numbers) {
  backed_up_brokers rig(2);
  rig.restore(0);
  EXPECT_EQ(rig.end_at_rest(), 31);
  rig.publisher.connect(rig.machine(0));
  rig.publish(1);
  EXPECT_EQ(rig.end_at_rest(), 32);
}

TEST(a_broker_with_a_sick_disk, stands_aside_until_it_works) {
  for (const std::size_t victim : {0, 1, 2}) {
    backed_up_brokers rig(3);
    rig.add_subscriber(3, {});
    rig.await_subscribers();
    memory_database& disk = rig.machine(victim).disk();
    victim == 1 ? disk.fill() : disk.fail_syncs();
    for (std::size_t node = 0; node < 3; ++node) rig.add_publisher(node, node == 1).publish(5);
    rig.publish(5);
    for (const event_log_status& log : rig.await_rest().logs) {
      EXPECT_THAT(log.holders,
                  AllOf(testing::SizeIs(2), testing::Not(testing::Contains(rig.machine(victim).name()))));
    }
    disk.heal();
    rig.await([&] { return rig.status().brokers.size() == 3 ? "" : "it has not joined again"; });
    rig.publish(5);
    EXPECT_EQ(rig.await_rest().brokers.size(), 3);
  }
}

TEST(a_restored_owner, waits_for_the_other_holder_even_if_it_had_dropped_that_one) {
  for (const duration alone : {0s, 10s}) {
    backed_up_brokers rig(2);
    rig.machine(1).kill();
    rig.run_for(alone);
    rig.restore(0);
    EXPECT_THAT(rig.lasting_trouble(),
                AllOf(HasSubstr("waits for node 'n1'"), HasSubstr("meander forget n1")));
    // New subscriptions do not wait for it.
    EXPECT_TRUE(try_subscribing(rig, 2, {}).start);
    rig.machine(1).start();
    EXPECT_EQ(rig.end_at_rest(), 31);
  }
}

TEST(a_restored_holder, is_brought_level_and_then_takes_over_without_asking_anyone) {
  backed_up_brokers rig(2);
  rig.restore(1);
  rig.await_rest();
  std::size_t queries = 0;
  rig.tap = [&](auto, auto, const auto& sent) {
    queries += std::holds_alternative<overlay::copy_query>(sent);
  };
  rig.machine(0).kill();
  EXPECT_EQ(rig.end_at_rest(), 31);
  EXPECT_EQ(queries, 0);
}

TEST(a_restored_holder, lets_no_other_copy_go_before_its_own_is_synced) {
  backed_up_brokers rig(2);
  rig.restore(1);
  rig.machine(1).disk().fail_syncs();
  rig.run_for(200ms);
  rig.order(0, leaving(false));
  rig.run_for(1s);
  rig.machine(1).kill();
  rig.machine(1).disk().heal();
  rig.machine(1).start();
  EXPECT_EQ(rig.end_at_rest(), 31);
}

TEST(a_broker, whose_disk_goes_back_to_before_it_joined_still_answers_for_its_log) {
  line_of_brokers rig(1, {.replicas = 1});
  const memory_database::snapshot before = rig.machine(1).disk().take_snapshot();
  rig.change({{1, joining()}});
  rig.await_rest();
  rig.machine(1).kill();
  rig.machine(1).disk().restore(before);
  rig.machine(1).start();
  rig.run_for(1s);
  EXPECT_TRUE(try_subscribing(rig, 0, {}).start);
}

TEST(a_durable_subscription, that_the_store_has_lost_is_recalled_from_nodes_that_restart_as_they_are_asked) {
  backed_up_brokers rig(2);
  const store_state before = rig.shared_store().state();
  test_subscriber& reader = rig.add_subscriber(0, {}, "reader");
  rig.add_subscriber(2, {});
  rig.await_subscribers();
  rig.publish(3);
  rig.run_for(3s);
  reader.disconnect();
  rig.publish(4);

  rig.shared_store().restore(before);
  rig.fail_store(1s);
  reader.connect(rig.machine(2));
  for (const std::size_t node : {0, 1}) rig.machine(node).kill();
  rig.run_for(200ms);
  for (const std::size_t node : {0, 1}) rig.machine(node).start();
  rig.await_delivery();
  EXPECT_EQ(reader.received(), 7);
}

TEST(a_restored_holder, does_not_take_over_alone) {
  backed_up_brokers rig(2);
  rig.machine(0).kill();
  rig.restore(1);
  EXPECT_THAT(rig.lasting_trouble(), HasSubstr("waits for node 'n0'"));
  rig.machine(0).start();
  EXPECT_EQ(rig.end_at_rest(), 31);
}

TEST(a_restarted_holder, stops_waiting_when_the_other_is_forgotten) {
  backed_up_brokers rig(2);
  rig.machine(0).kill();
  rig.machine(1).kill();
  rig.machine(1).start();
  EXPECT_THAT(rig.lasting_trouble(), HasSubstr("meander forget n0"));
  rig.forget(0);
  EXPECT_EQ(rig.end_at_rest(), 31);
}

TEST(a_forgotten_holder, that_returns_with_more_events_gives_them_back) {
  backed_up_brokers rig(2);
  rig.run_for(1s);
  rig.machine(1).kill();
  rig.forget(1);
  rig.restore(0);
  EXPECT_EQ(rig.end_at_rest(), 11);
  rig.machine(1).start();
  rig.run_for(10s);
  EXPECT_EQ(rig.end_at_rest(), 31);
}

TEST(two_histories, stop_the_log_until_one_is_given_up) {
  backed_up_brokers rig(2);
  rig.run_for(1s);
  rig.machine(1).kill();
  rig.forget(1);
  rig.restore(0);
  rig.add_publisher(0, false).publish(2);
  rig.await_delivery();
  rig.machine(1).start();
  EXPECT_THAT(rig.lasting_trouble(), HasSubstr("have acknowledged different events"));
  ASSERT_TRUE(rig.await_order(0, accepting_loss));
  EXPECT_EQ(rig.end_at_rest(), 31);
  EXPECT_THAT(rig.log().holders, testing::ElementsAre("n0", "n1"));
}

TEST(a_log_without_a_whole_copy, stops_and_after_the_loss_is_accepted_uses_no_number_twice) {
  backed_up_brokers rig(1);
  const event_cursor at_31{{rig.machine(0).id(), 31}};
  ASSERT_EQ(try_subscribing(rig, 0, {.durable = "d"}).start, at_31);
  EXPECT_TRUE(rig.await_order(0, accepting_loss).failed_as(failure::kind::conflict));
  rig.restore(0);
  EXPECT_THAT(rig.lasting_trouble(),
              AllOf(HasSubstr("by event 11"), HasSubstr("subscription 'd' has had event 31"),
                    HasSubstr("accept-loss n0")));

  ASSERT_TRUE(rig.await_order(0, accepting_loss));
  rig.add_publisher(0, false).publish(2);
  rig.await_delivery();
  EXPECT_EQ(rig.end_at_rest(), 33);
  EXPECT_EQ(try_subscribing(rig, 1, {.durable = "d"}).story, "32 33 ");
  const event_cursor at_10{{rig.machine(0).id(), 10}};
  EXPECT_EQ(try_subscribing(rig, 1, {.from = at_10}).story, "11 missed 12-31 32 33 ");
}

TEST(a_log_without_a_whole_copy, is_noticed_by_a_subscriber_at_another_node) {
  backed_up_brokers rig(1);
  rig.add_subscriber(1, {});
  rig.await_subscribers();
  rig.restore(0);
  EXPECT_THAT(rig.lasting_trouble(), HasSubstr("a subscriber at node 'n1' has had event 31"));
}

TEST(an_old_store, is_overruled_by_brokers_that_run_on_or_restart) {
  for (const bool restarts : {false, true}) {
    line_of_brokers rig(1);
    const store_state old = rig.shared_store().state();
    rig.change({{1, joining()}});
    test_subscriber& reader = rig.add_subscriber(1, {}, "later");
    rig.await_subscribers();
    test_publisher& publisher = rig.add_publisher(1, true);
    publisher.publish(10);
    rig.await_delivery();
    reader.disconnect();
    publisher.publish(5);
    rig.change({{0, leaving()}});
    rig.run_for(2s);
    const std::uint64_t epoch = rig.await_rest().epoch;

    for (std::size_t node = 0; restarts && node < 2; ++node) rig.machine(node).kill();
    rig.shared_store().restore(old);
    for (std::size_t node = 0; node < 2; ++node) rig.machine(node).start();
    publisher.connect(rig.machine(0));
    publisher.publish(1);
    reader.connect(rig.machine(0));
    rig.await_subscribers();
    rig.await_delivery();
    EXPECT_EQ(reader.received(), 16);
    const overlay_status status = rig.await_rest();
    EXPECT_GT(status.epoch, epoch);
    ASSERT_EQ(status.brokers.size(), 1);
    EXPECT_EQ(status.logs.at(0).end + status.logs.at(1).end, 16);
    EXPECT_EQ(status.logs.at(0).owner, "n1");
  }
}

TEST(a_forgotten_subscription, is_not_brought_back_by_a_node_that_was_down) {
  line_of_brokers rig(2);
  try_subscribing(rig, 2, {.durable = "d"});
  rig.machine(2).kill();
  rig.machine(0).port().forget_durable("d", [](const auto&) {});
  rig.add_publisher(0, false).publish(3);
  rig.run_for(5s);
  rig.machine(2).start();
  EXPECT_EQ(try_subscribing(rig, 1, {.durable = "d"}).start.value().at(rig.machine(0).id()), 3);
}

TEST(a_node_with_the_wrong_store, changes_nothing) {
  backed_up_brokers rig(3);
  rig.machine(1).kill();
  rig.run_for(10s);
  const std::uint64_t epoch = rig.await_rest().epoch;
  rig.machine(1).start_astray();
  rig.run_for(10s);
  rig.publish(1);
  EXPECT_EQ(rig.await_rest().epoch, epoch);
  EXPECT_THAT(rig.machine(1).broker()->report().broker.trouble, HasSubstr("not that of this node's cluster"));
}

struct overheard {
  std::size_t from = 0;
  std::size_t to = 0;
  overlay::broker_message content;
};

/// A run with most kinds of message.
std::vector<overheard> overhear(backed_up_brokers& rig) {
  std::vector<overheard> heard;
  rig.tap = [&](std::size_t from, std::size_t to, const auto& sent) { heard.push_back({from, to, sent}); };
  test_subscriber& reader = rig.add_subscriber(2, {}, "d");
  rig.await_subscribers();
  rig.restore(0);
  rig.publisher.connect(rig.machine(3));
  rig.add_publisher(1, true).publish(5);
  rig.publish(5);
  rig.machine(3).port().leave("n1", [](const auto&) {});
  rig.run_for(1s);
  rig.change({{1, joining()}});
  reader.disconnect();
  rig.await_rest();
  rig.tap = nullptr;
  return heard;
}

TEST(a_stranger, changes_nothing_with_the_messages_of_its_own_overlay) {
  backed_up_brokers theirs(3);
  overlay_rig ours({.seed = 2, .nodes = 4});
  ours.change({{0, joining()}, {1, joining()}, {2, joining()}});
  const test_subscriber& reader = ours.add_subscriber(1, {});
  ours.await_subscribers();
  ours.await_rest();
  const revision before = ours.shared_store().state().latest;
  for (const overheard& each : overhear(theirs)) {
    const node_id stranger = theirs.machine(each.from).id();
    ours.machine(each.to).router().link_up({.id = stranger, .name = "stranger"});
    ours.machine(each.to).deliver(stranger, encode(each.content));
  }
  ours.run_for(1min);
  ours.add_publisher(0, false).publish(3);
  ours.await_delivery();
  EXPECT_EQ(reader.received(), 3);
  EXPECT_EQ(ours.await_rest().logs.size(), 3);
  EXPECT_EQ(try_subscribing(ours, 1, {}).start.value().size(), 3);
  EXPECT_EQ(ours.shared_store().state().latest, before);
}

TEST(a_garbled_message, ends_no_broker) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    backed_up_brokers rig(3);
    const std::vector<overheard> heard = overhear(rig);
    dice random(seed);
    std::vector<std::unique_ptr<subscription>> readers(rig.size());
    for (std::size_t node = 0; node < rig.size(); ++node)
      readers[node] = rig.machine(node).port().subscribe(selector::parse("TRUE"));
    for (int left = 500; left > 0; --left) {
      const overheard& each = random.pick(heard);
      std::string bytes = encode(each.content);
      bytes[random.below(bytes.size())] = static_cast<char>(random.below(256));
      rig.machine(each.to).deliver(rig.machine(each.from).id(), std::move(bytes));
      ASSERT_NO_THROW(rig.run_for(1ms)) << "seed " << seed;
    }
    EXPECT_GE(rig.status().logs.size(), 3);
  }
}

TEST(the_last_broker, leaves_only_by_force_and_keeps_its_events) {
  backed_up_brokers rig(1);
  const auto refused = rig.await_order(0, leaving());
  ASSERT_TRUE(refused.failed_as(failure::kind::conflict));
  EXPECT_THAT(refused.error().message, AllOf(HasSubstr("last broker"), HasSubstr("--force")));
  EXPECT_EQ(rig.await_rest().brokers.size(), 1);

  ASSERT_TRUE(rig.await_order(0, leaving(true)));
  EXPECT_EQ(rig.await_rest().brokers.size(), 0);
  rig.change({{1, joining()}});
  EXPECT_EQ(rig.end_at_rest(), 31);
}

TEST(the_last_two_brokers, cannot_both_leave_at_the_same_moment) {
  line_of_brokers rig(2);
  std::array<std::optional<result<std::uint64_t>>, 2> outcomes;
  for (std::size_t node = 0; node < 2; ++node) rig.order(node, leaving(), &outcomes.at(node));
  ASSERT_TRUE(rig.run_until([&] { return outcomes[0] && outcomes[1]; }, 60s));
  EXPECT_NE(static_cast<bool>(*outcomes[0]), static_cast<bool>(*outcomes[1]));
  for (std::size_t node = 0; node < 2; ++node) {
    rig.machine(node).kill();
    rig.machine(node).start();
  }
  rig.run_for(10s);
  EXPECT_EQ(rig.await_rest().brokers.size(), 1);
}

TEST(a_broker_with_the_only_copy, does_not_leave_while_it_reaches_no_other) {
  line_of_brokers rig(2, {.replicas = 1});
  rig.cut(0, 1);
  rig.run_for(100ms);  // For the reset to arrive.
  const auto refused = rig.await_order(0, leaving());
  ASSERT_TRUE(refused.failed_as(failure::kind::conflict));
  EXPECT_THAT(refused.error().message, HasSubstr("only copy of log 'n0'"));
}

TEST(a_claim_on_an_outdated_record, leaves_the_log_vacant_with_the_later_holders) {
  const overlay::log_record later{.term = 5, .owner = 1, .owner_boot = 1, .holders = {1, 2}, .edition = 3};
  const overlay::log_record stale{.term = 9, .owner = 3, .owner_boot = 3, .holders = {3}, .edition = 2};
  for (auto [merged, other] : {std::pair(later, stale), std::pair(stale, later)}) {
    EXPECT_TRUE(merged.merge(other));
    EXPECT_EQ(merged, (overlay::log_record{.term = 9, .owner = 1, .holders = {1, 2}, .edition = 3}));
    EXPECT_FALSE(merged.merge(later) || merged.merge(stale));
  }
}

}  // namespace
}  // namespace meander::test
