#include "actors/stream/source/read_ahead.hpp"

#include <gtest/gtest.h>

namespace meander {
namespace {

using namespace std::chrono_literals;

/// A live source with an `idle_after` of a second, which has been asked for records.
struct read_ahead_test : testing::Test, message_sender {
  read_ahead_test() { source.replenish(true, true, now); }

  void post(const address& /*to*/, message /*content*/) override { ++reads; }
  void reach(failpoint /*point*/) override {}

  bool is_silent_after(duration wait, bool may_read, bool acknowledged) {
    source.replenish(may_read, acknowledged, now);
    for (const instant end = now + wait; now < end; source.replenish(may_read, acknowledged, now))
      now = std::min(source.next_deadline().value_or(end), end);
    return source.silent(now);
  }

  const job_graph graph{.components = {{.blueprint = {.event_time = event_time_rule{.idle_after = 1s}}}}};
  instant now;
  int reads = 0;
  read_ahead source{graph, 0, {}, 0, {}, *this};
};

TEST_F(read_ahead_test, a_source_is_not_idle_while_what_it_read_waits) {
  source.receive({.after = {.chunks = 1}}, now);
  EXPECT_FALSE(is_silent_after(1h, true, true)) << "its chunk waits to be sealed";
  source.take();
  EXPECT_FALSE(is_silent_after(1h, true, false)) << "its senders wait for their answers";
  EXPECT_FALSE(is_silent_after(999ms, true, true));
  EXPECT_TRUE(is_silent_after(1ms, true, true));
}

TEST_F(read_ahead_test, silence_counts_anew_once_a_source_may_read_again) {
  EXPECT_FALSE(is_silent_after(1h, false, true));
  EXPECT_FALSE(is_silent_after(999ms, true, true));
  EXPECT_TRUE(is_silent_after(1ms, true, true));
}

TEST_F(read_ahead_test, a_freeze_is_no_silence) {
  EXPECT_FALSE(is_silent_after(900ms, true, true));
  EXPECT_FALSE(source.silent(now += 400ms));
  EXPECT_FALSE(is_silent_after(999ms, true, true));
  EXPECT_TRUE(is_silent_after(1ms, true, true));
  EXPECT_FALSE(source.next_deadline());
  EXPECT_TRUE(source.silent(now += 1h)) << "an idle source stays so, however seldom its task wakes";
}

TEST_F(read_ahead_test, pauses_after_an_empty_read_unless_the_source_waited_itself) {
  source.receive({}, now);
  source.replenish(true, true, now);
  EXPECT_EQ(source.next_deadline(), now + 1ms);

  source.replenish(true, true, now += 1ms);
  ASSERT_EQ(reads, 2);
  source.receive({}, now += 50ms);
  source.replenish(true, true, now);
  EXPECT_EQ(reads, 3);
}

}  // namespace
}  // namespace meander
