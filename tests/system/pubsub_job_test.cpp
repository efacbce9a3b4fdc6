// The components `publish` and `subscribe`.

#include <gmock/gmock.h>

#include <meander/client.hpp>

#include "tests/system/pubsub_support.hpp"

namespace meander {
namespace {

// No checkpoint follows the first, so each recovery replays all that came before.
constexpr const char* relay_job = R"(
job: relay
checkpoint_interval: 1h
components:
  in:   {type: subscribe, where: "m IS NULL AND n % 2 = 0"}
  copy: {type: map, input: in, fields: {m: n}}
  out:  {type: publish, input: copy}
  file: {type: file_sink, input: in, path: out.jsonl}
)";

TEST(pubsub_job, relays_each_event_once_through_kill_9_and_a_stop) {
  process_cluster cluster(with_brokers({"a"}));
  cluster.submit("relay", relay_job);
  cluster.await_job("relay", "it to start", [](const job_status& job) { return job.started; });
  const auto bus = connect({.nodes = {cluster.http_address("a")}, .patience = std::chrono::minutes(1)});
  const auto relayed = bus->subscribe("m IS NOT NULL");
  const auto publisher = bus->publisher();
  std::string got;
  for (int round = 0; round < 2; ++round) {
    publisher->publish(numbered_events(round * 1000, round * 1000 + 500));
    got += take_events(*relayed, 200);
    publisher->publish(numbered_events(round * 1000 + 500, round * 1000 + 1000));
    cluster.kill("a");
    cluster.start_node("a");
  }
  got += take_events(*relayed, 600);
  ASSERT_TRUE(ended(cluster.client({"stop", "relay"}), 0));
  cluster.await_state("relay", job_state::stopped);
  publisher->publish(numbered_events(2000, 2100));
  publisher->flush();
  cluster.submit("relay", relay_job, {"--resume"});
  got += take_events(*relayed, 50);

  std::string expected;
  for (int n = 0; n < 2100; n += 2)
    expected += "{\"n\":" + std::to_string(n) + ",\"m\":" + std::to_string(n) + "}\n";
  EXPECT_TRUE(same_bytes(got, expected));
  await("the file", [&] { return cluster.lines("out.jsonl") >= 1050; });
  EXPECT_TRUE(same_bytes(cluster.read("out.jsonl"), numbered_events(0, 2100, 2)));
}

TEST(pubsub_job, loses_no_later_event_when_edited_after_a_failure) {
  process_cluster cluster(with_brokers({"a"}));
  const std::string job = R"(
job: edited
checkpoint_interval: 1h
components:
  in:   {type: subscribe, where: "m IS NULL"}
  some: {type: filter, input: in, where: "1 / (n - 10) <= 1"}
  copy: {type: map, input: some, fields: {m: n}, keep: [m]}
  out:  {type: publish, input: copy}
)";
  cluster.submit("edited", job);
  cluster.await_job("edited", "it to start", [](const job_status& shown) { return shown.started; });
  const auto bus = connect({.nodes = {cluster.http_address("a")}, .patience = std::chrono::minutes(1)});
  const auto relayed = bus->subscribe("m IS NOT NULL");
  const auto publisher = bus->publisher();
  publisher->publish(numbered_events(0, 10));
  take_events(*relayed, 10);
  publisher->publish(numbered_events(10, 11));
  cluster.await_state("edited", job_state::failed);

  // The replay now gives none of the first ten.
  cluster.submit("edited", job, {"--resume", "--set", "some.where=n >= 10"});
  publisher->publish(numbered_events(11, 30));
  EXPECT_EQ(take_events(*relayed, 20).substr(0, 18), "{\"m\":10}\n{\"m\":11}\n");
}

TEST(pubsub_job, logs_its_cursor_while_nothing_matches) {
  process_cluster cluster(with_brokers({"a"}));
  cluster.submit("relay", relay_job);
  const job_status idle = cluster.await_job("relay", "it to start", [](const job_status& job) {
    return job.started && job.step > 0 && job.step == job.stable_step;
  });
  cluster.write("odd.jsonl", numbered_events(1, 10, 2));
  ASSERT_TRUE(ended(cluster.client({"publish", "odd.jsonl"}), 0));
  cluster.await_job("relay", "a step", [&](const job_status& job) { return job.step > idle.step; });
  EXPECT_EQ(cluster.lines("out.jsonl"), 0U);
}

TEST(pubsub_job, subscribe_converts_declared_types) {
  const workspace here;
  here.write("typed.yaml", R"yaml(
job: typed
components:
  texts: {type: generate, count: 3, fields: {n: "CASE n WHEN 1 THEN 'n/a' ELSE concat('', n) END"}}
  out:   {type: publish, input: texts}
  in:    {type: subscribe, from: beginning, types: {n: int}, on_error: skip}
  file:  {type: file_sink, input: in, path: out.jsonl}
)yaml");
  const auto run = here.start({"run", "typed.yaml"});
  here.await_lines("out.jsonl", 2, *run);
  EXPECT_EQ(here.read("out.jsonl"), numbered_events(0, 3, 2));
}

TEST(pubsub_job, events_and_sums_keep_every_digit) {
  const workspace here;
  here.write("exact.yaml", R"yaml(
job: exact
components:
  sales: {type: generate, count: 4, fields: {wei: "25000000000000000000 + n", price: "DECIMAL '0.10'", tip: "0.1"}}
  out:   {type: publish, input: sales}
  in:    {type: subscribe, from: beginning, where: "wei > 25000000000000000000", types: {price: decimal}}
  sums:  {type: aggregate, input: in, compute: {wei: last(wei), price: sum(price), tip: sum(tip)}}
  file:  {type: file_sink, input: sums, path: out.jsonl}
)yaml");
  const auto run = here.start({"run", "exact.yaml"});
  here.await_lines("out.jsonl", 3, *run);
  EXPECT_EQ(here.read("out.jsonl"), R"({"wei":25000000000000000001,"price":0.10,"tip":0.1}
{"wei":25000000000000000002,"price":0.20,"tip":0.2}
{"wei":25000000000000000003,"price":0.30,"tip":0.3}
)");
}

TEST(pubsub_job, run_brings_its_own_broker_and_a_record_too_large_follows_on_error) {
  const workspace here;
  here.write("loop.yaml", R"yaml(
job: loop
components:
  numbers: {type: generate, count: 5, fields: {n: "CASE n WHEN 2 THEN lpad('', 2000000, 'x') ELSE n END"}}
  out:     {type: publish, input: numbers, on_error: skip}
  in:      {type: subscribe, from: beginning}
  file:    {type: file_sink, input: in, path: out.jsonl}
)yaml");
  const auto run = here.start({"run", "loop.yaml"});
  here.await_lines("out.jsonl", 4, *run);
  run->signal(SIGINT);
  EXPECT_TRUE(ended(end_of(*run), 0, {"longer than 1 MiB"}));
  EXPECT_EQ(here.read("out.jsonl"), numbered_events(0, 2) + numbered_events(3, 5));

  EXPECT_TRUE(ended(here.meander({"check", "loop.yaml", "--set", "in.where=n >"}), 2, {"column 4"}));
}

}  // namespace
}  // namespace meander
