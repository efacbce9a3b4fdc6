#include <gtest/gtest.h>

#include <limits>
#include <random>

#include <meander/error.hpp>

#include "tests/support/messages.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

constexpr std::string_view sample = R"({"a":1,"b":"x"}
{"c":[1.5,null,{"d":true,"":""}],"a":-9223372036854775808}
{}
{"a":9223372036854775807,"b":"é\"\\\n\u0001"}
)";

std::string encoded(const records_ptr& rows) {
  std::string bytes;
  rows->encode(bytes);
  return bytes;
}

records_ptr pick(const records_ptr& rows, const std::vector<std::uint32_t>& chosen) {
  return rows->select(chosen);
}

TEST(json, prints_what_it_parsed) {
  EXPECT_EQ(compact(sample), sample);
  EXPECT_THROW(table_of("{\"a\":"), record_error);
}

TEST(json, never_rounds_an_integer) {
  for (const std::string line :
       {R"({"a":9223372036854775807,"b":9223372036854775808,"c":[18446744073709551615]})",
        R"({"a":18446744073709551616,"b":1,"c":0.5})", R"({"a":-9223372036854775809})"})
    EXPECT_EQ(compact(line), line + '\n');
}

TEST(json, prints_reals_as_people_write_them) {
  const std::pair<double, std::string_view> cases[] = {{100000, "100000.0"},
                                                       {0.1, "0.1"},
                                                       {-0.0, "-0.0"},
                                                       {1e16, "1e+16"},
                                                       {1e-7, "1e-07"},
                                                       {-1.2345678901234568e-5, "-0.000012345678901234568"},
                                                       {std::numeric_limits<double>::infinity(), "null"}};
  for (const auto& [number, expected] : cases) {
    std::string text;
    append_json(text, value::real(number));
    EXPECT_EQ(text, expected);
  }
}

TEST(table, decodes_what_it_encoded) {
  EXPECT_EQ(json_lines(table::table_type().decode(encoded(table_of(sample)))), sample);
  EXPECT_EQ(table::table_type().decode(encoded(table_of("")))->size(), 0U);
}

TEST(table, columns_of_numbers_have_the_bytes_of_their_rows_wherever_another_value_comes) {
  for (const int odd_row : {-1, 0, 255, 256, 257, 599}) {
    for (const char* other : {"1", "0.5"}) {
      std::mt19937_64 random(1);
      std::string lines;
      for (int row = 0; row < 600; ++row) {
        const std::int64_t any_width = static_cast<std::int64_t>(random()) >> row % 64;
        lines +=
            "{\"a\":" + std::to_string(any_width) + ",\"b\":" + (row == odd_row ? "null" : other) + "}\n";
      }
      const std::string bytes = encoded(table_of(lines));
      const records_ptr columns = table::table_type().decode(bytes);
      EXPECT_EQ(encoded(columns), bytes) << odd_row;
      EXPECT_EQ(encoded(pick(columns, {1, 300})), encoded(pick(table_of(lines), {1, 300}))) << odd_row;
      EXPECT_THROW(table::table_type().decode(bytes.substr(0, bytes.size() - 1)), fatal_error);
    }
  }
}

TEST(table, has_the_bytes_that_logs_hold) {
  using namespace std::string_literals;
  const std::string row = R"({"a":[null,false,true,-65,1.5],"b":{"c":"de"}})"
                          "\n";
  const std::string bytes =
      "\1\1\2\1a\1b\1\0"s + "\6\5\0\1\2\3\x81\1\4\0\0\0\0\0\0\xf8\x3f"s + "\7\1\1c\5\2de";
  EXPECT_EQ(encoded(table_of(row)), bytes);
  EXPECT_EQ(json_lines(table::table_type().decode(bytes)), row);
}

TEST(table, refuses_nesting_that_would_exhaust_the_stack_or_the_memory) {
  using namespace std::string_literals;
  const auto refusal = [](const std::string& cell) {
    return error_of<fatal_error>([&] { table::table_type().decode("\1\1\1\1a\1\0"s + cell); });
  };
  std::string deep;
  for (std::size_t level = 0; level <= max_value_depth; ++level) deep += "\6\1";
  EXPECT_TRUE(mentions(refusal(deep + '\0'), "nested too deep"));
  // Each array claims the same hundred bytes.
  EXPECT_TRUE(mentions(refusal("\6\x64\6\x64" + std::string(100, '\0')), "a count exceeds its size"));

  std::vector<value> levels(max_value_depth + 2);
  for (std::size_t level = 1; level < levels.size(); ++level)
    levels[level] = value::array({&levels[level - 1], 1});
  const auto rows = table_of(R"({"a":1})");
  rows->add_row(0)[0] = levels[max_value_depth];
  EXPECT_EQ(table::table_type().decode(encoded(rows))->size(), 2U);
  rows->add_row(0)[0] = levels.back();
  EXPECT_THROW(encoded(rows), fatal_error);
}

TEST(table, equal_rows_give_equal_bytes_however_assembled) {
  const auto whole = table_of(sample);
  const auto even = pick(whole, {0, 2});
  const auto odd = pick(table_of(sample), {1, 3});
  const std::vector<const records*> parts{odd.get(), even.get()};
  EXPECT_EQ(encoded(odd->interleave(parts, std::vector<std::uint16_t>{1, 0, 1, 0})), encoded(whole));

  const auto with_unused_shape = table_of("{\"a\":1}\n{\"b\":2}");
  with_unused_shape->remove_last_row();
  EXPECT_EQ(encoded(with_unused_shape), encoded(table_of("{\"a\":1}")));
}

TEST(table, lists_each_of_many_shapes_once) {
  std::string lines;
  for (int row = 0; row < 200; ++row) lines += "{\"f" + std::to_string(row % 50) + "\":1}\n";
  const auto rows = table_of(lines);
  EXPECT_EQ(rows->shapes().size(), 50U);
  EXPECT_EQ(json_lines(rows), lines);
}

TEST(table, refuses_or_survives_damaged_bytes) {
  const std::string good = encoded(table_of(sample));
  for (std::size_t size = 0; size < good.size(); ++size) {
    EXPECT_THROW(table::table_type().decode(good.substr(0, size)), fatal_error) << size;
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = good;
    for (int hit = 0; hit < 2; ++hit) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      EXPECT_LT(table::table_type().decode(bytes)->bytes(), 100 * good.size());
    } catch (const fatal_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(table, borrowing_keeps_values_alive_and_stays_bounded) {
  records_ptr rows = table_of(R"({"kept":["the first table's text"],"replaced":""})");
  for (int round = 0; round < 1000; ++round) {
    const auto before = rows->to_table();
    auto next = std::make_shared<table>();
    next->borrow_from(*before);
    next->borrow_from(*before);
    const auto cells = next->add_row(next->add_shape(before->shapes()[0]));
    cells[0] = before->cells(0)[0];
    cells[1] = value::text(next->memory().copy(std::to_string(round)));
    rows = next;
    ASSERT_LT(rows->bytes(), 16'000U);
  }
  EXPECT_EQ(json_lines(rows), compact(R"({"kept":["the first table's text"],"replaced":"999"})"));
}

}  // namespace
}  // namespace meander::test
