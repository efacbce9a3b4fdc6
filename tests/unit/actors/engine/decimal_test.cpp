#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include <meander/decimal.hpp>
#include <meander/detail/sortable_number.hpp>
#include <meander/expression.hpp>

#include "tests/support/random_numbers.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

class decimals : public testing::Test {
 protected:
  value exact(std::string_view text) { return parse_decimal(text, memory_).value(); }
  value apply(value left, char symbol, value right) {
    return decimal_arithmetic(left, symbol, right, &memory_);
  }
  static std::string text_of(value content) {
    std::string text;
    append_json(text, content);
    return text;
  }
  static std::string key_of(value number) {
    std::string bytes;
    if (number.is_decimal()) {
      detail::append_sortable_decimal(bytes, number);
    } else {
      bytes.resize(detail::sortable_number_bytes);
      detail::put_sortable_number({bytes.data()}, number);
    }
    return bytes;
  }

  arena memory_;
  std::mt19937_64 random_{1};
};

TEST_F(decimals, json_makes_one_only_of_what_no_integer_or_float_holds) {
  for (const char* text : {"0.1", "0.10", "1.5000000000000000000000", "0.30000000000000004", "1e23", "5e-324",
                           "0e-999", "1.7976931348623157e308"})
    EXPECT_TRUE(parse_json(text, memory_).is_float()) << text;
  for (const char* text : {"9223372036854775808", "-9223372036854775809", "0.10000000000000001",
                           "9007199254740993.0", "1e400", "-1.5e-400", "4e-324"}) {
    const value number = parse_json(text, memory_);
    EXPECT_TRUE(number.is_decimal()) << text;
    EXPECT_EQ(text_of(number), text);
  }
  for (const char* wrong :
       {"01", "-.5", "1.", "1.e5", "1e", "--1", "1x", "+1", "1e99999999999", "1e-99999999999"})
    EXPECT_THROW(parse_json("[25000000000000000000," + std::string(wrong) + "]", memory_), record_error)
        << wrong;
}

TEST_F(decimals, every_number_survives_json_and_the_encoding_of_tables) {
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<std::string> written(1 + random_() % 3);
    std::string line = R"({"7 \"8.0\\":")" + std::string(random_() % 16, 'x') +
                       R"(","e":[[],{ },null,[true,-1],{"a":{}}],"n":[)";
    for (std::string& each : written) {
      each = random_decimal(random_, trial % 10 == 0 ? 400 : 6 + trial % 20);
      if (random_() % 8 == 0) each += "E" + std::to_string(static_cast<int>(random_() % 800) - 400);
      line += each + " ,";
    }
    std::string bytes;
    table_of(line + "true]}")->encode(bytes);
    const auto rows = table::table_type().decode(bytes)->to_table();
    for (std::size_t index = 0; index < written.size(); ++index) {
      const value copied = rows->cells(0)[2].as_array()[index];
      ASSERT_EQ(compare_as_decimals(exact(text_of(copied)), exact(written[index])), 0) << line;
      ASSERT_EQ(copied.as_number(), std::strtod(written[index].c_str(), nullptr)) << line;
      if (copied.is_decimal() && written[index].find('E') == std::string::npos) {
        ASSERT_EQ(text_of(copied), written[index]);
      }
    }
  }
}

TEST_F(decimals, outlive_their_source_in_a_copy_or_a_selection) {
  const std::string line = R"({"a":)" + std::string(50, '7') + "}\n";
  const value copy = memory_.copy(table_of(line)->cells(0)[0]);
  EXPECT_TRUE(memory_.owns(copy.as_text().data()));
  EXPECT_EQ(text_of(copy), std::string(50, '7'));
  const records_ptr chosen = table_of(line + line)->select(std::vector<std::uint32_t>{1});
  EXPECT_EQ(json_lines(chosen), line);
}

TEST_F(decimals, have_the_bytes_that_logs_hold_and_damage_is_noticed) {
  using namespace std::string_literals;
  const std::string start = "\1\1\1\1a\1\0"s;
  const auto decoded = [&](const std::string& cell) {
    return json_lines(table::table_type().decode(start + cell));
  };
  EXPECT_EQ(decoded("\x10\2\x81\1\0"s), "{\"a\":-0.65}\n");
  EXPECT_EQ(decoded("\x10\0\2\2"s), "{\"a\":18446744073709551617}\n");
  EXPECT_EQ(decoded("\x11\0051e400"), "{\"a\":1e400}\n");
  EXPECT_THROW(decoded("\x11\1x"), fatal_error);
  EXPECT_THROW(decoded("\x10\0\0\xfe\xff\xff\xff\xff\xff\xff\x7f"s), fatal_error);
}

