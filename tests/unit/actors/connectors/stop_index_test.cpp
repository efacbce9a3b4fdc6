#include "actors/connectors/formats/stop_index.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

namespace meander::test {
namespace {

TEST(stop_index, finds_each_stop_with_any_processor) {
  constexpr std::string_view letters{",\n\"\0abcdefghijklmnopqrstuvw\xC3", 28};
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    std::string text(round % 200 == 0 ? stop_index::most_bytes + 5 : random() % 300, ' ');
    // From nothing but stops to few.
    const std::size_t variety = 1 + random() % letters.size();
    for (char& letter : text) letter = letters[random() % variety];
    const char third = letters[2 + random() % 2];
    const std::string_view window = std::string_view(text).substr(0, stop_index::most_bytes);
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < window.size(); ++at) {
      if (text[at] == '\n' || text[at] == ',' || text[at] == third)
        expected.push_back(static_cast<std::uint16_t>(at));
    }
    for (const bool allows_avx512 : {false, true}) {
      stop_index index('\n', ',', third, allows_avx512);
      ASSERT_TRUE(std::ranges::equal(index.find(text), expected)) << round;
      ASSERT_EQ(index.is_ascii(), window.find('\xC3') == std::string_view::npos) << round;
    }
  }
}

}  // namespace
}  // namespace meander::test
