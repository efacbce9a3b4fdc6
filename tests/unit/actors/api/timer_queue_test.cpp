#include <gtest/gtest.h>

#include <random>
#include <set>

#include <meander/detail/timer_queue.hpp>

namespace meander::test {
namespace {

using detail::timer_queue;

TEST(timer_queue, agrees_with_a_set_when_few_groups_hold_thousands) {
  constexpr key_group groups = 3;
  std::mt19937 random(1);
  timer_queue queue;
  timer_queue follower;
  std::set<std::pair<timestamp, std::string>> expected;
  const auto pop_through = [&](timestamp limit) {
    while (const auto popped = queue.pop(limit)) {
      ASSERT_FALSE(expected.empty());
      ASSERT_EQ(std::pair(popped->due.time, popped->due.key), expected.extract(expected.begin()).value());
    }
  };

  for (timestamp round = 0; round < 40; ++round) {
    const unsigned cancels_in_ten = round % 10 < 6 ? 1 : 9;
    for (int change = 0; change < 4000; ++change) {
      const auto number = static_cast<unsigned>(random() % 500);
      // Keys that share their first eight bytes, and times both before and after the latest saved ones.
      const timer_queue::timer chosen{round + static_cast<timestamp>(random() % (round % 2 == 0 ? 12 : 2)),
                                      "the same start " + std::to_string(number)};
      if (random() % 10 < cancels_in_ten) {
        queue.cancel(number % groups, chosen);
        expected.erase({chosen.time, chosen.key});
      } else {
        queue.set(number % groups, chosen);
        expected.emplace(chosen.time, chosen.key);
      }
    }
    pop_through(round - 1);
    for (key_group group = 0; group < groups; ++group) {
      std::string segment;
      queue.save(group, round % 7 == 0, segment);
      ASSERT_FALSE(queue.changed(group));
      detail::byte_reader in(segment);
      follower.restore(group, round % 7 == 0, in);
      in.expect_end();
    }
    if (round % 3 == 0) std::swap(queue, follower);
    ASSERT_EQ(queue.next(), expected.begin()->first);
  }
  pop_through(end_of_time);
  EXPECT_TRUE(expected.empty());
}

}  // namespace
}  // namespace meander::test
