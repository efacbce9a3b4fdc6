// `http_source` and `http_sink` in real processes.

#include <httplib.h>

#include <atomic>
#include <mutex>

#include "tests/system/endpoints/examples.hpp"

namespace meander {
namespace {

/// A server for a sink to post to. It keeps the bodies to which `judge` answers 200.
class receiver {
 public:
  using judge_function = std::function<void(const httplib::Request&, httplib::Response&)>;

  explicit receiver(judge_function judge) {
    server_.set_tcp_nodelay(true);
    server_.Post(
        ".*", [this, judge = std::move(judge)](const httplib::Request& request, httplib::Response& response) {
          const std::lock_guard lock(mutex_);
          response.status = 200;
          judge(request, response);
          if (response.status == 200) taken_ += request.body;
        });
    port_ = server_.bind_to_any_port(own_loopback_address());
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    await("the receiver runs", [this] { return server_.is_running(); });
  }
  ~receiver() { server_.stop(); }

  std::string url() const { return fmt::format("http://{}:{}/", own_loopback_address(), port_); }
  std::string taken() {
    const std::lock_guard lock(mutex_);
    return taken_;
  }

 private:
  std::mutex mutex_;
  std::string taken_;
  httplib::Server server_;
  int port_ = 0;
  std::jthread thread_;
};

struct http_test : testing::Test {
  struct answer {
    int status = 0;  ///< 0 if none came.
    std::string body;
    std::string retry_after;
  };

  http_test() {
    here.write("ingest.yaml", documented("endpoints.md", "job: ingest"));
    here.write("alerts.yaml", documented("endpoints.md", "job: alerts"));
  }

  answer post(const std::string& body, const httplib::Headers& headers = {},
              int patience_seconds = 60) const {
    httplib::Client client(own_loopback_address(), port);
    client.set_read_timeout(patience_seconds);
    const auto reply = client.Post("/", headers, body, "application/x-www-form-urlencoded");
    return reply ? answer{reply->status, reply->body, reply->get_header_value("Retry-After")} : answer{};
  }
  /// As a client should.
  answer post_until_settled(const std::string& body, const httplib::Headers& headers = {}) const {
    answer last;
    await("a request is settled", [&] {
      last = post(body, headers);
      return last.status != 0 && last.status != 429 && last.status != 503;
    });
    return last;
  }
  static httplib::Headers key(const std::string& text) { return {{"Idempotency-Key", text}}; }

