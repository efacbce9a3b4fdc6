// Publishing and subscribing with curl, and with clients that misbehave.

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <meander/client.hpp>

#include "apps/server/http/exchange.hpp"
#include "storage/base/descriptor.hpp"
#include "tests/system/pubsub_support.hpp"

namespace meander {
namespace {

class pubsub_http : public testing::Test {
 protected:
  words curl(const std::string& path, const words& more = {}) const {
    return words{"curl", "-sN", "--noproxy", "*", "-m", "60", "http://" + cluster.http_address("a") + path} +
           more;
  }
  std::string post(const std::string& body, const std::string& query = "") {
    return cluster.must(
        curl("/v1/events" + query, {"-H", "Content-Type: application/x-ndjson", "--data-binary", body}));
  }

  /// Subscribes, reads the status line and nothing more.
  std::pair<descriptor, std::string> frozen_subscriber(const std::string& where) const {
    const host_and_port node = *parse_address(cluster.http_address("a"));
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(node.port)};
    ::inet_pton(AF_INET, node.host.c_str(), &address.sin_addr);
    descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const std::string request = "GET /v1/events?where=" + where + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
    std::string status(12, ' ');
    EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_GT(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), 0);
    EXPECT_GT(::recv(socket.get(), status.data(), status.size(), MSG_WAITALL), 0);
    return {std::move(socket), status.substr(9)};
  }

  process_cluster cluster{with_brokers({"a"})};
};

/// The values of one field of server-sent events, a line each.
std::string sse_values(std::string_view stream, const std::string& field) {
  std::string values;
  for (std::size_t start = 0; (start = stream.find("\n" + field + ": ", start)) != std::string::npos;) {
    start += field.size() + 3;
    values += stream.substr(start, stream.find('\n', start) + 1 - start);
  }
  return values;
}

std::string without_first_line(const std::string& text) {
  return text.substr(text.find('\n') + 1);
}

TEST_F(pubsub_http, curl_publishes_and_subscribes_and_is_told_of_its_mistakes) {
  child_process reader(curl("/v1/events?where=n>=2+AND+n<>3&count=3"));
  ASSERT_TRUE(reader.wait_for_text("[\"subscribed\","));
  EXPECT_THAT(post("{\"n\":9}\n\n{n}"), testing::HasSubstr("line 3: malformed JSON"));
  EXPECT_EQ(post(numbered_events(0, 3), "?publisher=p&first=1"), "{\"events\":3,\"repeats\":0}\n");
  EXPECT_EQ(post(numbered_events(2, 9), "?publisher=p&first=3"), "{\"events\":7,\"repeats\":1}\n");
  std::string events = without_first_line(end_of(reader).output);
  std::erase(events, '\n');
  EXPECT_EQ(events, R"({"n":2}{"n":4}{"n":5})");

  const auto refusal = [&](const std::string& query) {
    return cluster.must(curl("/v1/events?" + query, {"-i"}));
  };
  EXPECT_TRUE(mentions(refusal("where=n>"), {"400", "where: column 3: expected a value"}));
  EXPECT_TRUE(mentions(refusal("were=TRUE"), {"400", "did you mean 'where'"}));
  EXPECT_TRUE(mentions(refusal("from=1-"), {"400", "cursor"}));
  EXPECT_TRUE(mentions(refusal("count=%ff"), {"400", "count: expected a whole number"}));
}

TEST_F(pubsub_http, an_event_source_resumes_from_the_id_of_any_event) {
  post("{\"n\":\r0}\n" + numbered_events(1, 6));
  const words as_browser{"-H", "Accept: text/event-stream"};
  const std::string first = cluster.must(curl("/v1/events?from=0&count=2", as_browser + words{"-i"}));
  EXPECT_TRUE(mentions(first, {"Content-Type: text/event-stream", "event: subscribed\n"}));
  EXPECT_EQ(without_first_line(sse_values(first, "data")), "{\"n\": 0}\n{\"n\":1}\n");

  std::string ids = sse_values(first, "id");
  ids.pop_back();
  const words resuming{"-H", "Last-Event-ID: " + ids.substr(ids.rfind('\n') + 1)};
  const std::string rest = cluster.must(curl("/v1/events?from=0&count=4", as_browser + resuming));
  EXPECT_EQ(without_first_line(sse_values(rest, "data")), numbered_events(2, 6));
}

TEST_F(pubsub_http, a_durable_curl_gets_what_was_published_right_after_it_was_killed) {
  child_process reader(curl("/v1/events?durable=d"));
  ASSERT_TRUE(reader.wait_for_text("subscribed"));
  reader.kill();
  post(numbered_events(0, 2));
  EXPECT_TRUE(mentions(cluster.must(curl("/v1/events?durable=d&count=1")), {"{\"n\":0}"}));
  EXPECT_TRUE(mentions(cluster.must(curl("/v1/events?durable=d&count=1")), {"{\"n\":1}"}));
}

TEST_F(pubsub_http, frozen_subscribers_up_to_the_limit_hold_up_no_one) {
  const auto bus = connect({.nodes = {cluster.http_address("a")}});
  const auto source = bus->subscribe("TRUE");
  std::vector<descriptor> frozen;
  while (frozen.size() + 1 < http_service::max_subscriptions) {
    auto [socket, status] = frozen_subscriber(frozen.size() < 4 ? "TRUE" : "FALSE");
    ASSERT_EQ(status, "200");
    frozen.push_back(std::move(socket));
  }
  EXPECT_EQ(frozen_subscriber("TRUE").second, "429");
  EXPECT_TRUE(ended(cluster.client({"status"}), 0));

  // More than their sockets and windows hold.
  const std::string event = "{\"text\":\"" + std::string(100'000, 'x') + "\"}\n";
  const auto publisher = bus->publisher();
  for (int count = 0; count < 160; ++count) publisher->publish(event);
  publisher->flush();
  EXPECT_EQ(take_events(*source, 160).size(), 160 * event.size());

  frozen.clear();
  await("their places to be free", [&] { return frozen_subscriber("FALSE").second == "200"; });
}

}  // namespace
}  // namespace meander
