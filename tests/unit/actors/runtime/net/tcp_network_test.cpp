// What only real sockets can show. All traffic stays on loopback.

#include <poll.h>
#include <sys/socket.h>

#include "actors/runtime/net/channel.hpp"
#include "actors/runtime/net/sockets.hpp"
#include "storage/base/http/url.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

/// A peer driven by hand, which reads and answers only when the test says so.
class manual_peer {
 public:
  explicit manual_peer(const std::string& address) : socket_(std::move(*connect_to(address, 60s))) {}

  void write(std::string_view bytes) const {
    ASSERT_EQ(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }

  /// Empty once the other end has closed.
  std::string read() const {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    EXPECT_EQ(poll(&readable, 1, 60'000), 1);
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(0, recv(socket_.get(), bytes.data(), bytes.size(), 0)));
    return bytes;
  }

  /// Says all that the node with the higher id must, without waiting for answers.
  void shake_hands(const node_info& own) const {
    wire::writer notices;
    notices.add(wire::hello{own});
    notices.add(wire::offer{.number = 1});
    std::vector<char> bytes;
    notices.take(bytes);
    write(wire::preamble(false) + std::string(bytes.begin(), bytes.end()));
  }

 private:
  descriptor socket_;
};

TEST(address, is_parsed_and_told_from_loopback) {
  for (const std::string good : {"127.0.0.1:0", "127.9.9.9:1", "localhost:65535", "[::1]:7400"}) {
    EXPECT_EQ(to_string(*parse_address(good)), good);
    EXPECT_TRUE(is_loopback(good)) << good;
  }
  for (const std::string far :
       {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.0.0.1.example:1", "[fe80::1%lo]:1"}) {
    EXPECT_TRUE(parse_address(far)) << far;
    EXPECT_FALSE(is_loopback(far)) << far;
  }
  for (const std::string bad :
       {"", "a", "a:", ":1", "a:65536", "a:-1", "a:1x", "::1:1", "[a]:1", "[::1]", "a b:1"}) {
    ASSERT_FALSE(parse_address(bad)) << bad;
    EXPECT_TRUE(parse_address(bad).error().message.starts_with("bad address '" + bad + "'"));
    EXPECT_FALSE(is_loopback(bad));
  }
}

TEST(url, is_taken_apart_and_keeps_its_target_as_written) {
  const auto parts = [](const char* text) {
    const auto url = http::parse_url(text);
    return url ? url->scheme + " " + http::authority_of(url->host, url->port.value_or(9)) + " " + url->target
               : url.error().message;
  };
  EXPECT_EQ(parts("https://a.example:8/x/../y?f[a]=1|2#part"), "https a.example:8 /x/../y?f[a]=1|2");
  EXPECT_EQ(parts("mqtt://[fe80::1%lo]?to=http://b"), "mqtt [fe80::1%lo]:9 /?to=http://b");
  EXPECT_EQ(parts("node_1:7480"), " node_1:7480 /");
  EXPECT_EQ(parts("http://me:secret@a/"), "a URL cannot hold credentials; use `username` and `password`");
  for (const char* bad : {"", "http://", "http://a:", "http://a:65536", "http://::1", "http://[::1%lo",
                          "http://[::1]%lo", "http://a/b c", "http://@a"})
    EXPECT_FALSE(http::parse_url(bad)) << bad;
}

TEST(tcp_network, names_what_is_wrong_with_its_settings) {
  const auto first = open_tcp_network(loopback(info(1, "a")));
  const auto taken = (*first)->address();
  EXPECT_EQ(open_tcp_network({.info = info(2, "b"), .listen = taken}).error().message,
            "cannot listen on " + taken + ": Address already in use");
  EXPECT_EQ(open_tcp_network({.info = info(2, "b"), .listen = "7400"}).error().message,
            "bad address '7400': expected HOST:PORT");
  auto hasty = loopback(info(2, "b"));
  hasty.heartbeat_timeout = 300ms;
  EXPECT_FALSE(open_tcp_network(hasty));
}

TEST(tcp_network, advertises_the_port_that_it_got) {
  auto settings = loopback(info(1, "a"));
  settings.advertise = "localhost:0";
  const auto a = started(settings);
  EXPECT_TRUE(a->net->address().starts_with("localhost:"));
  const auto b = started(loopback(info(2, "b")));
  b->net->connect(a->net->address());
  EXPECT_TRUE(recorder::eventually([&] { return b->heard.linked(1); }));
}

TEST(tcp_network, reports_and_hangs_up_on_http_and_garbage) {
  const auto a = started(loopback(info(1, "a")));
  for (const auto* bytes : {"GET / HTTP/1.1\r\n\r\n", "\xff\xff\xff\x7f"}) {
    const manual_peer stranger(a->net->address());
    stranger.write(bytes);
    while (!stranger.read().empty()) {
    }
  }
  EXPECT_TRUE(a->heard.refused_for("speaks HTTP"));
  EXPECT_TRUE(a->heard.refused_for("something other than the handshake"));
}

TEST(tcp_network, times_out_a_silent_peer_that_does_not_read) {
  auto settings = loopback(info(1, "a"));
  settings.heartbeat_interval = 50ms;
  settings.heartbeat_timeout = 200ms;
  const auto a = started(settings);
  const manual_peer silent(a->net->address());
  silent.shake_hands(info(2, "b"));
  ASSERT_TRUE(recorder::eventually([&] { return !a->heard.links().empty(); }));
  a->net->send(2, lane::bulk, std::string(8 << 20, 'x'));
  ASSERT_TRUE(recorder::eventually([&] { return !a->heard.linked(2); }));
  EXPECT_EQ(a->heard.last_cause(), "nothing heard for 200 ms");
}

TEST(tcp_network, a_control_frame_overtakes_a_large_frame_that_is_under_way) {
  const auto a = started(loopback(info(1, "a")));
  const manual_peer slow(a->net->address());
  slow.shake_hands(info(2, "b"));
  ASSERT_TRUE(recorder::eventually([&] { return a->heard.linked(2); }));
  a->net->send(2, lane::bulk, std::string(64 << 20, 'x'));

  channel incoming(std::nullopt, true);
  incoming.allow_frames();
  std::vector<std::size_t> sizes;
  bool credit_sent = false;
  while (sizes.size() < 2) {
    const auto bytes = slow.read();
    ASSERT_TRUE(!bytes.empty() && incoming.receive(bytes));
    if (bytes.ends_with("xxxx") && !std::exchange(credit_sent, true))
      a->net->send(2, lane::control, "credit");
    for (auto next = incoming.next(); next->index() != 0; next = incoming.next()) {
      if (const auto* frame = std::get_if<std::string>(&*next)) sizes.push_back(frame->size());
    }
  }
  EXPECT_EQ(sizes, (std::vector<std::size_t>{6, 64 << 20}));
}

TEST(tcp_network, both_ends_name_a_foreign_or_missing_certificate) {
  const certificate_folder ours, theirs;
  const auto node_with = [](const node_info& own, const certificate_folder* folder) {
    auto settings = loopback(own);
    if (folder != nullptr) settings.tls = folder->files_of(own.name);
    return started(settings);
  };
  const auto a = node_with(info(1, "a"), &ours);
  const auto foreign = node_with(info(2, "b"), &theirs);
  const auto plain = node_with(info(3, "c"), nullptr);
  foreign->net->connect(a->net->address());
  plain->net->connect(a->net->address());
  EXPECT_TRUE(recorder::eventually([&] {
    return foreign->heard.refused_for("not signed by this node's authority") &&
           a->heard.refused_for("not signed by the peer's authority") &&
           plain->heard.refused_for("the peer requires TLS") &&
           a->heard.refused_for("this node requires TLS");
  }));
  EXPECT_EQ(a->heard.links(), strings{});
}

}  // namespace
}  // namespace meander::net_test
