// `meander publish` and `subscribe`, and the installed client, against real nodes.

#include <gmock/gmock.h>

#include <meander/client.hpp>
#include <meander/expression.hpp>

#include "tests/system/pubsub_support.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

TEST(pubsub, a_subscriber_at_another_broker_gets_what_matches_in_order) {
  process_cluster cluster(with_brokers({"a", "b"}));
  const auto odd = start_subscriber(cluster, "b", {"n % 2 = 1 AND n < 3000", "--count", "1500"});
  cluster.write("events.jsonl", numbered_events(0, 4000));
  EXPECT_TRUE(ended(cluster.client({"publish", "events.jsonl"}, "a"), 0, {"published 4,000 events"}));
  const ending got = end_of(*odd);
  EXPECT_TRUE(ended(got, 0));
  EXPECT_TRUE(same_bytes(got.output, numbered_events(1, 3000, 2)));
}

TEST(pubsub, a_wrong_selector_exits_2_and_points_at_the_column_without_a_node) {
  const workspace here;
  const std::string nobody = process_cluster::unused_address();
  EXPECT_TRUE(ended(here.meander({"subscribe", "mag >= AND x", "--at", nobody}), 2,
                    {"column 8: expected a value", "\n  mag >= AND x\n         ^\n"}));
  EXPECT_TRUE(ended(here.meander({"subscribe", std::string(500, '('), "--at", nobody}), 2, {"128 deep"}));
  EXPECT_TRUE(ended(here.meander({"subscribe", "TRUE", "--from", "x", "--at", nobody}), 2, {"--from"}));
  here.write("one.jsonl", "{}\n");
  EXPECT_TRUE(ended(here.meander({"publish", "one.jsonl", "--timeout", "100ms", "--at", nobody}), 1,
                    {"cannot connect"}));
}

TEST(pubsub, a_bad_event_is_refused_by_line_and_a_named_publisher_goes_on_where_it_stopped) {
  process_cluster cluster(with_brokers({"a"}));
  const auto all = start_subscriber(cluster, "a", {"TRUE", "--count", "7"});
  const std::string start = "\xef\xbb\xbf{\"n\":0}\r\n\r\n{\"n\":1}\r\n";
  cluster.write("events.jsonl", start + "{\"n\":\n{\"n\":3}");
  EXPECT_TRUE(ended(cluster.client({"publish", "events.jsonl", "--id", "e"}), 1,
                    {"events.jsonl line 4: malformed JSON", "published 2 events, and stopped"}));
  cluster.write("events.jsonl", start + "{\"n\":2}\n{\"n\":3}");
  EXPECT_TRUE(ended(cluster.client({"publish", "events.jsonl", "--id", "e"}), 0,
                    {"published 2 events; 2 had been published before"}));

  const std::string deep = "{\"a\":" + std::string(64, '[') + std::string(64, ']') + "}\n";
  cluster.write("mixed.jsonl", "{\"n\":4}\n{\"a\":\"" + std::string(3 << 20, 'x') + "\"}\n{\"n\":5}\n" +
                                   deep + "7\n{\"n\":6}\n");
  EXPECT_TRUE(
      ended(cluster.client({"publish", "mixed.jsonl", "--skip-bad"}), 0,
            {"line 2: the event is longer than 1 MiB", "line 4: the event is nested more than 64 deep",
             "line 5: an event is a JSON object", "published 3 events; skipped 3 bad lines"}));
  EXPECT_EQ(end_of(*all).output, numbered_events(0, 7));
}

TEST(pubsub, a_durable_subscriber_goes_on_at_any_node_from_the_middle_of_a_batch) {
  process_cluster cluster(with_brokers({"a", "b"}));
  const words durable{"subscribe", "n >= 0", "--durable", "d", "--count"};
  ASSERT_TRUE(ended(cluster.client(durable + words{"0"}, "a"), 0));
  cluster.write("events.jsonl", numbered_events(0, 100));
  ASSERT_TRUE(ended(cluster.client({"publish", "events.jsonl"}), 0));
  EXPECT_EQ(cluster.client(durable + words{"30"}, "b").output, numbered_events(0, 30));
  EXPECT_EQ(cluster.client(durable + words{"70"}, "a").output, numbered_events(30, 100));
  EXPECT_TRUE(ended(cluster.client({"subscribe", "--forget", "d"}), 0));
  EXPECT_TRUE(ended(cluster.client({"subscribe", "--forget", "d"}), 1, {"no durable subscription 'd'"}));
}

TEST(pubsub, the_client_goes_on_through_kill_9_of_its_node) {
  process_cluster cluster(with_brokers({"a"}));
  cluster.start_node("b");
  const auto bus =
      connect({.nodes = {cluster.http_address("b"), cluster.http_address("a")}, .patience = 1min});
  EXPECT_THROW(bus->subscribe("n >"), expression_error);
  const auto source = bus->subscribe("n >= 0", {.durable = "d"});
  const auto publisher = bus->publisher();
  EXPECT_THROW(publisher->publish("{\"n\":-1}\nnonsense"), event_error);
  publisher->publish(numbered_events(0, 1000));
  std::string got = take_events(*source, 10);
  publisher->publish(numbered_events(1000, 2000));
  cluster.kill("b");
  publisher->publish(numbered_events(2000, 3000));
  publisher->flush();
  got += take_events(*source, 2490);
  source->acknowledge();
  got += take_events(*bus->subscribe("n >= 0", {.durable = "d"}), 500);
  EXPECT_TRUE(same_bytes(got, numbered_events(0, 3000)));
}

}  // namespace
}  // namespace meander
