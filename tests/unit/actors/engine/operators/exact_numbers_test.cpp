// Decimals and timestamps in the state and the keys of operators.

#include <meander/decimal.hpp>
#include <meander/expression.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"
#include "actors/engine/operators/join/waiting_rows.hpp"
#include "tests/support/random_numbers.hpp"
#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

/// Restarts from a checkpoint after every value.
std::string totals_of(const std::string& options, const std::vector<std::string>& values,
                      bool rounds_numbers = false) {
  operation_driver task(builtin("aggregate", R"({"window": "all", )" + options + "}"),
                        {.rounds_numbers = rounds_numbers});
  for (const std::string& each : values) {
    EXPECT_EQ(task.process(R"({"v": )" + each + "}").rejected.size(), 0U) << each;
    task.save();
    task.restart();
  }
  return json_lines(task.finish().rows);
}

const std::string sum_and_mean = R"j("compute": {"s": "sum(v)", "m": "avg(v)"})j";

TEST(exact_numbers, prices_add_up_with_no_option) {
  EXPECT_EQ(totals_of(sum_and_mean, std::vector<std::string>(10, "0.10")), compact(R"({"s":1.0,"m":0.1})"));
  EXPECT_EQ(totals_of(sum_and_mean, {"0.10", "0.20", "0"}), compact(R"({"s":0.3,"m":0.1})"));
}

TEST(exact_numbers, a_job_that_version_0_1_0_began_repeats_its_sums) {
  EXPECT_EQ(totals_of(sum_and_mean, {"0.10", "0.20"}, true),
            compact(R"({"s":0.30000000000000004,"m":0.15000000000000002})"));
}

TEST(exact_numbers, a_sum_of_integers_goes_on_beyond_64_bits) {
  EXPECT_EQ(totals_of(sum_and_mean, {"9223372036854775807", "9223372036854775807", "25000000000000000001"}),
            "{\"s\":43446744073709551615,\"m\":14482248024569850538}\n");
}

TEST(exact_numbers, totals_of_decimals_do_not_depend_on_the_order) {
  std::mt19937_64 random(1);
  const std::string options = R"j("compute": {"s": "sum(CAST(v AS DECIMAL))", "m": "avg(CAST(v AS DECIMAL))",
      "range": "round(max(CAST(v AS DECIMAL)) - min(CAST(v AS DECIMAL)), 40)", "n": "count(DISTINCT CAST(v AS DECIMAL))"})j";
  for (std::size_t digits = 1; digits < 40; digits += 3) {
    arena memory;
    value sum = value::integer(0);
    std::vector<std::string> values;
    while (values.size() < 12) {
      const std::string text = random_decimal(random, digits);
      sum = decimal_arithmetic(sum, '+', parse_decimal(text, memory).value(), &memory);
      values.push_back('"' + text + '"');
    }
    const std::string first = totals_of(options, values);
    std::string start = R"({"s":)";
    append_decimal(start, sum);
    EXPECT_TRUE(first.starts_with(start + ',')) << first;
    std::shuffle(values.begin(), values.end(), random);
    EXPECT_EQ(totals_of(options, values), first);
  }
}

TEST(exact_numbers, equal_numbers_are_one_key_that_comes_out_as_first_written) {
  const std::string options =
      R"j("key": {"k": "CASE typeof(v) WHEN 'text' THEN CAST(v AS DECIMAL) ELSE v END", "x": "'x'"},
                                  "compute": {"n": "count(*)"})j";
  EXPECT_EQ(totals_of(options, {R"("1.50")", "1.5", R"("1.5")", "2", R"("2.00")", "1.50000000000000000001",
                                "25000000000000000000", "25000000000000000001", "2.5e19"}),
            R"({"k":1.50,"x":"x","n":3}
{"k":1.50000000000000000001,"x":"x","n":1}
{"k":2,"x":"x","n":2}
{"k":25000000000000000000,"x":"x","n":2}
{"k":25000000000000000001,"x":"x","n":1}
)");
}

TEST(exact_numbers, a_key_of_any_width_keeps_its_values) {
  std::mt19937_64 random(1);
  for (std::size_t width = 1; width <= aggregate::max_key_fields; ++width) {
    arena memory;
    shape names;
    std::vector<expression> key;
    while (names.size() < width)
      key.push_back(expression::parse(names.emplace_back("f" + std::to_string(key.size()))));
    const auto row = std::make_shared<table>();
    const std::span<value> fields = row->add_row(row->add_shape(std::make_shared<const shape>(names)));
    for (value& field : fields) field = parse_decimal(random_decimal(random, 15), memory).value();
    aggregate::key_reader keys(key);
    keys.read({row});
    std::vector<value> decoded(width);
    aggregate::decode_key(keys.key(0).bytes(), keys.reals(0), decoded, memory);
    for (std::size_t field = 0; field < width; ++field) {
      ASSERT_EQ(compare_values(decoded[field], fields[field]), 0);
      ASSERT_TRUE(width > 10 ||
                  (decoded[field].is_decimal() && decoded[field].scale() == fields[field].scale()));
    }
  }
}

TEST(exact_numbers, a_timestamp_stays_one_in_keys_and_totals) {
  const std::string options = R"j("key": {"k": "CAST(left(v, 10) AS TIMESTAMP)"},
      "compute": {"last": "max(CAST(v AS TIMESTAMP))", "types": "typeof(k) || typeof(min(CAST(v AS TIMESTAMP)))"})j";
  EXPECT_EQ(
      totals_of(options, {R"("2017-01-05T12:00:00.000001Z")", R"("2017-01-05T12:00:00Z")"}),
      compact(
          R"({"k":"2017-01-05T00:00:00Z","last":"2017-01-05T12:00:00.000001Z","types":"timestamptimestamp"})"));
}

TEST(exact_numbers, a_join_saves_them_whole) {
  arena memory;
  const std::vector cells{value::decimal(-150, 2), value::long_decimal("1e400"), make_timestamp(1, memory)};
  std::vector<value> loaded;
  joining::waiting_row::pack(0, joining::shape_pool().intern({"a", "b", "c"}), cells)->unpack(loaded, memory);
  std::string text;
  append_json(text, value::array(loaded));
  EXPECT_EQ(text, R"([-1.50,1e400,"1970-01-01T00:00:00.000001Z"])");
  EXPECT_TRUE(loaded[2].is_timestamp());
}

}  // namespace
}  // namespace meander::test
