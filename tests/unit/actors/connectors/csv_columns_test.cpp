#include <random>

#include "actors/connectors/formats/short_number.hpp"
#include "actors/engine/text/cells.hpp"
#include "tests/unit/actors/connectors/file_source_fixture.hpp"

namespace meander::test {
namespace {

TEST(short_number, is_read_as_any_other_cell_or_not_at_all) {
  constexpr std::string_view letters = "0000123456789999..,-+e /:\xB0\xFF";
  std::mt19937 random(1);
  arena memory;
  int taken = 0;
  for (int round = 0; round < 50'000; ++round) {
    const std::size_t size = random() % 11;
    std::string padded(size + short_number_padding, ' ');
    for (char& letter : padded) letter = letters[random() % (round % 2 == 0 ? letters.size() : 17)];
    if (round % 3 == 0) padded[0] = '-';
    const std::string_view text(padded.data(), size);
    const char mark = ".,"[random() % 2];
    for (const column_type type :
         {column_type::integer, column_type::seen_integer, column_type::real, column_type::seen_real}) {
      const bool is_real = type == column_type::real || type == column_type::seen_real;
      const value quick =
          is_real ? read_short_number<true>(text, mark) : read_short_number<false>(text, mark);
      if (quick.is_null()) continue;
      ++taken;
      std::string actual;
      std::string expected;
      append_json(actual, quick);
      append_json(expected, read_typed_cell(text, type, {mark}, "x", memory));
      ASSERT_EQ(actual, expected) << text;
    }
  }
  EXPECT_GT(taken, 20'000);
}

TEST_F(file_source, reads_csv_in_blocks_as_it_does_record_by_record) {
  const std::vector<std::string> odd{"",  "NA", "word", "007", "\"1\"", "\"a\"\"b\"",
                                     "é", " 5", "1,2",  "\"",  "2.50"};
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    std::string text = "t,n,x,note\n";
    for (int line = 0; line < 500; ++line) {
      for (const std::string& cell : {format_time(line * 700L), std::to_string(random() % 5000),
                                      std::to_string(line) + ".25", std::string(random() % 90, 'z')})
        text += (line > 20 && random() % 40 == 0 ? odd[random() % odd.size()] : cell) + ',';
      text.back() = '\n';
    }
    prepare("in.csv", text, R"("time": "t", "types": {"n": "int", "x": "float"})");
    const reading in_blocks = drain(open());
    reading one_by_one = drain(open(), 1);
    one_by_one.positions = in_blocks.positions;
    EXPECT_EQ(in_blocks, one_by_one) << seed;
    EXPECT_NE(in_blocks.rejections, "");
    EXPECT_GT(in_blocks.places.size(), 300U);
  }
}

}  // namespace
}  // namespace meander::test
