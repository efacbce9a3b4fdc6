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

template <class Number>
void compare_runs_of_numbers() {
  constexpr std::string_view letters = "0000123456789999..,-+e /:\xB0\xFF";
  std::mt19937 random(1);
  std::size_t taken = 0;
  for (int round = 0; round < 10'000; ++round) {
    const char mark = ".,"[random() % 2];
    std::string text;
    std::vector<cell_span> cells;
    for (int row = 0; row < 20; ++row) {
      std::string cell =
          (random() % 4 == 0 ? "-" : "") + std::to_string(random() % 99'999'999 >> random() % 30);
      if (std::is_same_v<Number, double> && cell.size() > 1 && random() % 2 == 0)
        cell[random() % (cell.size() - 1)] = mark;
      if (random() % 8 == 0) cell[random() % cell.size()] = letters[random() % letters.size()];
      if (random() % 50 == 0) cell.resize(random() % 11, '0');
      const std::uint32_t flag = random() % 200 == 0 ? cell_span::is_special : 0;
      cells.insert(
          cells.end(),
          {{static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(cell.size()) + flag}, {}});
      text += cell;
    }
    text.append(short_number_padding, '1');
    std::array<Number, 20> numbers{};
    const std::size_t count = read_short_numbers({text.data(), cells.data(), 2}, mark, numbers);
    taken += count;
    for (std::size_t row = 0; row <= count && row < numbers.size(); ++row) {
      const value alone = read_short_number<std::is_same_v<Number, double>>(
          {&text[cells[2 * row].start], cells[2 * row].size}, mark);
      ASSERT_EQ(alone.is_null(), row == count) << text << " row " << row;
      if (row == count) break;
      const auto expected =
          alone.is_float() ? std::bit_cast<std::int64_t>(alone.as_real()) : alone.as_integer();
      ASSERT_EQ(std::bit_cast<std::int64_t>(numbers[row]), expected) << text << " row " << row;
    }
  }
  EXPECT_GT(taken, 50'000U);
}

TEST(short_number, is_read_in_a_run_as_it_is_alone) {
  compare_runs_of_numbers<std::int64_t>();
  compare_runs_of_numbers<double>();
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
