// `mqtt_source` and `mqtt_sink` against a real Mosquitto.

#include <pwd.h>

#include <meander/catalog.hpp>

#include "actors/engine/plan/node_files.hpp"
#include "tests/support/messages.hpp"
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

  /// A source without a job around it. Whatever it has read counts as durable at once.
  void open_source(const std::string& options, const std::string& position = "") {
    source = nullptr;
    source = design_of("mqtt_source", options).make_source(task);
    if (!position.empty()) source->restore(position);
    source->start();
    source->durable(source->position());
  }
  void reopen_source(const std::string& options) { open_source(options, source->position()); }
  /// One call. The payloads and the rejections, each followed by a space.
  std::string read_once() {
    source_output out;
    source->read(100, out);
    source->durable(source->position());
    std::string text;
    for (const auto& bad : out.rejected) text += "<" + bad.reason + "> ";
    for (std::size_t row = 0; row < out.places.size(); ++row)
      text += std::string(out.rows->to_table()->cells(row)[0].as_text()) + " ";
    return text;
  }
  /// All that comes before a last message, which this publishes once the source has subscribed.
  std::string news(const std::string& topic = "a/b/c") {
    std::string text = read_once();
    send(topic, "end");
    await("the last message comes", [&] { return (text += read_once()).ends_with("end "); });
    return text.substr(0, text.size() - 4);
  }
  void send(const std::string& topic, const std::string& payload, const words& flags = {}) const {
    here.must(client("mosquitto_pub") + words{"-t", topic, "-m", payload} + flags);
  }
  words client(const std::string& program) const {
    return {program, "-h", host, "-p", std::to_string(port), "-q", "1"};
  }

  blueprint design_of(const std::string& type, const std::string& options) const {
    catalog types;
    add_builtins(types);
    const char* format = type == "mqtt_source" ? R"("format": "text", )" : "";
    return test::configure(*types.find(type),
                           fmt::format(R"({{"url": "{}", "backoff": "10ms", {}{}}})", url, format, options));
  }

  workspace here;
  const std::string host = own_loopback_address();
  const std::uint16_t port = process_cluster::unused_port();
  std::string url = fmt::format("mqtt://{}:{}", host, port);
  std::unique_ptr<child_process> broker;
  node_files disk{system_disk(), file_access::everything()};
  const task_context task{.job = "j", .component = "in", .files = &disk};
  std::unique_ptr<source_operation> source;
};

