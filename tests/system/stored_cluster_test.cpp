// Three nodes go on from the data folders that a released version left when it was killed.
// stored/make_cluster.sh shows what the folders hold.

#include <fmt/core.h>
#include <pwd.h>

#include <nlohmann/json.hpp>

#include "storage/base/descriptor.hpp"
#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

struct cluster_archive {
  const char* name;
  bool uses_etcd = false;

  std::string host() const { return uses_etcd ? "127.200.0.2" : "127.200.0.1"; }
  friend void PrintTo(const cluster_archive& archive, std::ostream* out) { *out << archive.name; }
};

constexpr std::uint16_t first_node_port = 27100;
constexpr std::uint16_t ingest_port = 27110;
constexpr std::uint16_t mqtt_port = 27111;
constexpr std::uint16_t claim_port = 27119;

/// While the socket is open, no other run of these tests uses the host.
descriptor claim_host(const std::string& host) {
  descriptor claim(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(claim_port), {::inet_addr(host.c_str())}, {}};
  // Other runs may be queued for it too, so only the test's own time limit bounds the wait.
  while (::bind(claim.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EADDRINUSE) throw std::runtime_error("cannot listen on " + host);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return claim;
}

/// Gives each key its old revision, since a controller's term is one.
void restore_etcd(const std::string& url, const std::string& dump_text) {
  const auto dump = nlohmann::json::parse(dump_text);
  const auto number = [](const nlohmann::json& text) { return std::stoll(text.get<std::string>()); };
  const auto put = [&, server = *endpoint_at(url, "", "")](const nlohmann::json& entry) {
    const auto answer =
        call_node(server, {.method = "POST", .path = "/v3/kv/put", .body = entry.dump()}).body;
    if (!answer) throw std::runtime_error(answer.error().message);
    return number(nlohmann::json::parse(*answer).at("header").at("revision"));
  };
  std::int64_t reached = 1;
  const auto advance_to = [&](std::int64_t wanted) {
    while (reached < wanted) reached = put({{"key", "AA=="}});
  };
  for (const auto& entry : dump.at("kvs")) {
    advance_to(number(entry.at("mod_revision")) - 1);
    reached = put({{"key", entry.at("key")}, {"value", entry.at("value")}});
    ASSERT_EQ(reached, number(entry.at("mod_revision")));
  }
  advance_to(number(dump.at("header").at("revision")));
}

/// {"sum":first}, {"sum":2 * first + 1} and so on, for the numbers up to and without `end`.
std::string running_sums(int first, int end) {
  std::string lines;
  for (int n = first, sum = first; n < end; sum += ++n) lines += fmt::format("{{\"sum\":{}}}\n", sum);
  return lines;
}

class stored_cluster : public testing::TestWithParam<cluster_archive> {
 protected:
  void SetUp() override {
    cluster.must({"tar", "--extract", "--gzip", "--no-same-owner", "--file",
                  fmt::format("{}/tests/system/stored/{}.tar.gz", build_folder(), GetParam().name)});
    if (GetParam().uses_etcd) restore_etcd(cluster.etcd().settings().endpoints[0], cluster.read("etcd.json"));
    start_mosquitto();
    // The flags are those of the script: `c` is a broker only because it remembers `meander broker join`.
    std::uint16_t port = first_node_port;
    for (const std::string name : {"a", "b", "c"}) {
      cluster.launch(
          name, node_options{.flags = name == "c" ? words() : words{"--broker"}, .host = host, .port = port});
      port += 2;
    }
    for (const std::string name : {"a", "b", "c"}) cluster.await_node(name, true);
  }

  void start_mosquitto() {
    cluster.write("mosquitto.conf",
                  fmt::format("listener {} {}\nuser {}\nallow_anonymous true\npersistence true\n", mqtt_port,
                              host, ::getpwuid(::geteuid())->pw_name));
    mosquitto = std::make_unique<child_process>(words{mosquitto_program(), "-c", "mosquitto.conf"},
                                                child_options{.folder = cluster.path()});
    if (!mosquitto->wait_for_text(" running")) throw std::runtime_error(mosquitto->errors());
  }

  void expect_file(const std::string& job, const std::string& file, const std::string& expected) {
    cluster.await_job(job, "has written " + file,
                      [&](const job_status&) { return cluster.lines(file) >= count_lines(expected); });
    EXPECT_TRUE(same_bytes(cluster.read(file), expected)) << file;
  }

  void expect_events(const std::string& durable, const std::string& selector, const std::string& expected) {
    const ending taken = cluster.client(
        {"subscribe", selector, "--durable=" + durable, fmt::format("--count={}", count_lines(expected))},
        "c");
    EXPECT_TRUE(ended(taken, 0));
    EXPECT_TRUE(same_bytes(taken.output, expected)) << durable;
  }

  /// Sends it again until it is answered with 200, as a client should.
  std::string post(const std::string& key, const std::string& body) {
    ending last;
    await("the request '" + key + "' is taken", [&] {
      child_process curl({"curl", "--silent", "--fail", "--noproxy", "*", "--header",
                          "Idempotency-Key: " + key, "--data-binary", body,
                          fmt::format("{}:{}", host, ingest_port)});
      last = end_of(curl);
      return last.status == 0;
    });
    return last.output;
  }

  void check_checkpoints() {
    const job_status job = cluster.await_state("finite", job_state::finished);
    cluster.must({"diff", "--recursive", "expected", "out"});
    expect_events("reports", "river IS NOT NULL", cluster.read("expected/hopping.jsonl"));
    EXPECT_EQ(component_of(job, "totals").tasks.size(), 3U);
    EXPECT_TRUE(mentions(cluster.client({"history", "finite"}).output, {"committed", "for the history"}));
    ASSERT_EQ(job.policies.size(), 1U);
    EXPECT_EQ(job.policies.front().type, "balance");
    EXPECT_TRUE(job.policies.front().advises);
  }

  /// 100 events were published at another node, and 40 of them acknowledged.
  void check_brokers() {
    cluster.write("events.jsonl", numbered_events(0, 150));
    ASSERT_TRUE(ended(cluster.client({"publish", "events.jsonl", "--id=counter"}, "c"), 0));
    expect_events("numbers", "n IS NOT NULL", numbered_events(40, 150));
    expect_file("live", "live.jsonl", running_sums(0, 150));
    await("all three are brokers", [&] {
      const ending shown = cluster.client({"broker", "status", "--json"});
      return shown.status == 0 && nlohmann::json::parse(shown.output).at("brokers").size() == 3;
    });
  }

  /// Three requests had ten records each. The branch grew after the first.
  void check_http_source_and_branch() {
    for (const std::string key : {"first", "second", "third"})
      EXPECT_TRUE(mentions(post(key, numbered_events(1000, 1010)), {"\"duplicate\":true"})) << key;
    EXPECT_TRUE(
        mentions(post("fourth", numbered_events(30, 40)), {"\"accepted\":10", "\"duplicate\":false"}));
    expect_file("ingest", "ingest.jsonl", running_sums(0, 40));
    expect_file("ingest", "branch.jsonl", running_sums(10, 40));
  }

  /// 20 messages were taken, and ten more wait in the session.
  void check_mqtt_source() {
    expect_file("sensors", "sensors.jsonl", running_sums(0, 30));
    for (const std::string message : {"not JSON", "{\"n\":30}"}) {
      cluster.must({"mosquitto_pub", "-h", host, "-p", std::to_string(mqtt_port), "-q", "1", "-t", "gauges/a",
                    "-m", message});
    }
    expect_file("sensors", "sensors.jsonl", running_sums(0, 31));
    await("the dead letter is written", [&] { return cluster.lines("sensors_bad.jsonl") > 0; });
    EXPECT_TRUE(mentions(cluster.read("sensors_bad.jsonl"), {"in message 31"}));
  }

  void check_modules() {
    EXPECT_EQ(component_of(cluster.await_state("series", job_state::stopped), "totals").operation, "parts");
    ASSERT_TRUE(ended(cluster.client({"submit", "series.yaml", "--resume"}), 0));
    cluster.await_state("series", job_state::finished);
    std::string expected;
    for (int n = 0; n < 600; ++n) expected += fmt::format("{{\"id\":{},\"last\":{}}}\n", n + 1, n % 50 + 1);
    EXPECT_TRUE(same_bytes(cluster.read("series.jsonl"), expected));

    cluster.await_state("farmed", job_state::finished);
    EXPECT_TRUE(same_bytes(cluster.read("farmed.jsonl"), running_sums(1, 601)));
  }

  void check_ended_jobs() {
    EXPECT_EQ(cluster.job("cancelled").state, job_state::cancelled);
    EXPECT_EQ(cluster.job("stopped").state, job_state::stopped);
    ASSERT_TRUE(ended(cluster.client({"submit", "stopped.yaml", "--resume"}), 0));
    cluster.await_state("stopped", job_state::finished);
    EXPECT_TRUE(same_bytes(cluster.read("stopped.jsonl"), running_sums(0, 300)));
  }

  const std::string host = GetParam().host();
  const descriptor claim = claim_host(host);
  /// The events are as old as the archive.
  process_cluster cluster{
      {.nodes = {},
       .etcd = GetParam().uses_etcd ? std::optional(etcd_options{}) : std::nullopt,
       .flags = {"--broker-retention=36500d", "--plugin=" + build_folder() + "/tests/plugins/libseries.so"}}};
  std::unique_ptr<child_process> mosquitto;
};

// One test, since each would wait for the others to give up the host.
TEST_P(stored_cluster, goes_on_with_every_job_and_subscription) {
  check_modules();
  check_ended_jobs();
  check_checkpoints();
  check_brokers();
  check_http_source_and_branch();
  check_mqtt_source();
}

INSTANTIATE_TEST_SUITE_P(released, stored_cluster,
                         testing::Values(cluster_archive{"0.1.0-join"}, cluster_archive{"0.1.0-etcd", true}));

}  // namespace
}  // namespace meander
