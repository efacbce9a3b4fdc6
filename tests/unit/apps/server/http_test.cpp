#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

#include "actors/runtime/net/certificates.hpp"
#include "apps/forms/job_file.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/setup/remote_cluster.hpp"
#include "storage/base/codec.hpp"
#include "tests/support/messages.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/unit/apps/cli/fake_node.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using test::mentions;
using kind = failure::kind;
using strings = std::vector<std::string>;

constexpr retry_patience no_retries{0ms, 0ms};

descriptor send_raw(const fake_node& node, std::string_view bytes) {
  descriptor socket = std::move(*connect_to(to_string(node.address()), 10s));
  ::fcntl(socket.get(), F_SETFL, 0);
  ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return socket;
}

/// Reads until the connection ends, or `enough` has come.
std::string receive(const descriptor& socket, const std::string& enough = "\xff") {
  std::string reply;
  std::array<char, 4096> block{};
  while (reply.find(enough) == std::string::npos) {
    const ssize_t size = ::recv(socket.get(), block.data(), block.size(), 0);
    if (size <= 0) break;
    reply.append(block.data(), static_cast<std::size_t>(size));
  }
  return reply;
}

std::string get(const std::string& path, const std::string& headers = "Host: localhost\r\n") {
  return "GET " + path + " HTTP/1.1\r\n" + headers + "\r\n";
}

std::string post(const std::string& path, const std::string& headers, const std::string& body = "") {
  return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n" + body;
}

std::string post_json(const std::string& path, const std::string& body) {
  return post(path,
              "Content-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) + "\r\n",
              body);
}

TEST(http_api, carries_every_field_of_the_status) {
  const fake_node node;
  const auto seen = remote_cluster({node.address()}).status();
  ASSERT_TRUE(seen) << seen.error().message;
  EXPECT_EQ(encode(*seen), encode(sample_status()));
}

TEST(http_api, carries_a_job_with_its_places) {
  fake_node node;
  const job_description job = parse_job("job: j\ncomponents:\n  z: {type: x, keep: [a, b], e: []}\n  a: {}\n",
                                        "j.yaml", "/jobs", {"z.tasks=4"});
  const auto receipt = remote_cluster({node.address()}).submit(job, {submit_mode::resume, {"z"}});
  ASSERT_TRUE(receipt) << receipt.error().message;
  EXPECT_EQ(encode(*receipt), encode(submit_receipt{"j", submit_receipt::outcome::resumed, 2, 17}));
  EXPECT_EQ(encode(node.seen().submitted), encode(job));
  EXPECT_EQ(encode(node.seen().how), encode(submit_options{submit_mode::resume, {"z"}}));
}

TEST(http_api, takes_a_job_as_text) {
  fake_node node;
  const std::string body =
      R"({"text": "job: j\ncomponents: {g: {type: x}}", "file": "j.yaml", "folder": "/jobs",
                               "sets": ["g.tasks=4"], "mode": "fresh"})";
  EXPECT_TRUE(mentions(receive(send_raw(node, post_json("/v1/jobs", body))), R"("job":"j")"));
  const auto seen = node.seen();
  EXPECT_EQ(seen.submitted.root["components"]["g"]["tasks"].integer(), 4);
  EXPECT_EQ(seen.submitted.root["components"].place(), "j.yaml:2");
  EXPECT_EQ(seen.how.mode, submit_mode::fresh);
}

TEST(http_api, takes_changes_as_plain_json) {
  fake_node node;
  const std::string body = R"({"who": "ann", "why": "floods", "token": 18446744073709551615, "changes": [
      {"split": "weekly", "tasks": 4}, {"set": "in", "options": {"rate": 2.5, "max_delay": null}}]})";
  EXPECT_TRUE(
      mentions(receive(send_raw(node, post_json("/v1/jobs/rivers/adaptations", body))), R"({"aid":7})"));
  const adaptation_request asked = node.seen().asked;
  EXPECT_EQ(std::tie(asked.who, asked.why, asked.token), std::tuple("ann by HTTP", "floods", UINT64_MAX));
  ASSERT_EQ(asked.changes.size(), 2U);
  EXPECT_EQ(encode(asked.changes[0]), encode(change::split("weekly", 4)));
  EXPECT_EQ(asked.changes[1].settings["rate"].text(), "2.5");
  EXPECT_FALSE(asked.changes[1].settings.entries().at(1));
}

