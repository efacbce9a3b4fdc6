#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include <meander/detail/keyed_store.hpp>
#include <meander/error.hpp>

#include "tests/support/operation_driver.hpp"

namespace meander::test {
namespace {

using detail::timer_kind;
using store = detail::keyed_store<std::int64_t, std::int64_t>;

store restored(const segment_chains& saved) {
  store loaded;
  saved.restore_into(loaded);
  return loaded;
}

TEST(keys, have_bytes_that_sort_as_they_do) {
  using key = std::tuple<std::string, int>;
  const std::string zero(1, '\0');
  const std::vector<key> rising = {{"", -5}, {"", 0},         {"", 256}, {zero, -9}, {zero + zero, 0},
                                   {"a", 1}, {"a" + zero, 0}, {"ab", 0}, {"é", 0}};
  std::string previous;
  for (const key& each : rising) {
    const std::string bytes = detail::key_bytes<key>(each);
    EXPECT_LT(previous, bytes);
    EXPECT_TRUE(detail::key_from_bytes<key>(bytes) == each);
    previous = bytes;
  }
}

TEST(keys, keep_the_hashes_that_stored_state_depends_on) {
  // The first output of SplitMix64 for the seed 0.
  EXPECT_EQ(store::hash(static_cast<std::int64_t>(0x9e3779b97f4a7c15)), 0xe220a8397b1dcdaf);
}

TEST(keyed_store, agrees_with_a_map_through_saves_and_restores) {
  std::mt19937 random(1);
  store kept;
  segment_chains saved;
  std::map<std::int64_t, std::int64_t> states;
  std::set<std::pair<timestamp, std::int64_t>> timers;

  for (int round = 0; round < 24; ++round) {
    const unsigned erasures_in_ten = round % 8 < 4 ? 2 : 9;
    for (int change = 0; change < 3000; ++change) {
      const auto key = static_cast<std::int64_t>(random() % 3000) - 1500;
      const timestamp time = round + static_cast<timestamp>(random() % 4);
      if (random() % 10 < erasures_in_ten) {
        kept.erase(key);
        states.erase(key);
        kept.cancel_timer(key, timer_kind::event_time, time);
        timers.erase({time, key});
      } else {
        ASSERT_EQ(kept.touch(key) += change, states[key] += change);
        kept.set_timer(key, timer_kind::event_time, time);
        timers.insert({time, key});
      }
    }
    while (const auto due = kept.pop_timer(timer_kind::event_time, round)) {
      ASSERT_FALSE(timers.empty());
      ASSERT_EQ(std::pair(due->fired.time, due->key), timers.extract(timers.begin()).value());
    }
    kept.save(saved);
    if (round % 3 == 0) kept = restored(saved);

    std::map<std::int64_t, std::int64_t> held;
    kept.for_each([&](std::int64_t key, std::int64_t state) { held[key] = state; });
    ASSERT_EQ(held, states);
    ASSERT_EQ(kept.next_timer(timer_kind::event_time), timers.begin()->first);
    ASSERT_GT(timers.begin()->first, round);
  }
}

TEST(keyed_store, saves_the_state_of_the_first_call_however_it_changes_meanwhile) {
  std::mt19937 random(2);
  store kept;
  segment_chains saved;
  const auto contents = [](const store& of) {
    std::map<std::int64_t, std::int64_t> held;
    of.for_each([&](std::int64_t key, std::int64_t state) { held[key] = state; });
    return held;
  };
  const auto change_some = [&](int count, int round) {
    for (int change = 0; change < count; ++change) {
      const auto key = static_cast<std::int64_t>(random() % (500U * (round + 1U)));
      if (random() % 50 == 0) kept.erase(key);
      if (random() % 2 == 0) ++kept.touch(key);
    }
  };

  for (int round = 0; round < 12; ++round) {
    change_some(3000, round);
    const auto at_the_mark = contents(kept);
    int slices = 1;
    for (; !kept.save_some(saved, 200); ++slices) change_some(40, round);
    ASSERT_GT(slices, 10);
    ASSERT_EQ(contents(restored(saved)), at_the_mark);
  }
  kept.save(saved);
  EXPECT_EQ(contents(restored(saved)), contents(kept));
}

TEST(keyed_store, saves_the_keys_of_the_first_call_though_all_are_erased_meanwhile) {
  store kept;
  segment_chains saved;
  for (std::int64_t key = 0; key < 5000; ++key) kept.touch(key) = key;
  ASSERT_FALSE(kept.save_some(saved, 100));
  for (std::int64_t key = 0; key < 5000; ++key) kept.erase(key);
  kept.save(saved);
  EXPECT_EQ(restored(saved).size(), 5000U);
  restored(saved).for_each([](std::int64_t key, std::int64_t state) { EXPECT_EQ(state, key); });

  kept.save(saved);
  EXPECT_EQ(restored(saved).size(), 0U);
}

TEST(keyed_store, saves_the_keys_of_the_first_call_though_it_is_cleared_meanwhile) {
  store kept;
  segment_chains saved;
  for (std::int64_t key = 0; key < 5000; ++key) kept.touch(key) = key;
  ASSERT_FALSE(kept.save_some(saved, 100));
  kept.clear();
  kept.touch(7) = -1;
  kept.save(saved);
  EXPECT_EQ(restored(saved).size(), 5000U);
  EXPECT_EQ(*restored(saved).find(7), 7);

  kept.save(saved);
  EXPECT_EQ(restored(saved).size(), 1U);
  EXPECT_EQ(*restored(saved).find(7), -1);
}

struct unsavable {
  void serialize(auto& /*archive*/, unsigned /*version*/) { throw std::runtime_error("no room"); }
};

TEST(keyed_store, blames_the_save_and_not_a_record_for_a_state_that_cannot_be_written) {
  detail::keyed_store<std::int64_t, unsavable> kept;
  segment_chains saved;
  kept.touch(1);
  ASSERT_FALSE(kept.save_some(saved, 0));
  EXPECT_NO_THROW(kept.touch(1));
  EXPECT_THROW(kept.save(saved), std::runtime_error);
}

TEST(keyed_store, saves_only_what_changed) {
  store kept;
  segment_chains saved;
  for (std::int64_t key = 0; key < 10'000; ++key) kept.touch(key) = key;
  kept.save(saved);
  const std::size_t whole = bytes_in(saved);

  EXPECT_EQ(*kept.find(5), 5);
  kept.touch(-1);
  kept.erase(-1);
  kept.set_timer(1, timer_kind::clock, 9);
  kept.cancel_timer(1, timer_kind::clock, 9);
  kept.save(saved);
  EXPECT_EQ(bytes_in(saved), whole);

  kept.touch(5) = 6;
  kept.save(saved);
  EXPECT_LT(bytes_in(saved) - whole, 100U);
  EXPECT_EQ(*restored(saved).find(5), 6);
}

TEST(keyed_store, takes_only_an_exact_piece_of_that_group) {
  store kept;
  segment_chains saved;
  kept.touch(1) = 2;
  kept.set_timer(1, timer_kind::clock, 3);
  kept.save(saved);
  const key_group group = store::group_of(1);
  const std::string segment = saved.chains.at(group).at(0);

  for (std::size_t size = 0; size < segment.size(); ++size) {
    EXPECT_THROW(store().restore(group, segment.substr(0, size)), fatal_error);
  }
  EXPECT_THROW(store().restore(group, segment + "x"), fatal_error);
  EXPECT_THROW(store().restore(group ^ 1, segment), fatal_error);

  kept.touch(1) = 7;
  kept.set_timer(1, timer_kind::clock, 1);
  kept.restore(group, segment);
  EXPECT_EQ(*kept.find(1), 2);
  EXPECT_EQ(kept.next_timer(timer_kind::clock), 3);
}

}  // namespace
}  // namespace meander::test
