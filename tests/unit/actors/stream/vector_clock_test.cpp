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

TEST(the_cost_models, give_the_bounds_of_the_paper_with_two_records_at_each_worker) {
  // 2 TW + TE + TC, or TW + N TC if the collector is the slower.
  EXPECT_EQ(rollforward_bound({false, 5, {3ms, 100ms, 2ms}, 10, 2}), 205ms);
  EXPECT_EQ(rollforward_bound({false, 5, {3ms, 100ms, 30ms}, 10, 2}), 250ms);
  // 2 TWs + TS + TG, or TWs + 2 TG if the gather is the slower.
  EXPECT_EQ(rollforward_bound({true, 5, {3ms, 20ms, 4ms, 5}, 2, 2}), 47ms);
  EXPECT_EQ(rollforward_bound({true, 5, {3ms, 20ms, 40ms, 5}, 2, 2}), 100ms);
}

TEST(the_cost_models, follow_the_real_queues) {
  const operation_load farm{false, 5, {3ms, 100ms, 2ms}, 3, 1};
  EXPECT_EQ(rollforward_bound(farm), 105ms);
  EXPECT_EQ(rollforward_bound({false, 5, {3ms, 100ms, 2ms}, 0, 0}), 0ms);
  // An operation that has never run is taken to need 100 ms of work for a record too.
  EXPECT_EQ(predict_switch(farm, {true, 10}, 0), (switch_costs{105ms, 35ms, 3}));
  EXPECT_EQ(predict_switch(farm, {false, 2}, 2), (switch_costs{105ms, 305ms, 5}));
}

}  // namespace
}  // namespace meander