TEST(http_api, refuses_malformed_adaptations_before_the_cluster_sees_them) {
  fake_node node;
  const std::pair<std::string, std::string> examples[] = {
      {"[]", "an adaptation is an object"},
      {R"({"changes": []})", "a list of changes"},
      {R"({"changes": [{"split": "w"}]})", "tasks"},
      {R"({"changes": [{"split": "w", "tasks": 65537}]})", "65537"},
      {R"({"changes": [{"merge": "w", "tasks": 0}]})", "from 1 to 128 tasks"},
      {R"({"changes": [{"split": "w", "merge": "w"}]})", "exactly one"},
      {R"({"changes": [{"migrate": "w", "too": "b"}]})", "did you mean 'to'"},
      {R"({"changes": [{"migrate": ""}]})", "name a component"},
      {R"({"changes": [{"split": "w", "mode": "configuration", "branch": "b.yaml"}]})", "expected a map"},
      {R"({"changes": [{"migrate": "w"}], "token": -1})", "'token'"},
      {R"({"changes": [{"migrate": "w"}], "why": ")" + std::string(1001, 'x') + "\"}", "1000 bytes"}};
  for (const auto& [body, message] : examples) {
    const std::string reply = receive(send_raw(node, post_json("/v1/jobs/rivers/adaptations", body)));
    EXPECT_TRUE(mentions(reply, "HTTP/1.1 400"));
    EXPECT_TRUE(mentions(reply, message));
  }
  EXPECT_EQ(node.seen().calls, strings{});
}

TEST(http_api, serves_the_history_and_its_entries) {
  const fake_node node;
  const auto at = [&](const std::string& path) {
    return receive(send_raw(node, get("/v1/jobs/rivers" + path)));
  };
  EXPECT_TRUE(mentions(at("/history"), R"({"job":"rivers","history":[{"aid":6,)"));
  EXPECT_TRUE(mentions(at("/adaptations/6"), R"("duration_ms":1250,"pause_ms":8.513})"));
  EXPECT_TRUE(mentions(at("/adaptations/7"), "HTTP/1.1 404"));
  EXPECT_TRUE(mentions(at("/adaptations/6x"), "HTTP/1.1 400"));
}

TEST(http_api, carries_aborts_and_each_order_to_drain) {
  fake_node node;
  remote_cluster cluster({node.address()});
  EXPECT_TRUE(cluster.abort_adaptation("rivers", 7) && cluster.drain("a", drain_order::drain) &&
              cluster.drain("b", drain_order::drain_until_restart) &&
              cluster.drain("c", drain_order::undrain));
  EXPECT_EQ(node.seen().calls, (strings{"abort rivers 7", "drain a", "drain until restart b", "undrain c"}));
}

TEST(http_api, passes_names_on_as_they_are) {
  fake_node node;
  remote_cluster cluster({node.address()});
  EXPECT_TRUE(cluster.stop("rivers") && cluster.cancel("a b?c%20") && cluster.forget("b") &&
              cluster.remove("rivers") && cluster.promote("c"));
  EXPECT_EQ(node.seen().calls,
            (strings{"stop rivers", "cancel a b?c%20", "forget b", "remove rivers", "promote c"}));
}

TEST(http_api, keeps_the_kind_of_a_failure_and_mends_its_text) {
  fake_node node;
  for (const kind what : {kind::unavailable, kind::damaged, kind::missing, kind::conflict, kind::invalid}) {
    node.edit([&](auto& script) { script.refusal = failure{what, "a \"\xff\" b"}; });
    EXPECT_EQ(remote_cluster({node.address()}, no_retries).stop("j").error(),
              (failure{what, "a \"\uFFFD\" b"}));
  }
}

TEST(http_api, client_rides_out_an_election) {
  fake_node node;
  node.edit([](auto& script) { script.elections = 2; });
  EXPECT_TRUE(remote_cluster({node.address()}, {.unavailable = 60s}).stop("j"));
  EXPECT_EQ(node.seen().calls.size(), 3U);
}

TEST(http_api, health_follows_membership) {
  fake_node node({.token = "secret"});
  EXPECT_TRUE(mentions(receive(send_raw(node, get("/healthz"))), "HTTP/1.1 200"));
  node.edit([](auto& script) { script.joined = false; });
  EXPECT_TRUE(mentions(receive(send_raw(node, get("/healthz"))), "HTTP/1.1 503"));
}

TEST(http_api, a_run_takes_no_jobs) {
  const fake_node node({}, /*takes_jobs=*/false);
  EXPECT_TRUE(mentions(receive(send_raw(node, post_json("/v1/jobs", "{}"))), "HTTP/1.1 403"));
}

TEST(http_api, a_run_adapts_but_takes_no_branches) {
  const fake_node node({}, /*takes_jobs=*/false);
  remote_cluster cluster({node.address()});
  EXPECT_TRUE(cluster.adapt("rivers", {{change::split("weekly", 2)}}));
  const change branch = change::add_branch("weekly", options::map().set("copy", options::map()));
  EXPECT_TRUE(mentions(cluster.adapt("rivers", {{branch}}).error().message, "takes no branches"));
}