TEST_F(decimals, arithmetic_undoes_itself_at_any_length) {
  for (int trial = 0; trial < 2000; ++trial) {
    const value a = exact(random_decimal(random_, 2 + trial % 30));
    const value b = exact(random_decimal(random_, 2 + trial % 23));
    SCOPED_TRACE(text_of(a) + " and " + text_of(b));
    ASSERT_EQ(compare_values(apply(apply(a, '+', b), '-', b), a), 0);
    ASSERT_EQ(compare_values(apply(a, '-', b), value::integer(0)), compare_values(a, b));
    if (compare_values(b, value::integer(0)) == 0) continue;
    ASSERT_EQ(compare_values(apply(apply(a, '*', b), '/', b), a), 0);
    const value multiple = apply(a, '-', apply(a, '%', b));
    ASSERT_EQ(
        compare_values(apply(round_decimal(apply(multiple, '/', b), 0, rounding::down, memory_), '*', b),
                       multiple),
        0);
  }
}

TEST_F(decimals, keys_sort_as_numbers_of_all_types_do_and_give_them_back) {
  std::vector<value> numbers{value::real(HUGE_VAL), value::real(-HUGE_VAL), exact("1e400"),
                             exact("-1e400"),       exact("1e-400"),        exact("-1e-400"),
                             exact("-2e-999999999")};
  const auto add_neighbours = [&](value number) {
    numbers.push_back(number);
    numbers.push_back(value::real(number.as_number()));
    for (const char* step : {"0.00", "1", "-1", "0.5", "-1e-25", "1e-25", "11e-26"})
      numbers.push_back(apply(number, '+', exact(step)));
  };
  for (const std::int64_t edge :
       {std::int64_t{0}, INT64_MIN, INT64_MAX, std::int64_t{1} << 53, -(std::int64_t{1} << 60)})
    add_neighbours(value::integer(edge));
  for (const double edge : {0.1, -1.5, 0x1p63, 1e23, DBL_MAX, 5e-324}) add_neighbours(value::real(edge));
  for (int trial = 0; trial < 25; ++trial)
    add_neighbours(parse_number(random_decimal(random_, trial), memory_).value());

  std::vector<std::string> keys;
  for (const value number : numbers) {
    keys.push_back(key_of(number));
    detail::byte_reader in(keys.back());
    ASSERT_EQ(compare_values(detail::take_sortable_number(in, false, memory_), number), 0) << text_of(number);
    ASSERT_EQ(in.left(), 0U);
  }
  for (std::size_t one = 0; one < numbers.size(); ++one) {
    for (std::size_t other = 0; other < numbers.size(); ++other) {
      ASSERT_EQ(compare_values(numbers[one], numbers[other]),
                std::clamp(keys[one].compare(keys[other]), -1, 1))
          << text_of(numbers[one]) << " and " << text_of(numbers[other]);
    }
  }
}

TEST_F(decimals, a_float_stands_for_the_digits_that_it_prints_as) {
  for (int trial = 0; trial < 5000; ++trial) {
    const double real =
        trial % 2 == 0 ? std::bit_cast<double>(random_()) : exact(random_decimal(random_, 9)).as_real();
    if (!std::isfinite(real) || (std::abs(real) >= 0x1p53 && std::abs(real) <= 0x1p63)) continue;
    const std::string printed = text_of(value::real(real));
    ASSERT_TRUE(parse_json(printed, memory_).is_float()) << printed;
    ASSERT_EQ(compare_values(to_decimal(value::real(real), memory_), exact(printed)), 0) << printed;
  }
}

TEST_F(decimals, a_number_of_about_17_digits_is_a_float_just_if_it_prints_so) {
  for (int trial = 0; trial < 20'000; ++trial) {
    const double near =
        std::ldexp(trial % 4 == 0 ? 1 : 1 + std::ldexp(random_() >> 12, -52), trial % 71 - 20);
    const value printed = exact(text_of(value::real(near)));
    const auto scale = static_cast<std::uint8_t>(printed.scale() + random_() % 2);
    const std::string text =
        text_of(apply(printed, '+', value::decimal(static_cast<int>(random_() % 7) - 3, scale)));
    const double nearest = std::strtod(text.c_str(), nullptr);
    ASSERT_EQ(prints_as(nearest, text),
              compare_values(exact(text_of(value::real(nearest))), exact(text)) == 0)
        << text;
  }
}

TEST_F(decimals, floats_of_up_to_15_digits_add_up_exactly) {
  for (int trial = 0; trial < 300; ++trial) {
    const auto scale = static_cast<std::uint8_t>(trial % 23);
    const auto most = static_cast<std::int64_t>(std::pow(10, 1 + trial % 13));
    std::int64_t units = 0;
    double total = 0;
    for (int count = 0; count < 100; ++count) {
      const std::int64_t next = static_cast<std::int64_t>(random_() % most) - (trial % 2) * most / 2;
      total = add_as_printed(total, value::decimal(next, scale).as_real());
      ASSERT_EQ(total, value::decimal(units += next, scale).as_real());
    }
  }
  EXPECT_EQ(add_as_printed(1.0 / 3, 2.0 / 7), 1.0 / 3 + 2.0 / 7);
  EXPECT_EQ(add_as_printed(1e300, 1e300), 2e300);
  EXPECT_EQ(divide_as_printed(0.3, 3), 0.1);
}

}  // namespace
}  // namespace meander::test
