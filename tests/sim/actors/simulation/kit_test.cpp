// The installed test kit, beyond the examples in its manual.

#include <gmock/gmock.h>

#include <meander/testing.hpp>

namespace meander::test {
namespace {

auto throws_job_error(const std::string& words) {
  return testing::ThrowsMessage<job_error>(testing::HasSubstr(words));
}

test_job counting_job(std::function<std::int64_t()> offset) {
  job counting("counting");
  counting.source("numbers", generator(50, [](std::int64_t n) { return n; }))
      .function("shift", [offset = std::move(offset)](const std::int64_t& n) { return n + offset(); })
      .add("out", "file_sink", {{"path", "out.jsonl"}});
  return counting;
}

TEST(test_kit, names_the_valid_choices) {
  test_cluster cluster(counting_job([] { return 0; }));
  EXPECT_THAT([&] { cluster.kill("n9"); }, throws_job_error("n3"));
  EXPECT_THAT([&] { cluster.pause("shift/4"); }, throws_job_error("shift/0"));
  EXPECT_THAT([&] { cluster.crash_at("n1", "nowhere"); }, throws_job_error("task.processed"));
  EXPECT_THAT([&] { cluster.break_disk("n1", "wet"); }, throws_job_error("tear-unsynced"));
  EXPECT_THAT([] { test_component("filtre"); }, throws_job_error("filter"));
  EXPECT_THAT([] { test_component("filter", {{"wher", "1"}}); }, throws_job_error("where"));
  EXPECT_EQ(cluster.run_to_end().component("out").records_in, 50U);
}

TEST(test_kit, names_the_seed_and_the_component_that_keeps_state_outside) {
  std::int64_t calls = 0;
  // A file sink that replayed would notice first, and can name only itself.
  job counting("counting");
  counting.source("numbers", generator(50, [](std::int64_t n) { return n; }))
      .function("shift", [&](const std::int64_t& n) { return n + ++calls; })
      .add("out", "discard");
  const std::string verdict = check_under_faults(counting, {.first_seed = 40});
  EXPECT_THAT(verdict, testing::AllOf(testing::StartsWith("seed 40 "), testing::HasSubstr("'shift'")));
}

TEST(test_kit, passes_a_sound_job_and_only_if_faults_struck) {
  const test_job sound = counting_job([] { return 1; });
  EXPECT_EQ(check_under_faults(sound, {.seeds = 10, .embedded_store = true}), "");
  EXPECT_THAT(check_under_faults(sound, {.seeds = 0}), testing::HasSubstr("no fault struck"));
}

TEST(test_kit, adapts_a_job_or_says_why_not) {
  job counting("counting");
  counting.add("numbers", "generate", {{"count", 50}, {"rate", 10}, {"fields", {{"v", "n"}}}})
      .add("few", "filter", {{"where", "v < 40"}})
      .add("out", "file_sink", {{"path", "out.jsonl"}});
  test_cluster cluster(counting);
  EXPECT_EQ(cluster.adapt({change::split("few", 2), change::set("few", "where", "v < 45")}), "");
  EXPECT_THAT(cluster.adapt({change::migrate("few", "n9")}), testing::HasSubstr("no node 'n9'"));
  EXPECT_EQ(cluster.run_to_end().component("out").records_in, 45U);
  EXPECT_THAT(cluster.adapt({change::merge("few", 1)}), testing::HasSubstr("not running"));
}

TEST(test_kit, restores_a_source_to_its_checkpoint) {
  test_component source("file_source", {{"path", "in.jsonl"}});
  source.write_file("in.jsonl", "1st\n{\"value\": 2}\n{\"value\": 3}\n");
  source.read(2);
  source.checkpoint();
  while (source.read()) continue;
  source.crash();
  while (source.read()) continue;
  EXPECT_THAT(source.take<std::int64_t>(), testing::ElementsAre(2, 3, 3));
  EXPECT_EQ(source.take_rejected().size(), 1U);
}

TEST(test_kit, fires_timers_by_the_clock_and_at_the_end) {
  using number = std::int64_t;
  auto alarm = test_component::keyed(
      [](const number& n) { return n; },
      [](const number& n, state<number, number>& key, output<number>&) { key.set_clock_timer(n); },
      [](timer, state<number, number>& key, output<number>& out) { out.emit(key.key()); });
  alarm.feed<number>(100);
  alarm.feed<number>(900);
  alarm.advance_clock(500);
  EXPECT_THAT(alarm.take<number>(), testing::ElementsAre(100));
  alarm.end_input();
  EXPECT_THAT(alarm.take<number>(), testing::ElementsAre(900));
  EXPECT_THAT([&] { alarm.feed<number>(1); }, throws_job_error("has ended"));
}

TEST(a_clock_timer, does_not_fire_once_cancelled) {
  using number = std::int64_t;
  auto alarm =
      test_component::keyed([](const number&) { return number{0}; },
                            [](const number& n, state<number>& key, output<number>&) {
                              key.cancel_clock_timer(*key);
                              key.set_clock_timer(*key = n);
                            },
                            [](timer fired, state<number>&, output<number>& out) { out.emit(fired.time); });
  alarm.feed<number>(100);
  alarm.feed<number>(200);
  alarm.advance_clock(500);
  EXPECT_THAT(alarm.take<number>(), testing::ElementsAre(200));
}

TEST(a_stream, goes_into_another_type_as_rows) {
  job halving("halving");
  halving.source("numbers", generator(2, [](std::int64_t n) { return 2 * n + 1; }))
      .as_rows()
      .function("half", [](const double& n) { return n / 2; })
      .add("out", "file_sink", {{"path", "out.jsonl"}});
  test_cluster cluster(halving);
  ASSERT_TRUE(cluster.run_to_end().finished());
  EXPECT_EQ(cluster.read_file("out.jsonl"), "{\"value\":0.5}\n{\"value\":1.5}\n");
}

}  // namespace
}  // namespace meander::test