TEST(http_tap, delivers_records_gaps_and_the_error_that_ends_it) {
  fake_node node;
  const std::string wide = R"({"text":")" + std::string(100'000, 'x') + "\"}\n";
  node.edit([&](auto& script) {
    script.tap = [&](const local_node::tap_reader& reader) -> result<> {
      reader("{\"n\":1}\n{\"n\":2}\n", 0);
      reader("", 0);
      reader(wide, 12);
      return failure{kind::unavailable, "node b is gone"};
    };
  });
  std::string records;
  std::uint64_t gaps = 0;
  const auto ended = remote_cluster({node.address()}).tap("rivers", "weekly", [&](auto lines, auto skipped) {
    EXPECT_TRUE(lines.empty() || lines.ends_with('\n'));
    records += lines;
    gaps += skipped;
    return true;
  });
  EXPECT_EQ(records, "{\"n\":1}\n{\"n\":2}\n" + wide);
  EXPECT_EQ(gaps, 12U);
  EXPECT_EQ(ended.error().message, "node b is gone");
}

TEST(http_tap, ends_when_its_reader_says_so) {
  const fake_node node;
  EXPECT_TRUE(remote_cluster({node.address()}).tap("rivers", "weekly", [](auto, auto) { return false; }));
}

TEST(http_server, taps_and_stalled_clients_starve_nobody) {
  const fake_node node;
  const std::string tap = get("/v1/jobs/rivers/components/weekly/tap");
  std::vector<descriptor> held;
  for (int i = 0; i < http_service::max_streams; ++i) {
    held.push_back(send_raw(node, tap));
    ASSERT_TRUE(mentions(receive(held.back(), "\r\n\r\n"), "HTTP/1.1 200"));
  }
  EXPECT_TRUE(mentions(receive(send_raw(node, tap)), "HTTP/1.1 429"));
  for (std::size_t i = 0; i < http_server::max_connections; ++i)
    held.push_back(send_raw(node, "GET /v1/sta"));
  EXPECT_TRUE(remote_cluster({node.address()}, no_retries).status());
}

