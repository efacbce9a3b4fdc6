#include <random>

#include "actors/connectors/formats/csv_columns.hpp"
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

TEST(plain_csv, is_cut_as_any_other_csv_or_not_at_all) {
  const std::vector<std::string> parts{"a",  "1",  "12",    " ",    ",",          ",", ",",    "\n", "\n",
                                       "\r", "\"", "\"x\"", "\"\"", "\"a,\"\"\"", "é", "\xAC", ";",  {'\0'}};
  std::mt19937 random(1);
  const input_hints hints;
  int quoted = 0;
  for (int round = 0; round < 60'000; ++round) {
    std::string text(round % 4 == 0 ? random() % 70 : 0, 'a');
    for (std::size_t count = random() % 9; count > 0; --count) text += parts[random() % parts.size()];
    input_layout layout{.format = file_format::csv, .newline = random() % 6 == 0 ? '\r' : '\n'};
    text += layout.newline;
    layout.dialect.quoting = {.quote = "\"\"\"\0"[random() % 4], .escape = "\0\0\0a"[random() % 4]};
    layout.columns = {"a", "b", "c"};
    layout.columns.resize(1 + random() % 3);
    layout.types.assign(layout.columns.size(), column_type::text);
    const auto read_with = [&](const auto& add) {
      source_output out;
      column_block block(nullptr, 0, out);
      csv_columns columns(layout, hints, block);
      add(columns);
      if (!block.waiting().empty()) columns.parse();
      return json_lines(block.finish());
    };

    std::uint64_t lines = 0;
    std::string_view taken;
    const std::string quick = read_with([&](csv_columns& columns) {
      taken = std::string_view(text).substr(0, columns.add_plain({text}, {9, text.size()}, lines));
    });
    ASSERT_TRUE(is_utf8(taken));
    quoted += taken.find('"') != std::string_view::npos && layout.dialect.quoting.quote == '"' ? 1 : 0;
    const std::string expected = read_with([&](csv_columns& columns) {
      std::vector<csv_cell> cells;
      for (; !taken.empty(); --lines) {
        const frame record = frame_csv(taken, false, layout.newline, layout.dialect, cells).value();
        EXPECT_TRUE(record.flaw.empty() && record.lines == 1 && !is_blank_row(cells)) << text;
        columns.add(1, record.text, cells);
        taken.remove_prefix(record.size);
      }
    });
    ASSERT_EQ(quick, expected) << text;
    ASSERT_EQ(lines, 0U) << text;
  }
  EXPECT_GT(quoted, 200);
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
