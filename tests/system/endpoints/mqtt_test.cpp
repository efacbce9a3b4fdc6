// `mqtt_source` and `mqtt_sink` against a real Mosquitto.

#include <pwd.h>

#include <meander/catalog.hpp>

#include "actors/data/node_files.hpp"
#include "tests/support/operation_driver.hpp"
#include "tests/system/endpoints/examples.hpp"

namespace meander {
namespace {

struct mqtt_test : testing::Test {
  mqtt_test() {
    here.write("sensors.yaml", documented("endpoints.md", "job: sensors"));
    here.write("broadcast.yaml", documented("endpoints.md", "job: broadcast"));
  }

  void start_broker(const std::string& more = "allow_anonymous true\n") {
    here.write("broker.conf",
               fmt::format("listener {} {}\nuser {}\npersistence true\npersistence_location {}/\n"
                           "max_queued_messages 0\nset_tcp_nodelay true\nlog_type information\nlog_type "
                           "error\nlog_type subscribe\n{}",
                           port, host, ::getpwuid(::geteuid())->pw_name, here.path(), more));
    broker = std::make_unique<child_process>(words{mosquitto_program(), "-c", here / "broker.conf"});
    if (!broker->wait_for_text(" running")) throw std::runtime_error(broker->errors());
  }
  void restart_broker() {
    broker->signal(SIGTERM);
    ASSERT_EQ(broker->wait(), 0);
    start_broker();
  }
  void publish(const std::string& lines) const {
    here.must({"sh", "-c",
               fmt::format("mosquitto_pub -h {} -p {} -q 1 -t gauges/a/flow -l < {}", host, port,
                           here.write("lines", lines))});
  }
  /// Starts the documented source, and returns once it has subscribed.
  std::unique_ptr<child_process> start_source(const words& flags = {}) const {
    auto job = here.start(words{"run", "sensors.yaml", "--set=in.url=" + url} + flags);
    if (!broker->wait_for_text("gauges/+/flow")) throw std::runtime_error(job->errors() + broker->errors());
    return job;
  }
  void await_distinct(std::size_t count) const {
    await("all messages have come",
          [&] { return ids_by_number(here.read("readings.jsonl")).size() >= count; });
  }

  workspace here;
  const std::string host = own_loopback_address();
  const std::uint16_t port = process_cluster::unused_port();
  std::string url = fmt::format("mqtt://{}:{}", host, port);
  std::unique_ptr<child_process> broker;
};

TEST_F(mqtt_test, a_source_acknowledges_a_message_only_once_it_is_durable) {
  start_broker();
  catalog types;
  add_builtins(types);
  node_files disk(system_disk(), file_access::everything());
  for (const char* version : {"5", "3.1.1"}) {
    const blueprint design = test::configure(
        *types.find("mqtt_source"),
        fmt::format(R"({{"url": "{}", "topic": "gauges/#", "version": "{}"}})", url, version), {});
    const task_context task{.job = version, .component = "in", .files = &disk};
    const auto next_from = [](source_operation& source) {
      source_output out;
      await("a message comes", [&] { return source.read(1, out), out.rows != nullptr; });
      return test::json_lines(out.rows);
    };
    auto source = design.make_source(task);
    source_output nothing;
    source->read(1, nothing);
    ASSERT_TRUE(broker->wait_for_text(fmt::format("meander-{}-in 1 gauges/#", version)));
    publish(numbered_events(0, 1));
    EXPECT_EQ(next_from(*source), numbered_events(0, 1));

    source = nullptr;
    source = design.make_source(task);
    EXPECT_EQ(next_from(*source), numbered_events(0, 1)) << "it was never durable, so it must come again";
    source->durable(source->position());
    publish(numbered_events(1, 2));
    EXPECT_EQ(next_from(*source), numbered_events(1, 2));

    source = nullptr;
    source = design.make_source(task);
    EXPECT_EQ(next_from(*source), numbered_events(1, 2));
  }
}

TEST_F(mqtt_test, a_source_loses_nothing_through_kill_9_and_a_restart_of_the_broker) {
  start_broker();
  const words slowly{"--set=in.rate=4000"};
  auto job = start_source(slowly);
  publish("not JSON\n" + numbered_events(0, 3000));
  for (int kills = 1; kills <= 2; ++kills) {
    await_distinct(700 * kills);
    job->kill();
    job = start_source(slowly);
  }
  await_distinct(2100);
  restart_broker();
  publish(numbered_events(3000, 3500));
  await_distinct(3500);
  EXPECT_TRUE(here.read("readings.jsonl").starts_with("{\"n\":0,\"topic\":\"gauges/a/flow\"}\n"));
  EXPECT_TRUE(mentions(here.read("bad.jsonl"), {"not JSON", "on gauges/a/flow: malformed JSON"}));
}

TEST_F(mqtt_test, a_sink_delivers_every_record_with_one_id_through_kill_9_and_a_restart_of_the_broker) {
  start_broker();
  write_gauges(here, 3000);
  const auto reader = start_source();
  const words run{"run", "broadcast.yaml", "--set=out.url=" + url, "--set=gauges.rate=3000"};
  auto job = here.start(run);
  await_distinct(600);
  job->kill();
  job = here.start(run);
  await_distinct(1200);
  restart_broker();
  ASSERT_TRUE(ended(end_of(*job), 0));
  await_distinct(3000);
  EXPECT_TRUE(has_each_with_one_id(here.read("readings.jsonl"), 3000));
  EXPECT_TRUE(mentions(here.read("readings.jsonl"), {"gauges/s2/flow"}));
}

TEST_F(mqtt_test, both_use_tls_and_a_password) {
  make_certificate(here);
  here.must({"mosquitto_passwd", "-c", "-b", here / "passwords", "me", "hunter2"});
  start_broker(
      fmt::format("certfile {0}/cert.pem\nkeyfile {0}/key.pem\npassword_file {0}/passwords\n", here.path()));
  url.insert(4, "s");
  here.write("password", "hunter2\n");
  write_gauges(here, 500);
  const auto reader =
      start_source({"--set=in.ca_file=cert.pem", "--set=in.username=me", "--set=in.password.file=password"});
  const words run{"run",
                  "broadcast.yaml",
                  "--set=out.url=" + url,
                  "--set=out.username=me",
                  "--set=out.retries=0",
                  "--set=out.password.file=password"};
  const words trusting = run + words{"--set=out.ca_file=cert.pem"};
  ASSERT_TRUE(ended(here.meander(trusting), 0));
  await_distinct(500);

  EXPECT_TRUE(ended(here.meander(run + words{"--data=untrusting"}), 1, {"the broker at"}));
  here.write("password", "hunter3\n");
  const ending refused = here.meander(trusting + words{"--data=wrong"});
  EXPECT_TRUE(ended(refused, 1, {"Not authorized"}));
  EXPECT_EQ(refused.errors.find("hunter"), std::string::npos);
}

}  // namespace
}  // namespace meander
