#include <gtest/gtest.h>

#include <random>
#include <set>

#include "actors/farm/cost_model.hpp"
#include "actors/stream/task/vector_clock.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

TEST(an_input_set, agrees_with_a_plain_set) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  vector_clock clock;
  std::set<input_id> plain;
  for (int turn = 0; turn < 5000; ++turn) {
    const auto first = static_cast<std::uint32_t>(random() % 30);
    const input_range some{random() % 3, {first, first + static_cast<std::uint32_t>(random() % 6)}};
    const bool adds = random() % 2 == 0;
    adds ? clock.missing.add(some) : clock.missing.remove(some);
    for (std::uint32_t row = some.rows.first; row < some.rows.end; ++row) {
      adds ? void(plain.insert({some.step, row})) : void(plain.erase({some.step, row}));
    }
    ASSERT_EQ(clock.missing.size(), plain.size());
    ASSERT_EQ(clock.first_gap(), plain.empty() ? std::nullopt : std::optional(*plain.begin()));
    if (plain.empty()) continue;
    const input_range front = *clock.missing.front();
    ASSERT_FALSE(plain.contains({front.step, front.rows.end}));
    ASSERT_TRUE(plain.contains({front.step, front.rows.end - 1}));
  }
}

/// Two records that have just been sent.
const work_queue just_filled{1s, {{1, 0ms}, {1, 0ms}}};

TEST(the_cost_models, give_the_bounds_of_the_paper_for_work_that_has_not_begun) {
  // 2 TW + TE + TC, and TC more for each result that comes at the same time.
  EXPECT_EQ(rollforward_time({false, 5, {3ms, 100ms, 2ms}, {just_filled}}), 205ms);
  EXPECT_EQ(rollforward_time({false, 5, {3ms, 100ms, 2ms}, std::vector(5, just_filled)}), 213ms);
  // 2 TWs + TS + TG, or TS + TWs + 2 TG if the gather is the slower.
  EXPECT_EQ(rollforward_time({true, 5, {3ms, 20ms, 4ms, 5}, {just_filled}}), 47ms);
  EXPECT_EQ(rollforward_time({true, 5, {3ms, 20ms, 40ms, 5}, {just_filled}}), 103ms);
}

TEST(the_cost_models, leave_out_the_work_that_is_done) {
  const auto time_for = [](const work_queue& queue) {
    return rollforward_time({false, 1, {3ms, 100ms, 2ms}, {queue}});
  };
  EXPECT_EQ(time_for({1s, {}}), 0ms);
  EXPECT_EQ(time_for({1s, {{1, 70ms}}}), 35ms);
  EXPECT_EQ(time_for({1s, {{4, 70ms}}}), 350ms);
  // The first waited behind another, until that one's result.
  EXPECT_EQ(time_for({70ms, {{1, 170ms}, {1, 70ms}}}), 132ms);
  // Late by 10 ms, and by far more than its work.
  EXPECT_EQ(time_for({1s, {{1, 113ms}}}), 12ms);
  EXPECT_EQ(time_for({9s, {{1, 5s}}}), 102ms);
}

TEST(the_cost_models, average_slow_and_fast_records_alike) {
  std::chrono::nanoseconds mean{0};
  note_mean(mean, 100ms);
  EXPECT_EQ(mean, 100ms);
  note_mean(mean, 180ms);
  EXPECT_EQ(mean, 120ms);
  note_mean(mean, 40ms);
  EXPECT_EQ(mean, 100ms);
}

TEST(the_cost_models, price_a_rollback_by_the_records_lost) {
  const operation_load farm{false, 5, {3ms, 100ms, 2ms}, std::vector(3, work_queue{1s, {{1, 0ms}}})};
  // An operation that has never run is taken to need 100 ms of work for a record too.
  EXPECT_EQ(predict_switch(farm, {true, 10}, 0), (switch_costs{109ms, 35ms, 3}));
  EXPECT_EQ(predict_switch(farm, {false, 2}, 2), (switch_costs{109ms, 305ms, 5}));
  EXPECT_EQ(predict_switch(farm, {false, 9}, 0), (switch_costs{109ms, 205ms, 3}));
}

}  // namespace
}  // namespace meander