TEST(http_server, answers_head_without_a_body_and_streams_to_http_1_0_without_chunks) {
  fake_node node;
  const std::string head = receive(send_raw(node, "HEAD /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  EXPECT_TRUE(head.starts_with("HTTP/1.1 200") && head.ends_with("\r\n\r\n")) << head;
  node.edit([](auto& script) {
    script.tap = [](const local_node::tap_reader& reader) -> result<> {
      reader("{}\n", 0);
      return {};
    };
  });
  const std::string tap = "GET /v1/jobs/rivers/components/weekly/tap HTTP/1.0\r\nHost: localhost\r\n\r\n";
  EXPECT_TRUE(receive(send_raw(node, tap)).ends_with("\n{}\n"));
}

TEST(http_server, a_port_in_use_is_an_error) {
  const fake_node node;
  EXPECT_TRUE(mentions(http_server::bind({.listen = node.address()}).error().message, "in use"));
}

TEST(http_server, answers_each_request_with_the_status_that_fits) {
  const std::string json = "Content-Type: application/json\r\n";
  const std::string chunked = json + "Transfer-Encoding: chunked\r\n";
  const std::string stop = "/v1/jobs/rivers/stop";
  std::string many_headers = "Host: localhost\r\n";
  while (many_headers.size() <= max_http_head_bytes) many_headers += "X-Padding: 0123456789\r\n";

  struct example {
    std::string request;
    int status;
    std::string part;
  };
  const std::vector<example> examples{
      {get("/v1/jobs/rivers"), 200, R"("stable_step":790)"},
      {get("/v1/status", "Host: [::1]:9\r\n"), 200, R"("controller":"a")"},
      {get("/v1/status", "Host: Node-A:7480\r\nOrigin: http://node-a:7480\r\n"), 200, "controller"},
      {get("/v1/status", "Host: localhost\r\nRange: bytes=0-3\r\nAccept-Encoding: br\r\n"), 200,
       "controller"},
      {post(stop, json), 200, "ok"},
      {post(stop, chunked, "2\r\n{}\r\n0\r\n\r\n"), 200, "ok"},
      {post(stop, chunked, "2\r\n{}\r\n0\r\nX-Sum: 1\r\n\r\n"), 200, "ok"},
      {get("/v1/jobs/%72ivers", "Host: localhost\r\nCookie: " + std::string(12'000, 'x') + "\r\n"), 200,
       "stable_step"},
      {get("/v1/jobs/river"), 404, "did you mean 'rivers'"},
      {get("/v1/jobs/rivers/components/wekly/tap"), 404, "did you mean 'weekly'"},
      {get("/v1/%FF"), 404, "nothing at /v1/\uFFFD"},
      {get(stop), 405, "Allow: POST"},
      {get("/v1/status", "Host: elsewhere.example\r\n"), 403, "Host"},
      {get("/v1/status", "Host: 127.0.0.1.elsewhere.example\r\n"), 403, "Host"},
      {get("/v1/status", ""), 403, "Host"},
      {post(stop, json + "Origin: http://elsewhere.example\r\n"), 403, "origin"},
      {post(stop, json + "Origin: http://localhost:8000\r\n"), 403, "origin"},
      {post(stop, json + "Origin: null\r\n"), 403, "origin"},
      {post(stop, ""), 415, "application/json"},
      {post(stop, "Content-Type: text/plain; application/json\r\n"), 415, "application/json"},
      {post(stop, json + "Content-Encoding: gzip\r\n"), 415, "compressed"},
      {post(stop, json + "Content-Length: 9999999999999999999\r\n"), 413, "4 MiB"},
      {post(stop, json + "Content-Length: 99999999999999999999999\r\n"), 400, "Content-Length"},
      {post(stop, chunked + "Content-Length: 2\r\n", "2\r\n{}\r\n0\r\n\r\n"), 400, "malformed"},
      {post(stop, json + "Content-Length: -1\r\n"), 400, "Content-Length"},
      {post(stop, chunked, "500000\r\n" + std::string(0x500000, ' ') + "\r\n0\r\n\r\n"), 413, "4 MiB"},
      {get("/v1/status", many_headers), 431, "16 KiB"},
      {"hello\r\n\r\n", 400, "malformed"},
      {post_json("/v1/jobs", "{"), 400, "wrong JSON"},
      {post_json("/v1/jobs", std::string(100'000, '[')), 400, "nested too deeply"},
      {post_json("/v1/jobs", R"({"text": "job: j", "folder": "jobs"})"), 400, "absolute"},
      {post_json("/v1/jobs", R"({"text": "job: j", "folder": "/", "mod": "fresh"})"), 400, "'mode'"},
      {post_json("/v1/jobs", R"({"text": "a: 1\nb: [", "folder": "/", "file": "j.yaml"})"), 400, "j.yaml:2"}};

  const fake_node node({.host_names = {"node-a"}});
  for (const example& each : examples) {
    SCOPED_TRACE(each.request.substr(0, 200));
    const std::size_t calls_before = node.seen().calls.size();
    const std::string reply = receive(send_raw(node, each.request));
    EXPECT_TRUE(mentions(reply, "HTTP/1.1 " + std::to_string(each.status)));
    EXPECT_TRUE(mentions(reply, each.part));
    if (each.status == 200 || each.status == 404) continue;
    EXPECT_TRUE(read_failure(reply.substr(reply.find("\r\n\r\n")))) << reply;
    EXPECT_EQ(node.seen().calls.size(), calls_before);
  }
}

TEST(http_security, needs_tls_the_right_authority_and_the_token) {
  const scratch_folder folder;
  ASSERT_TRUE(make_certificates(folder / "ours", {{"a"}}) && make_certificates(folder / "other", {{"a"}}));
  const fake_node node(
      {.certificate_file = folder / "ours/a.crt", .key_file = folder / "ours/a.key", .token = "secret"});
  const auto refusal = [&](bool tls, const std::string& authority, const std::string& token) {
    const auto seen = remote_cluster({node.address(), tls, folder / authority, token}, no_retries).status();
    return seen ? "none" : seen.error().message;
  };
  EXPECT_TRUE(mentions(refusal(true, "ours/ca.crt", ""), "asks for its token"));
  EXPECT_TRUE(mentions(refusal(true, "ours/ca.crt", "secre"), "token is wrong"));
  EXPECT_TRUE(mentions(refusal(true, "ours/ca.crt", "secrets"), "token is wrong"));
  EXPECT_TRUE(mentions(refusal(true, "other/ca.crt", "secret"), "not trusted"));
  EXPECT_TRUE(mentions(refusal(false, "ours/ca.crt", "secret"), "serves HTTPS"));
  EXPECT_EQ(node.seen().calls, strings{});
  EXPECT_EQ(refusal(true, "ours/ca.crt", "secret"), "none");

  const auto mismatched = http_server::bind({.listen = {"127.0.0.1", 0},
                                             .certificate_file = folder / "ours/a.crt",
                                             .key_file = folder / "other/a.key"});
  EXPECT_TRUE(mentions(mismatched.error().message, "other/a.key"));
}

TEST(http_security, a_client_that_wants_tls_does_not_fall_back) {
  const fake_node node;
  const auto seen = remote_cluster({.address = node.address(), .tls = true}, no_retries).status();
  EXPECT_TRUE(mentions(seen.error().message, "no TLS handshake"));
}

}  // namespace
}  // namespace meander
