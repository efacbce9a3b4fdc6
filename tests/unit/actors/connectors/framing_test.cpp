#include "actors/connectors/formats/plain_csv.hpp"

#include <gtest/gtest.h>

#include <random>

namespace meander::test {
namespace {

TEST(plain_csv, is_cut_as_any_other_csv_or_not_at_all) {
  constexpr std::string_view letters = "aaaa1111  ,,,;\t\n\n\r\"'\xC3\xAC\x8A";
  std::mt19937 random(1);
  int taken = 0;
  for (int round = 0; round < 100'000; ++round) {
    std::string text(random() % 30, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    // So that stops fall on either side of a block's end.
    if (round % 2 == 0) text.insert(0, random() % 130, 'a').append(random() % 70, 'a');
    const csv_dialect dialect{.delimiter = ",,;\t"[random() % 4],
                              .quoting = {.quote = "\"'\0"[random() % 3]}};
    const char newline = random() % 4 == 0 ? '\r' : '\n';

    std::vector<csv_cell> cells(1 + random() % 3);
    const frame quick = frame_plain_csv(text, newline, dialect, cells);
    if (quick.size == 0) continue;
    ++taken;
    std::vector<csv_cell> expected_cells;
    const frame expected = frame_csv(text, false, newline, dialect, expected_cells).value();
    ASSERT_EQ(std::tie(quick.text, quick.size, quick.lines, quick.flaw),
              std::tie(expected.text, expected.size, expected.lines, expected.flaw));
    ASSERT_TRUE(std::ranges::all_of(quick.text, [](unsigned char letter) { return letter < 0x80; })) << text;
    ASSERT_TRUE(std::ranges::equal(cells, expected_cells, [](const csv_cell& one, const csv_cell& other) {
      return one.text == other.text && one.quoted == other.quoted && one.has_escapes == other.has_escapes;
    })) << text;
  }
  EXPECT_GT(taken, 2000);
}

}  // namespace
}  // namespace meander::test
