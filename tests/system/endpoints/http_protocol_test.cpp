// `http_source` and `http_sink` against peers that use the rarer parts of HTTP, byte by byte.

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <thread>

#include <meander/operation.hpp>

#include "actors/connectors/http/seen_keys.hpp"
#include "actors/runtime/net/sockets.hpp"
#include "storage/base/http/client.hpp"
#include "tests/system/endpoints/examples.hpp"

namespace meander {
namespace {

/// One end of a connection.
class raw_peer {
 public:
  explicit raw_peer(descriptor socket) : socket_(std::move(socket)) { ::fcntl(socket_.get(), F_SETFL, 0); }

  void write(std::string_view bytes) const {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// The next head, or "" if the connection ends first.
  std::string read_head() {
    while (unread_.find("\r\n\r\n") == std::string::npos) {
      if (!read_more()) return "";
    }
    return take(unread_.find("\r\n\r\n") + 4);
  }
  std::string read_body(const std::string& head) {
    while (unread_.size() < body_size(head) && read_more()) {
    }
    return take(body_size(head));
  }
  std::string read_message() {
    const std::string head = read_head();
    return head + read_body(head);
  }

  static std::size_t body_size(const std::string& head) {
    const std::size_t at = head.find("Content-Length: ");
    return at == std::string::npos ? 0 : std::stoul(head.substr(at + 16));
  }

 private:
  bool read_more() {
    std::array<char, 4096> block{};
    const ssize_t size = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (size > 0) unread_.append(block.data(), static_cast<std::size_t>(size));
    return size > 0;
  }
  std::string take(std::size_t size) {
    std::string taken = unread_.substr(0, size);
    unread_.erase(0, size);
    return taken;
  }

  descriptor socket_;
  std::string unread_;
};

/// Serves one connection at a time. The script gets each request's head, and returns false to hang up.
class scripted_server {
 public:
  explicit scripted_server(const std::function<bool(raw_peer&, const std::string& head)>& script)
      : listener_(std::move(*listen_on(own_loopback_address() + ":0"))) {
    ::fcntl(listener_.socket.get(), F_SETFL, 0);
    thread_ = std::jthread([this, script] {
      while (descriptor socket{::accept4(listener_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        raw_peer client(std::move(socket));
        for (std::string head; !(head = client.read_head()).empty();) {
          ++requests_;
          if (!script(client, head)) break;
        }
      }
    });
  }
  ~scripted_server() { ::shutdown(listener_.socket.get(), SHUT_RDWR); }

  std::string url() const { return "http://" + to_string(listener_.reached_at) + "/"; }
  int requests() const { return requests_; }

 private:
  listening_socket listener_;
  std::atomic<int> requests_ = 0;
  std::jthread thread_;
};

const std::string empty_ok = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

/// Reads each request whole, and answers with these bytes.
auto answering(const std::string& bytes) {
  return [bytes](raw_peer& client, const std::string& head) {
    client.read_body(head);
    client.write(bytes);
    return false;
  };
}

struct http_protocol : testing::Test {
  http_protocol() { here.write("ingest.yaml", documented("endpoints.md", "job: ingest")); }

  std::unique_ptr<child_process> start_source(const words& flags = {}) const {
    auto job = here.start(words{"run", "ingest.yaml", "--set=in.listen=" + address} + flags);
    await("the source listens",
          [&] { return static_cast<bool>(connect_to(address, std::chrono::seconds(10))); });
    return job;
  }
  raw_peer connect() const { return raw_peer(std::move(*connect_to(address, std::chrono::seconds(10)))); }

  static std::string posting(const std::string& body, const std::string& headers = "") {
    return fmt::format("POST / HTTP/1.1\r\nHost: here\r\n{}Content-Length: {}\r\n\r\n{}", headers,
                       body.size(), body);
  }
  /// The answer, once the job has time for the request.
  std::string answer_to(const std::string& request) const {
    std::string answer;
    await("a request is settled", [&] {
      raw_peer source = connect();
      source.write(request);
      answer = source.read_message();
      return !answer.starts_with("HTTP/1.1 429");
    });
    return answer;
  }
  std::string packed(const std::string& text) const {
    return here.must({"gzip", "--stdout", here.write("plain", text)});
  }

  /// Runs a job that posts `count` records of over 1,000 bytes.
  ending post_to(const std::string& url, int count, const words& flags = {}, const words& launcher = {}) {
    here.write("post.yaml", R"yaml(
job: post
components:
  in:  {type: generate, fields: {n: n, text: "lpad('', 1000, 'x')"}}
  out: {type: http_sink, input: in, retries: 2, backoff: 1ms}
)yaml");
    return here.meander(words{"run", "post.yaml", "--set=out.url=" + url,
                              fmt::format("--set=in.count={}", count), fmt::format("--data=data{}", ++runs)} +
                            flags,
                        launcher);
  }

  workspace here;
  const std::string address = fmt::format("{}:{}", own_loopback_address(), process_cluster::unused_port());
  int runs = 0;
};

TEST_F(http_protocol, a_source_takes_a_body_whole_or_not_at_all) {
  const auto job = start_source();
  const std::string gzip = "Content-Encoding: gzip\r\n";
  const std::string keyed = gzip + "Idempotency-Key: k\r\n";
  const std::string whole = packed(numbered_events(0, 3));
  const std::string chunked = "POST / HTTP/1.1\r\nHost: here\r\nTransfer-Encoding: ";
  std::string long_head;
  while (long_head.size() < 64 << 10) long_head += "X-Padding: 0123456789\r\n";
  const std::vector<std::pair<std::string, words>> examples{
      // All records are there, and only the checksum is not.
      {posting(whole.substr(0, whole.size() - 8), keyed), {" 400 ", "end is missing"}},
      {posting(whole.substr(0, whole.size() / 2), keyed), {" 400 ", "end is missing"}},
      {posting(whole + "junk", keyed), {" 400 ", "damaged"}},
      {posting(whole, keyed), {" 200 ", R"("accepted":3)"}},
      {posting(packed(numbered_events(3, 4)) + packed(numbered_events(4, 5)), "Content-Encoding: GZIP\r\n"),
       {" 200 ", R"("accepted":2)"}},
      {posting(packed(std::string((16 << 20) + 1, ' ')), gzip), {" 413 "}},
      {posting("{}", "Content-Encoding: zstd\r\n"), {" 415 ", "Accept-Encoding: gzip"}},
      {posting(whole, gzip + "Content-Encoding: br\r\n"), {" 415 "}},
      {posting(numbered_events(5, 6),
               "Content-Encoding: identity\r\nX-Long: " + std::string(30'000, 'x') + "\r\n"),
       {" 200 "}},
      {posting("{}", long_head), {" 431 "}},
      // A trailer is no header, so this is no duplicate.
      {chunked + "chunked\r\n\r\n3;a=b\r\n{\"n\r\n4\r\n\":6}\r\n0\r\nIdempotency-Key: k\r\n\r\n",
       {" 200 ", R"("accepted":1)"}},
      {chunked + "chunked\r\n\r\n2\r\n{}\r\nzz\r\n", {" 400 "}},
      {chunked + "gzip\r\n\r\n" + whole, {" 400 ", "Transfer-Encoding"}},
      {chunked + "gzip, chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n", {" 400 ", "Transfer-Encoding"}},
      {"POST / HTTP/1.0\r\nContent-Length: 7\r\n\r\n{\"n\":7}", {"HTTP/1.0 200 "}}};
  for (const auto& [request, phrases] : examples)
    EXPECT_TRUE(mentions(answer_to(request), phrases)) << request.substr(0, 120);
  here.await_lines("readings.jsonl", 8, *job);
  EXPECT_EQ(here.read("readings.jsonl"), numbered_events(0, 8));
}

TEST_F(http_protocol, a_source_keeps_a_connection_and_asks_for_a_body_only_if_it_wants_it) {
  const auto job = start_source();
  const std::string expecting = "POST / HTTP/1.1\r\nHost: here\r\nExpect: 100-continue\r\nContent-Length: ";
  raw_peer source = connect();
  source.write(expecting + "2\r\n\r\n");
  EXPECT_TRUE(mentions(source.read_head(), {" 100 "}));
  source.write("{}" + posting("{}") + expecting + "99999999\r\n\r\n");
  for (int count = 0; count < 2; ++count) {
    const std::string answer = source.read_message();
    EXPECT_TRUE(answer.starts_with("HTTP/1.1 200 ") || answer.starts_with("HTTP/1.1 429 ")) << answer;
  }
  EXPECT_TRUE(mentions(source.read_message(), {" 413 ", "Connection: close"}));
  EXPECT_EQ(source.read_message(), "");
}

TEST_F(http_protocol, a_source_takes_keys_as_they_are_written) {
  const auto job = start_source();
  for (const char* duplicate : {R"("duplicate":false)", R"("duplicate":true)"}) {
    for (const std::string key : {"x/y", "x%2Fy", "x%2fy", "a%20b", "a b"})
      EXPECT_TRUE(mentions(answer_to(posting("{}", "Idempotency-Key: " + key + "\r\n")), {duplicate})) << key;
  }
}

TEST(seen_keys, knows_the_keys_that_the_first_version_saved_decoded) {
  endpoints::seen_keys first(8);
  for (const char* decoded : {"plain", "x/y", "\u20AC 100%"}) first.note(stable_hash(decoded), 1, true);
  first.note(stable_hash("a b"), 7, false);
  std::string saved;
  first.save(saved);

  endpoints::seen_keys keys(8);
  detail::byte_reader in(saved);
  keys.restore(in);
  for (const char* key : {"plain", "x%2Fy", "%u20AC%20100%"})
    EXPECT_TRUE(keys.is_complete(keys.hash_of(key))) << key;
  EXPECT_EQ(keys.taken(keys.hash_of("a%20b")), 7U);
  EXPECT_FALSE(keys.is_complete(keys.hash_of("x%252Fy")));
}

TEST_F(http_protocol, a_sink_posts_an_accepted_batch_once_whatever_follows_the_status) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  for (const std::string& answer :
       {ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n",
        ok + "X-Long: " + std::string(20'000, 'x') + "\r\nContent-Length: 0\r\n\r\n",
        ok + "X-Long: " + std::string(400'000, 'x') + "\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\n" + empty_ok,
        ok + "Content-Length: 100\r\n\r\ncut short", ok + "Content-Encoding: gzip\r\n\r\nnot gzip"}) {
    const scripted_server far_end(answering(answer));
    EXPECT_TRUE(ended(post_to(far_end.url(), 1), 0)) << answer.substr(0, 60);
    EXPECT_EQ(far_end.requests(), 1) << answer.substr(0, 60);
  }
  const scripted_server undecided(answering("HTTP/1.1 102 Processing\r\n\r\n"));
  EXPECT_TRUE(ended(post_to(undecided.url(), 1), 1, {"after 3 tries"}));
}

TEST_F(http_protocol, a_call_sees_a_413_that_comes_before_its_body_is_read) {
  const scripted_server far_end([](raw_peer& client, const std::string& /*head*/) {
    client.write("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    return false;
  });
  // More than the sockets hold. Whether the answer or the failed write is noticed first is a race.
  const std::string body(32 << 20, 'x');
  for (int count = 0; count < 200; ++count)
    ASSERT_EQ(http::client().send({.url = far_end.url(), .body = body}).status, 413) << count;
}

TEST_F(http_protocol, a_sink_halves_a_batch_after_an_early_413) {
  std::string taken;
  {
    const scripted_server far_end([&](raw_peer& client, const std::string& head) {
      const bool fits = raw_peer::body_size(head) < 20'000;
      if (fits) taken += client.read_body(head);
      client.write(fits ? empty_ok : "HTTP/1.1 413 Too Large\r\nConnection: close\r\n\r\n");
      return fits;
    });
    ASSERT_TRUE(ended(post_to(far_end.url(), 1000, {"--set=out.retries=0"}), 0));
  }
  EXPECT_EQ(count_lines(taken), 1000U);
  EXPECT_TRUE(has_each_with_one_id(taken, 1000));
}

TEST_F(http_protocol, a_sink_goes_to_its_url_and_nowhere_else) {
  const scripted_server elsewhere(answering(empty_ok));
  std::string seen;
  {
    const scripted_server far_end([&](raw_peer& client, const std::string& head) {
      seen = head;
      return answering("HTTP/1.1 307 Moved\r\nLocation: " + elsewhere.url() + "\r\n\r\n")(client, head);
    });
    EXPECT_TRUE(ended(post_to(far_end.url() + "a/../b%2F?c=%20", 1,
                              {"--set=out.username=ann", "--set=out.password.env=MEANDER_SECRET_P"},
                              {"env", "no_proxy=", "NO_PROXY=", "http_proxy=" + elsewhere.url(),
                               "ALL_PROXY=" + elsewhere.url(), "MEANDER_SECRET_P=hunter2"}),
                      1, {"redirects are not followed"}));
  }
  EXPECT_TRUE(
      mentions(seen, {"POST /a/../b%2F?c=%20 HTTP/1.1", "Authorization: Basic YW5uOmh1bnRlcjI=\r\n"}));
  EXPECT_EQ(elsewhere.requests(), 0);
  const std::string file = "file://" + here.write("private", "text");
  EXPECT_EQ(http::client().send({.url = file}).what, http::outcome::problem::no_connection);
}

TEST_F(http_protocol, only_an_idempotent_call_is_repeated_when_a_kept_connection_ends_without_an_answer) {
  const scripted_server far_end([](raw_peer& client, const std::string& head) {
    if (client.read_body(head) != "first") return false;
    client.write(empty_ok);
    return true;
  });
  http::client client;
  for (const bool idempotent : {false, true}) {
    const int before = far_end.requests();
    EXPECT_EQ(client.send({.url = far_end.url(), .body = "first"}).status, 200);
    EXPECT_EQ(client.send({.url = far_end.url(), .body = "second", .idempotent = idempotent}).what,
              http::outcome::problem::broken);
    EXPECT_EQ(far_end.requests() - before, idempotent ? 3 : 2);
  }
}

TEST_F(http_protocol, a_call_ends_after_a_silence_or_on_a_stop) {
  std::stop_source stop;
  const scripted_server far_end([&](raw_peer& /*client*/, const std::string& head) {
    if (head.starts_with("GET /stop")) stop.request_stop();
    return true;
  });
  using problem = http::outcome::problem;
  EXPECT_EQ(http::client().send({.url = far_end.url(), .silence = std::chrono::milliseconds(50)}).what,
            problem::broken);
  EXPECT_EQ(
      http::client()
          .send({.url = far_end.url() + "stop", .silence = std::chrono::hours(1), .stop = stop.get_token()})
          .what,
      problem::broken);
}

TEST_F(http_protocol, a_sink_goes_by_the_alternative_names_of_a_certificate) {
  const auto start_with = [&](const std::string& common_name, const std::string& alternative) {
    here.must({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", "/CN=" + common_name, "-addext", "subjectAltName=" + alternative, "-keyout",
               here / "key.pem", "-out", here / "cert.pem"});
    return start_source({"--set=in.certificate_file=cert.pem", "--set=in.key_file=key.pem"});
  };
  const std::string url = "https://" + address;
  auto job = start_with(own_loopback_address(), "DNS:elsewhere.example");
  EXPECT_TRUE(ended(post_to(url, 1, {"--set=out.ca_file=cert.pem"}), 1, {"it is for another name"}));
  job->kill();

  job = start_with("elsewhere.example", "IP:" + own_loopback_address());
  const words trusting{"env", "SSL_CERT_FILE=" + here / "cert.pem"};
  EXPECT_TRUE(ended(post_to(url, 1, {"--set=out.retries=20"}, trusting), 0));
  write_self_signed(own_loopback_address(), here / "other.pem", here / "other.key");
  EXPECT_TRUE(ended(post_to(url, 1, {"--set=out.ca_file=other.pem"}, trusting), 1, {"not trusted: self"}));
}

}  // namespace
}  // namespace meander
