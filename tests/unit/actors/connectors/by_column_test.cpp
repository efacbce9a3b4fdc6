// What is read or written a column at a time must be what a row at a time would give.

#include <charconv>
#include <random>

#include <meander/detail/columns.hpp>

#include "actors/connectors/formats/row_builder.hpp"
#include "actors/connectors/formats/row_writer.hpp"
#include "tests/unit/actors/connectors/file_source_fixture.hpp"

namespace meander::test {
namespace {

std::string random_digits(std::mt19937& random, std::size_t most) {
  std::string digits(1 + random() % most, '0');
  for (char& digit : digits) digit = "0001234567899"[random() % 13];
  return digits;
}

/// Mostly well-formed.
std::string random_json_value(std::mt19937& random) {
  const std::vector<std::string> fixed{"null",
                                       "true",
                                       "false",
                                       "\"\"",
                                       "\"é\"",
                                       R"("a\"b")",
                                       "\"a,b\"",
                                       "\" x\"",
                                       "\"=1\"",
                                       R"("\n")",
                                       "[1,2]",
                                       R"({"x":1})",
                                       "1e5",
                                       "-0",
                                       "-0.0",
                                       "2.50",
                                       "\"2017-01-05 10:00:00\"",
                                       "tru",
                                       "nulll",
                                       "1.",
                                       "-",
                                       "\"\t\"",
                                       "\"x",
                                       "NaN"};
  const std::string sign = random() % 4 == 0 ? "-" : "";
  switch (random() % 4) {
    case 0:
      return fixed[random() % fixed.size()];
    case 1:
      return '"' + std::string(random() % 40, 'z') + '"';
    case 2:
      return sign + random_digits(random, random() % 2 == 0 ? 3 : 21);
    default:
      return sign + std::to_string(random() % 3000) + '.' + random_digits(random, random() % 2 == 0 ? 3 : 19);
  }
}

TEST_F(file_source, reads_json_into_columns_as_into_rows) {
  for (unsigned seed = 0; seed < 16; ++seed) {
    std::mt19937 random(seed);
    input_hints hints;
    if (seed % 4 == 1) hints = {.types = {{"b", column_type::decimal}}, .decimal_fields = {"b"}};
    if (seed % 4 == 2) hints.types = {{"a_longer_name", column_type::text}, {"b", column_type::timestamp}};
    row_builder rows(hints);
    table& all = *rows.rows();
    std::string text;
    std::string rejections;
    for (int line = 1; line <= 1000; ++line) {
      const std::string space = random() % 3 == 0 ? " " : "";
      const bool is_ragged = seed % 2 == 1 && random() % 100 == 0;
      const std::string record = "{\"b\":" + space + random_json_value(random) + ',' + space +
                                 (is_ragged ? "\"a_longer_game\":" : "\"a_longer_name\":") +
                                 random_json_value(random) + (random() % 50 == 0 ? "}}" : "}");
      text += record + (random() % 5 == 0 ? "\r\n" : "\n");
      const std::size_t before = all.size();
      try {
        rows.add_object(parse_record(record, hints, all.memory()));
      } catch (const record_error& error) {
        all.remove_last_rows(all.size() - before);
        rejections += "in.jsonl line " + std::to_string(line) + ": " + error.what() + " <" + record + ">\n";
      }
    }
    const std::array<std::string, 4> types{"", R"("types": {"b": "decimal"})",
                                           R"("types": {"a_longer_name": "text", "b": "timestamp"})", ""};
    prepare("in.jsonl", text, types[seed % 4]);
    const reading actual = drain(open(), 60);
    EXPECT_EQ(actual.rows, json_lines(rows.rows())) << seed;
    EXPECT_EQ(actual.rejections, rejections) << seed;
    source_output whole;
    open()->read(1000, whole);
    ASSERT_TRUE(whole.rows);
    EXPECT_EQ(detail::column_batch::of(*whole.rows) != nullptr, seed % 2 == 0) << seed;
    std::string bytes;
    std::string expected_bytes;
    whole.rows->encode(bytes);
    all.encode(expected_bytes);
    EXPECT_TRUE(bytes == expected_bytes) << seed;
  }
}

TEST(row_writer, writes_columns_as_it_does_rows) {
  for (unsigned seed = 0; seed < 48; ++seed) {
    std::mt19937 random(seed);
    const auto rows = std::make_shared<table>();
    rows->add_shape(std::make_shared<const shape>(shape{"n", "x", "a\"ny"}));
    std::vector<std::uint32_t> chosen;
    for (std::uint32_t row = 0; row < 900; ++row) {
      const std::span<value> cells = rows->add_row(0);
      if (random() % 4 != 0) chosen.push_back(row);
      if (seed % 3 == 0 && random() % 9 == 0) continue;
      cells[0] = value::integer(row == 7 ? INT64_MIN : static_cast<std::int64_t>(random() % 2000) - 1000);
      cells[1] = value::real(row == 8 ? NAN : static_cast<double>(random() % 9999) / 8);
      error_of<record_error>([&] { cells[2] = parse_json(random_json_value(random), rows->memory()); });
    }
    const auto format =
        std::array{file_format::csv, file_format::csv, file_format::jsonl, file_format::json}[seed % 4];
    writing_state start;
    if (random() % 2 == 0)
      start = {.columns = {"gap", "x", "none", "a\"ny", "n", "last"},
               .delimiter = ';',
               .decimal_mark = ',',
               .line_end = "\r\n"};
    if (random() % 5 == 0) start.quoting.quote = csv_quoting::none;
    const auto written = [&](const records& batch) {
      writing_state state = start;
      std::string text;
      std::vector<step_output::rejection> rejected;
      for (int step = 0; step < 2; ++step) row_writer(format, true, state).append_rows(batch, text, rejected);
      for (const auto& bad : rejected) text += std::to_string(bad.of) + bad.reason;
      return text;
    };
    EXPECT_EQ(written(*detail::column_batch::from(rows)->select(chosen)), written(*rows->select(chosen)))
        << seed;
  }
}

TEST(row_writer, writes_a_float_with_its_shortest_digits) {
  std::mt19937 random(1);
  for (int round = 0; round < 50'000; ++round) {
    const double number =
        std::stod((round % 2 == 0 ? "-" : "") + random_digits(random, 11) + '.' + random_digits(random, 7));
    if (number != 0 && std::abs(number) < 1e-5) continue;
    std::array<char, 40> digits{};
    std::string expected(digits.data(),
                         std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
    if (expected.find('.') == std::string::npos) expected += ".0";
    std::string actual;
    append_json(actual, value::real(number));
    ASSERT_EQ(actual, expected);
  }
}

TEST(plain_times, are_read_as_any_other_or_not_at_all) {
  std::mt19937 random(1);
  const time_parser parser;
  arena memory;
  int taken = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = format_time((static_cast<timestamp>(random()) - INT32_MAX) * 1000).substr(0, 19);
    for (const int odds : {2, 3}) {
      if (random() % odds == 0)
        text +=
            (text.size() == 19 ? "." : "") + std::array<std::string, 3>{"000", "050", "999"}[random() % 3];
    }
    if (random() % 3 == 0) text[10] = ' ';
    if (random() % 9 == 0) text.resize(10);
    if (random() % 2 == 0) text += 'Z';
    if (random() % 3 == 0) text[random() % text.size()] = "0234569:/ a"[random() % 11];
    value quick = value::text(text);
    parser.make_plain_timestamps({&quick, 1}, memory);
    if (!quick.is_timestamp()) continue;
    ++taken;
    // The space takes it the long way.
    const std::int64_t microseconds = parser.parse_microseconds(value::text(' ' + text));
    ASSERT_EQ(quick.as_text(), make_timestamp(microseconds, memory).as_text()) << text;
    ASSERT_EQ(parser.parse(text), parser.parse(' ' + text)) << text;
  }
  EXPECT_GT(taken, 10'000);
}

TEST_F(file_source, reads_back_a_record_of_nulls) {
  const auto written = [](std::string_view rows, char delimiter, bool marks_null_rows = true) {
    writing_state state{.delimiter = delimiter};
    std::string text;
    std::vector<step_output::rejection> rejected;
    row_writer(file_format::csv, true, state, marks_null_rows).append_rows(*table_of(rows), text, rejected);
    return text;
  };
  const std::string nulls = "{\"a\": null, \"b\": null}\n";
  const std::string rows = nulls + "{\"a\": \"x\", \"b\": \"y\"}\n" + "{\"a\": \"\", \"b\": \"\"}\n" + nulls;
  EXPECT_EQ(written(rows, ','), "a,b\n\"\",\nx,y\n\"\",\"\"\n\"\",\n");
  EXPECT_EQ(read("a.csv", written(rows, ',') + "\n,\n").rows, compact(rows));
  EXPECT_EQ(read("a.tsv", written(rows, '\t')).rows, compact(rows));
  const std::string one_column = "{\"a\": 1}\n{\"a\": null}\n";
  EXPECT_EQ(read("a.csv", written(one_column, ',')).rows, compact(one_column));

  // A job that version 0.1.0 began repeats what that did.
  EXPECT_EQ(written(nulls, ',', false), "a,b\n,\n");
  prepare("a.csv", written(rows, ','));
  auto earlier = plan_.make_source({.files = &disk_, .rounds_numbers = true});
  earlier->start();
  EXPECT_EQ(drain(std::move(earlier)).rows, compact(R"({"a": "x", "b": "y"})"));
}

}  // namespace
}  // namespace meander::test