  workspace here;
  const std::uint16_t port = process_cluster::unused_port();
  const std::string address = fmt::format("{}:{}", own_loopback_address(), port);
  const words ingest{"run", "ingest.yaml", "--set=in.listen=" + address};
  const words with_token{"env", "MEANDER_SECRET_ALERTS=hunter2"};
};

TEST_F(http_test, a_source_takes_each_request_once_through_kill_9) {
  auto job = here.start(ingest);
  std::atomic<bool> enough = false;
  int sent = 0;
  std::jthread client([&] {
    for (int request = 0; !enough; ++request) {
      const int end = sent + (request % 3 == 0 ? 300 : 2);
      ASSERT_EQ(post_until_settled(numbered_events(sent, end), key(std::to_string(request))).status, 200);
      sent = end;
    }
  });
  for (int kills = 0; kills < 4; ++kills) {
    here.await_lines("readings.jsonl", here.lines("readings.jsonl") + 700, *job);
    job->kill();
    job = here.start(ingest);
  }
  enough = true;
  client.join();
  EXPECT_TRUE(mentions(post_until_settled("{\"n\":-1}", key("1")).body, {"\"duplicate\":true"}));

  // An answer alone must be enough.
  ASSERT_EQ(post_until_settled(numbered_events(sent, sent + 1)).status, 200);
  job->kill();
  job = here.start(ingest);
  here.await_lines("readings.jsonl", sent + 1, *job);
  EXPECT_TRUE(same_bytes(here.read("readings.jsonl"), numbered_events(0, sent + 1)));
}

TEST_F(http_test, a_resend_adds_the_remainder_of_a_request_that_a_crash_parted) {
  const words slowly = ingest + words{"--set=in.rate=1000"};
  auto job = here.start(slowly);
  std::jthread client(
      [&] { EXPECT_EQ(post_until_settled(numbered_events(0, 1500), key("large")).status, 200); });
  here.await_lines("readings.jsonl", 10, *job);
  job->kill();
  job = here.start(slowly);
  client.join();
  ASSERT_EQ(post_until_settled(numbered_events(1500, 1501)).status, 200);
  here.await_lines("readings.jsonl", 1501, *job);
  EXPECT_TRUE(same_bytes(here.read("readings.jsonl"), numbered_events(0, 1501)));
}

TEST_F(http_test, a_source_refuses_bad_requests_whole_and_goes_on) {
  here.write("token", "hunter2\r\n");
  const auto job = here.start(ingest + words{"--set=in.token.file=token", "--set=in.time=n"});
  const httplib::Headers known{{"Authorization", "Bearer hunter2"}};
  EXPECT_EQ(post_until_settled("{}").status, 401);
  EXPECT_EQ(post("{}", {{"Authorization", "Bearer hunter"}}).status, 401);
  EXPECT_EQ(post("{}", {{"Authorization", "Bearer hunter2"}, {"Origin", "http://localhost"}}).status, 403);
  EXPECT_EQ(post(std::string((16 << 20) + 1, ' '), known).status, 413);
  for (const auto& [body, cause] : std::map<std::string, std::string>{
           {"{\"n\":7}\r\n\r\n{\"n\":", "line 3 of the request: malformed JSON"},
           {"[{\"n\":7}, 5]", "record 2 of the request: a record is a JSON object"},
           {"{\"m\":7}", "'n'"},
           {std::string(2000, '[') + std::string(2000, ']'), "malformed"}}) {
    const answer refused = post_until_settled(body, known);
    EXPECT_EQ(refused.status, 400);
    EXPECT_TRUE(mentions(refused.body, {cause}));
  }

  for (const char* body :
       {"\xEF\xBB\xBF{\n \"n\": 0\n}", "", "[{\"n\":1},\n{\"n\":9,\"n\":2}]", "{\"n\":3}\r\n{\"n\":4}"}) {
    EXPECT_EQ(post_until_settled(body, known).status, 200) << body;
  }
  here.write("more", numbered_events(5, 7));
  here.must({"gzip", here / "more"});
  EXPECT_EQ(post_until_settled(here.read("more.gz"), {*known.begin(), {"Content-Encoding", "gzip"}}).status,
            200);
  job->signal(SIGTERM);
  EXPECT_TRUE(job->wait());
  EXPECT_EQ(here.read("readings.jsonl"), numbered_events(0, 7));
}

TEST_F(http_test, a_source_converts_declared_types_and_refuses_what_does_not_fit) {
  const auto job = here.start(ingest + words{"--set=in.types.cfs=float", "--set=in.types.site=text"});
  for (const std::string bad : {"\"n/a\"", "\"\"", "\"dry\"", "true", "[1]"}) {
    const answer refused = post_until_settled("{\"cfs\":1}\n{\"cfs\":" + bad + "}");
    EXPECT_EQ(refused.status, 400) << bad;
    EXPECT_TRUE(mentions(refused.body, {"line 2", "'cfs'", "`types`"}));
  }
  EXPECT_EQ(post_until_settled(R"([{"site":7,"cfs":"23.5"},{"cfs":null},{"other":"n/a"}])").status, 200);
  here.await_lines("readings.jsonl", 3, *job);
  EXPECT_EQ(here.read("readings.jsonl"),
            "{\"site\":\"7\",\"cfs\":23.5}\n{\"cfs\":null}\n{\"other\":\"n/a\"}\n");
}

TEST_F(http_test, a_source_keeps_every_digit_of_a_number) {
  const auto job = here.start(ingest + words{"--set=in.types.price=decimal"});
  const std::string record = R"({"price":1.50,"wei":25000000000000000000,"ratio":0.12345678901234567890})";
  EXPECT_EQ(post_until_settled("[" + record + "]").status, 200);
  here.await_lines("readings.jsonl", 1, *job);
  EXPECT_EQ(here.read("readings.jsonl"), record + "\n");
}

TEST_F(http_test, a_source_answers_429_while_its_sink_is_stuck_and_loses_nothing) {
  std::atomic<bool> stuck = true;
  receiver far_end([&](const auto&, httplib::Response& response) { response.status = stuck ? 503 : 200; });
  here.write("relay.yaml", fmt::format(R"(
job: relay
components:
  in:  {{type: http_source, listen: "{}"}}
  out: {{type: http_sink, input: in, url: "{}", backoff: 5ms, retries: 100, id_field: ''}}
)",
                                       address, far_end.url()));
  const auto job = here.start({"run", "relay.yaml"});
  ASSERT_EQ(post_until_settled(numbered_events(0, 1)).status, 200);
  int sent = 1;
  answer last;
  await("the source is held back", [&] {
    last = post(numbered_events(sent, sent + 1), key(std::to_string(sent)), /*patience_seconds=*/2);
    if (last.status == 200) ++sent;
    return last.status == 429;
  });
  EXPECT_EQ(last.retry_after, "1");
  stuck = false;
  ASSERT_EQ(post_until_settled(numbered_events(sent, sent + 1), key(std::to_string(sent))).status, 200);
  await("all has arrived", [&] { return far_end.taken().ends_with(numbered_events(sent, sent + 1)); });
  EXPECT_TRUE(same_bytes(far_end.taken(), numbered_events(0, sent + 1)));
}

TEST_F(http_test, a_sink_delivers_every_record_with_one_id_through_errors_and_kill_9) {
  write_gauges(here, 3000);
  std::atomic<int> requests = 0;
  receiver far_end([&](const httplib::Request& request, httplib::Response& response) {
    EXPECT_EQ(request.get_header_value("Authorization"), "Bearer hunter2");
    EXPECT_LE(count_lines(request.body), 7U);
    if (++requests % 20 == 0) response.status = 500;
  });
  const words run{"run",
                  "alerts.yaml",
                  "--set=out.url=" + far_end.url(),
                  "--set=out.batch=7",
                  "--set=out.backoff=1ms",
                  "--set=gauges.rate=3000"};
  for (int kills = 0; kills < 2; ++kills) {
    const int goal = requests + 150;
    const auto job = here.start(run, with_token);
    await("the sink has posted", [&] { return requests >= goal; });
  }
  ASSERT_TRUE(ended(here.meander(run, with_token), 0));
  EXPECT_TRUE(has_each_with_one_id(far_end.taken(), 3000));
}

TEST_F(http_test, a_sink_obeys_retry_after_finds_bad_records_and_gives_up_in_the_end) {
  write_gauges(here, 20);
  std::vector<std::chrono::steady_clock::time_point> times;
  std::atomic<int> failures = 0;
  receiver far_end([&](const httplib::Request& request, httplib::Response& response) {
    times.push_back(std::chrono::steady_clock::now());
    if (request.body.find("\"n\":13,") != std::string::npos) response.status = 422;
    if (times.size() == 1) response.status = 429;
    if (times.size() == 1) response.set_header("Retry-After", "1");
    if (request.path == "/down" && ++failures > 0) response.status = 503;
  });
  const words run{"run", "alerts.yaml", "--set=out.backoff=1ms", "--set=out.retries=3"};
  ASSERT_TRUE(ended(
      here.meander(run + words{"--set=out.url=" + far_end.url(), "--set=out.on_error.dead_letter=bad.jsonl"},
                   with_token),
      0));
  EXPECT_EQ(count_lines(far_end.taken()), 19U);
  EXPECT_GE(times.at(1) - times.at(0), std::chrono::seconds(1));
  EXPECT_TRUE(mentions(here.read("bad.jsonl"), {"gauges.csv line 15", "status 422"}));

  EXPECT_TRUE(
      ended(here.meander(run + words{"--set=out.url=" + far_end.url() + "down", "--data=other"}, with_token),
            1, {"status 503, after 4 tries"}));
  EXPECT_GE(failures, 4);
}

TEST_F(http_test, a_sink_and_a_source_speak_tls) {
  make_certificate(here);
  write_gauges(here, 1200);
  const auto job =
      here.start(ingest + words{"--set=in.certificate_file=cert.pem", "--set=in.key_file=key.pem",
                                "--set=in.token.env=MEANDER_SECRET_ALERTS"},
                 with_token);
  const words run{"run", "alerts.yaml", "--set=out.url=https://" + address};
  ASSERT_TRUE(ended(here.meander(run + words{"--set=out.ca_file=cert.pem"}, with_token), 0));
  here.await_lines("readings.jsonl", 1200, *job);
  EXPECT_TRUE(has_each_with_one_id(here.read("readings.jsonl"), 1200));
  EXPECT_TRUE(ended(here.meander(run + words{"--set=out.retries=0", "--data=other"}, with_token), 1,
                    {"not trusted"}));
}

TEST_F(http_test, credentials_show_nowhere) {
  receiver far_end([](const httplib::Request& request, httplib::Response& response) {
    const std::string given = request.get_header_value("Authorization");
    response.status = given == "Bearer hunter2-new" ? 200 : 401;
    response.set_content(given, "text/plain");
  });
  process_cluster cluster({.nodes = {"a"}});
  write_gauges(cluster, 10);
  cluster.write("token", "hunter2-old\n");
  cluster.write("url", far_end.url() + "hunter2-path\n");
  cluster.submit("secretive", R"(
job: secretive
components:
  in:  {type: generate, rate: 50}
  out: {type: http_sink, input: in, url: {file: url}, token: {file: token}}
)");
  std::string shown =
      cluster
          .await_job("secretive", "a refusal",
                     [](const job_status& job) {
                       return job.reason.find("status 401; check the credentials") != std::string::npos;
                     })
          .reason;
  cluster.write("token", "hunter2-new\n");
  await("the new token is used", [&] { return !far_end.taken().empty(); });

  for (const char* setting : {"token=hunter2", "url=http://me:hunter2@localhost/",
                              "headers.Authorization=hunter2", "headers.X-Auth-Token=hunter2"}) {
    const ending refused = cluster.client({"set", "secretive/out", setting});
    EXPECT_NE(refused.status, 0);
    shown += refused.errors;
  }
  for (const std::string& setting :
       {"url=" + far_end.url() + "?key=sesame", std::string("headers.X-Key=sesame")})
    shown += cluster.client({"set", "secretive/out", setting}).output;
  for (const words& command : {words{"status", "--json"}, words{"history", "secretive", "--json"}}) {
    shown += cluster.client(command).output;
  }
  shown += cluster.process("a").errors();
  EXPECT_EQ(shown.find("hunter2"), std::string::npos) << shown;
  EXPECT_EQ(shown.find("sesame"), std::string::npos) << shown;
  EXPECT_TRUE(mentions(shown, {"url=...", "headers.X-Key=..."}));
  EXPECT_EQ(child_process({"grep", "-rq", "hunter2", cluster / "a.data"}).wait(), 1);
}

TEST_F(http_test, wrong_options_are_refused) {
  write_gauges(here, 1);
  for (const auto& [file, setting, cause] : std::vector<std::array<std::string, 3>>{
           {"ingest", "in.listen=0.0.0.0:1", "needs a `token`"},
           {"ingest", "in.listen=8080", "a host and a port"},
           {"alerts", "out.token.env=HOME", "MEANDER_SECRET_"},
           {"alerts", "out.url=ftp://localhost", "http:// or https://"}}) {
    EXPECT_TRUE(ended(here.meander({"check", file + ".yaml", "--set=" + setting}), 2, {cause}));
  }
  const std::string own_url = "--set=out.url=http://" + address;
  EXPECT_TRUE(ended(here.meander({"chaos", "alerts.yaml", own_url}), 2, {"'out' is an http_sink"}));
}

}  // namespace
}  // namespace meander