TEST_F(mqtt_test, a_source_acknowledges_a_message_only_once_it_is_durable) {
  start_broker();
  for (const char* version : {"5", "3.1.1"}) {
    const std::string options = fmt::format(R"("topic": "a/#", "version": "{}")", version);
    const auto next = [this] {
      source_output out;
      await("a message comes", [&] { return source->read(1, out), !out.places.empty(); });
      return std::string(out.rows->to_table()->cells(0)[0].as_text());
    };
    open_source(options);
    read_once();
    std::string logged = source->position();
    send("a", "first");
    EXPECT_EQ(next(), "first");

    open_source(options, logged);
    EXPECT_EQ(next(), "first") << "it was never durable, so it must come again";
    logged = source->position();
    source->durable(logged);
    send("a", "second");
    EXPECT_EQ(next(), "second");

    open_source(options, logged);
    EXPECT_EQ(next(), "second");
  }
}

TEST_F(mqtt_test, a_source_takes_a_message_once_however_many_filters_match_it) {
  start_broker("allow_anonymous true\nallow_duplicate_messages true\n");
  for (const char* version : {"5", "3.1.1"}) {
    for (const char* topics : {R"(["a/+/c", "a/b/+"])", R"(["a/b/#", "a/+/c", "a/b/c", "a/b/c"])"}) {
      open_source(fmt::format(R"("topic": {}, "version": "{}")", topics, version));
      read_once();
      for (const char* topic : {"a/b/c", "a/b/x", "a/x/c", "a/x/x"}) send(topic, topic);
      EXPECT_EQ(news(), "a/b/c a/b/x a/x/c ") << version << topics;
    }
  }
  EXPECT_THROW(design_of("mqtt_source", R"("topic": ["$share/g/a/#", "a/b"])"), job_error);
}

TEST_F(mqtt_test, a_source_whose_topic_is_edited_keeps_what_waits_and_doubles_nothing) {
  start_broker();
  open_source(R"("topic": "a/+/c")");
  read_once();
  reopen_source(R"("topic": "a/#")");
  send("a/b/c", "waiting");
  EXPECT_EQ(news(), "waiting ");
  send("a/b/c", "once");
  send("a/x", "new");
  EXPECT_EQ(news(), "once new ");
}

TEST_F(mqtt_test, a_source_takes_the_messages_of_shared_subscriptions) {
  start_broker();
  // Mosquitto has no $queue, so the session is given the subscription that other brokers make of it.
  here.must(client("mosquitto_sub") + words{"-c", "-i", "me", "-t", "q/#", "-E"});
  open_source(R"("topic": ["$queue/q/#", "$share/g/a/#"], "client_id": "me")");
  send("q/b", "queued");
  EXPECT_EQ(news(), "queued ");
}

TEST_F(mqtt_test, two_jobs_of_one_name_each_get_every_message) {
  start_broker();
  open_source(R"("topic": "a/#")");
  read_once();
  auto other = std::move(source);
  open_source(R"("topic": "a/#")");
  read_once();
  send("a", "both");
  EXPECT_EQ(news(), "both ");
  source = std::move(other);
  reopen_source(R"("topic": "a/#", "retries": 0)");
  std::string text;
  await("the other has them too", [&] { return (text += read_once()).ends_with("end "); });
  EXPECT_EQ(text, "both end ");
}

TEST_F(mqtt_test, a_job_of_version_0_1_0_keeps_its_session) {
  start_broker();
  here.must(client("mosquitto_sub") +
            words{"-V", "5", "-x", "600", "-c", "-i", "meander-j-in", "-t", "a/b/#", "-t", "a/+/c", "-E"});
  send("a/b/x", "waiting");
  const std::string options = R"("topic": ["a/b/#", "a/+/c"])";
  open_source(options, std::string("\7\0\0\0\0\0\0\0", 8));
  EXPECT_EQ(news(), "waiting ");
  reopen_source(options);
  send("a/b/c", "once");
  EXPECT_EQ(news(), "once ");
}

TEST_F(mqtt_test, a_source_reports_once_that_the_broker_lost_its_session) {
  start_broker();
  for (const char* version : {"5", "3.1.1"}) {
    const std::string options = fmt::format(R"("topic": "a/#", "version": "{}")", version);
    open_source(options);
    EXPECT_EQ(news(), "");
    reopen_source(options);
    broker->kill();
    start_broker();
    EXPECT_TRUE(mentions(news(), {"had lost the job's session"}));
    reopen_source(options);
    EXPECT_EQ(news(), "");
  }
}

TEST_F(mqtt_test, a_lost_session_fails_a_job_which_then_goes_on) {
  start_broker();
  const words strict{"--set=in.on_error=fail"};
  auto job = start_source(strict);
  publish(numbered_events(0, 1));
  await_distinct(1);
  broker->kill();
  start_broker();
  ASSERT_TRUE(ended(end_of(*job), 1, {"had lost the job's session"}));
  publish(numbered_events(1, 2));
  job = start_source(strict);
  await_distinct(2);
}

TEST_F(mqtt_test, a_restart_repeats_no_retained_message) {
  start_broker();
  send("a/b", "kept", {"-r"});
  for (const char* version : {"5", "3.1.1"}) {
    const std::string options = fmt::format(R"("topic": "a/#", "version": "{}")", version);
    open_source(options);
    EXPECT_EQ(news(), "kept ");
    reopen_source(options);
    EXPECT_EQ(news(), "");
    EXPECT_EQ(read_once(), "") << "after this silence it subscribes again";
    EXPECT_EQ(news(), "");
  }
}

TEST_F(mqtt_test, a_filter_that_breaks_the_connection_is_named_and_repeats_nothing) {
  start_broker();
  open_source(R"("topic": "a/#")");
  read_once();
  reopen_source(fmt::format(R"("topic": ["a/#", "deep{}"], "retries": 2)", std::string(300, '/')));
  send("a", "neighbour");
  EXPECT_TRUE(
      mentions(test::error_of<unavailable>([&] { read_once(); }), {"no answer for the topic 'deep/"}));
  reopen_source(R"("topic": "a/#")");
  EXPECT_EQ(news(), "neighbour ");
}

TEST_F(mqtt_test, a_message_that_breaks_the_connection_does_not_repeat_the_one_before_it) {
  start_broker();
  const std::string options = R"("topic": "a/#", "retries": 2)";
  open_source(options);
  read_once();
  reopen_source(options);
  send("a", "neighbour");
  send("a/to-be-spoilt", "unreadable");
  // Mosquitto takes no such topic from a client, as other brokers do, but it loads one.
  broker->signal(SIGTERM);
  ASSERT_EQ(broker->wait(), 0);
  std::string saved = here.read("mosquitto.db");
  saved.at(saved.find("-be-spoilt")) = '\t';
  here.write("mosquitto.db", saved);
  start_broker();

  std::string text;
  for (int starts = 0; starts < 2; ++starts, reopen_source(options)) {
    const std::string cause = test::error_of<unavailable>([&] {
      for (int reads = 0; reads < 20; ++reads) text += read_once();
    });
    EXPECT_TRUE(mentions(cause, {"control character"}));
  }
  EXPECT_EQ(text, "neighbour ");
}

TEST_F(mqtt_test, a_sink_rejects_just_the_records_that_the_broker_refuses) {
  here.write("rules", "topic readwrite a/#\n");
  start_broker(fmt::format("allow_anonymous true\nacl_file {}\nmax_packet_size 1000\n", here / "rules"));
  const auto record = [](const std::string& topic, std::size_t size = 0) {
    return fmt::format(R"({{"to": "{}", "text": "{}"}})", topic, std::string(size, 'x')) + "\n";
  };
  const std::string records = record("a/0") + record("forbidden") + record("a/2") + record("a/3", 2000) +
                              record("a" + std::string(300, '/')) + record("a/#") + record("a/6");
  // Version 3.1.1 acknowledges a forbidden message like any other.
  for (const auto& [version, refused] :
       {std::pair("5", std::vector<cause>{1, 3, 4, 5}), std::pair("3.1.1", std::vector<cause>{3, 4, 5})}) {
    open_source(R"("topic": "a/#")");
    read_once();
    test::operation_driver sink(
        design_of("mqtt_sink", fmt::format(R"("topic_from": "to", "retries": 0, "version": "{}")", version)),
        task);
    std::vector<cause> rejected;
    for (const auto& bad : sink.process(records).rejected) rejected.push_back(bad.of);
    EXPECT_EQ(rejected, refused) << version;
    EXPECT_TRUE(mentions(news(), {"a/0", "a/2", "a/6"}));
  }
}

TEST_F(mqtt_test, a_source_converts_declared_types) {
  start_broker();
  const auto job = start_source({"--set=in.types.n=int"});
  publish("{\"n\":\"n/a\"}\n{\"n\":\"7\"}\n");
  here.await_lines("readings.jsonl", 1, *job);
  here.await_lines("bad.jsonl", 1, *job);
  EXPECT_EQ(here.read("readings.jsonl"), "{\"n\":7,\"topic\":\"gauges/a/flow\"}\n");
  EXPECT_TRUE(mentions(here.read("bad.jsonl"), {"'n/a' in column 'n'"}));
}

TEST_F(mqtt_test, a_source_keeps_every_digit_of_a_number) {
  start_broker();
  const auto job = start_source({"--set=in.types.price=decimal"});
  const std::string fields = R"({"price":1.50,"wei":25000000000000000000)";
  publish(fields + "}\n");
  here.await_lines("readings.jsonl", 1, *job);
  EXPECT_EQ(here.read("readings.jsonl"), fields + ",\"topic\":\"gauges/a/flow\"}\n");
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
