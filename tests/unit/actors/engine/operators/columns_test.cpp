// Results must not depend on how rows are batched or kept. `evaluator::evaluate` takes one row at a time.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include <meander/decimal.hpp>
#include <meander/detail/column_evaluator.hpp>

#include "tests/unit/actors/engine/operators/fixtures.hpp"
#include "tests/unit/actors/engine/operators/random_jobs.hpp"

namespace meander::test {
namespace {

using detail::column_batch;

std::string bytes_of(const records_ptr& rows) {
  std::string bytes;
  if (rows) rows->encode(bytes);
  return bytes;
}

records_ptr in_columns(const table& rows) {
  return column_batch::from(rows.to_table());
}

/// Everything that a step's output says.
std::string told(const step_output& out) {
  std::string text = json_lines(out.rows) + bytes_of(out.rows);
  for (std::size_t row = 0; out.rows && row < out.rows->size(); ++row)
    text += " " + std::to_string(out.causes.empty() ? row : out.causes.at(row));
  for (const auto& [of, reason] : out.rejected) text += "\n" + std::to_string(of) + ": " + reason;
  return text;
}

/// A filter, or a map that replaces one field, one row at a time.
step_output row_by_row(const table& rows, const std::string& formula, std::optional<std::size_t> replaced) {
  evaluator one(expression::parse(formula));
  one.bind(rows);
  auto made = std::make_shared<table>();
  made->add_shape(rows.shapes()[0]);
  made->borrow_from(rows);
  made->borrow(one.evaluated().literals());
  step_output out;
  for (cause row = 0; row < rows.size(); ++row) {
    try {
      const value result = one.evaluate(rows, row, made->memory());
      if (!replaced && !one.is_true(result)) continue;
      const std::span<value> cells = made->add_row(0);
      std::ranges::copy(rows.cells(row), cells.begin());
      if (replaced) cells[*replaced] = result;
      out.causes.push_back(row);
    } catch (const record_error& error) {
      out.rejected.push_back({row, error.what()});
    }
  }
  if (made->size() > 0) out.rows = made;
  return out;
}

TEST(columns, go_through_random_maps_and_filters_as_rows_do) {
  int by_vectors = 0;
  int with_rejections = 0;
  for (unsigned seed = 0; seed < 800; ++seed) {
    random_jobs random(seed);
    const auto first = random.rows(1 + random.below(seed % 32 == 0 ? 2500 : 40));
    // A second shape, though no row has it, keeps a table from becoming columns.
    if (seed % 5 == 0) first->add_shape(std::make_shared<const shape>());
    records_ptr expected = first;
    records_ptr actual = seed % 5 < 2 ? expected : in_columns(*first);
    for (int link = 0; link < 5 && expected; ++link) {
      const auto replaced = random.below(3) > 0 ? std::optional(random.below(4)) : std::nullopt;
      const int depth = static_cast<int>(random.below(4));
      const std::string formula = !replaced || random.below(8) == 0 ? random.condition(depth)
                                  : random.below(8) == 0            ? random.words(depth)
                                                                    : random.number(depth);
      operation_driver task(replaced ? builtin("map", R"({"fields": {")" + std::string(1, "abcd"[*replaced]) +
                                                          R"(": ")" + formula + "\"}}")
                                     : builtin("filter", R"({"where": ")" + formula + "\"}"));
      detail::column_evaluator probe(expression::parse(formula));
      probe.bind(*actual);
      by_vectors += probe.results() && !probe.is_field() ? 1 : 0;

      const step_output wanted = row_by_row(*expected->to_table(), formula, replaced);
      const step_output got = task.process({.rows = actual});
      ASSERT_EQ(told(got), told(wanted)) << "seed " << seed << ": " << formula;
      with_rejections += got.rejected.empty() ? 0 : 1;
      expected = wanted.rows;
      actual = got.rows;
    }
  }
  EXPECT_GT(by_vectors, 1200);
  EXPECT_GT(with_rejections, 200);
}

TEST(columns, name_the_first_field_that_fails_in_each_shape) {
  operation_driver task(builtin("map", R"({"fields": {"a": "1 / a", "b": "2 / b"}})"));
  const auto out = task.process("{\"a\":0,\"b\":0}\n{\"a\":1,\"b\":1}\n{\"b\":0,\"a\":0}");
  EXPECT_EQ(json_lines(out.rows), "{\"a\":1,\"b\":2}\n");
  ASSERT_EQ(out.rejected.size(), 2U);
  EXPECT_EQ(out.rejected[0].reason, "division by zero: 1 / 0, in `1 / a`");
  EXPECT_EQ(out.rejected[1].reason, "division by zero: 2 / 0, in `2 / b`");
}

TEST(columns, take_text_that_is_too_large_for_a_whole_vector) {
  const detail::column_batch rows(std::make_shared<const shape>(shape{"n"}),
                                  {detail::column::counting(0, 600)}, 600, {});
  const std::string large =
      "lpad(n / (n - 7), case when n = 9 then 5000000 else 20000 end, '" + std::string(500, '.') + "')";
  std::vector<step_output::rejection> rejected;
  EXPECT_EQ(detail::matching_rows(expression::parse("ends_with(" + large + ", '.4')"), rows, rejected),
            std::vector<cause>{9});
  ASSERT_EQ(rejected.size(), 1U);
  EXPECT_EQ(rejected[0].of, 7U);

  detail::column_evaluator tails(expression::parse("right(" + large + ", 2)"));
  tails.bind(rows);
  arena memory;
  EXPECT_THROW(tails.at(7, memory), record_error);
  std::vector<value> found;
  for (const std::size_t row : {8, 9, 10, 599, 0}) found.push_back(tails.at(row, memory));
  std::string text;
  append_json(text, value::array(found));
  EXPECT_EQ(text, R"([".8",".4",".3",".1",".0"])");
}

TEST(columns, divide_exactly_beside_every_multiple) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const auto divisor = static_cast<std::int64_t>(random() >> (2 + round % 62)) + 1;
    const auto rows = table_of(R"({"a": 0})");
    const std::int64_t most = std::max<std::int64_t>((INT64_MAX - 1) / divisor >> random() % 24, 1);
    for (int each = 0; each < 30; ++each)
      rows->add_row(0)[0] =
          value::integer((most - static_cast<std::int64_t>(random() % most)) * divisor + each % 3 - 1);
    for (const char* symbol : {"/", "%"}) {
      detail::column_evaluator formula(
          expression::parse(std::string("a ") + symbol + std::to_string(divisor)));
      formula.bind(*rows);
      for (std::size_t row = 0; row < rows->size(); ++row) {
        const std::int64_t number = rows->cells(row)[0].as_integer();
        ASSERT_EQ(formula.results().value()[row].as_integer(),
                  *symbol == '/' ? number / divisor : number % divisor)
            << number << symbol << divisor;
      }
    }
  }
}

TEST(columns, are_selected_and_interleaved_to_the_bytes_of_tables) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    random_jobs random(seed);
    std::vector<records_ptr> tables;
    std::vector<records_ptr> mixed;
    std::vector<std::uint16_t> turns;
    for (std::uint16_t part = 0; part < 3; ++part) {
      const auto rows = random.rows(1 + random.below(40));
      std::vector<std::uint32_t> chosen(random.below(50));
      for (std::uint32_t& row : chosen) row = random.below(rows->size());
      tables.push_back(rows->select(chosen));
      mixed.push_back(random.below(8) == 0 ? tables.back() : in_columns(*rows)->select(chosen));
      ASSERT_EQ(bytes_of(mixed.back()), bytes_of(tables.back())) << seed;
      turns.insert(turns.end(), chosen.size(), part);
    }
    if (seed % 2 == 0) std::shuffle(turns.begin(), turns.end(), std::mt19937(seed));
    const auto interleaved = [&](const std::vector<records_ptr>& parts) {
      return parts[0]->interleave(std::vector{parts[0].get(), parts[1].get(), parts[2].get()}, turns);
    };
    const records_ptr actual = interleaved(mixed);
    mixed.clear();
    ASSERT_EQ(bytes_of(actual), bytes_of(interleaved(tables))) << seed;
    ASSERT_EQ(bytes_of(actual->to_table()), bytes_of(actual)) << seed;
    const std::string bytes = bytes_of(actual);
    ASSERT_EQ(bytes_of(table::table_type().decode(bytes)->to_table()), bytes) << seed;
    EXPECT_THROW(table::table_type().decode(bytes.substr(0, random.below(bytes.size()))), fatal_error)
        << seed;
  }
}

TEST(columns, are_shared_by_a_map_and_a_filter) {
  const records_ptr input = in_columns(*table_of("{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}"));
  const auto numbers = [](const records_ptr& rows) {
    return column_batch::of(*rows)->columns()[0].data<std::int64_t>();
  };
  const auto mapped =
      operation_driver(builtin("map", R"({"fields": {"b": "b + 1"}})")).process({.rows = input}).rows;
  const auto kept =
      operation_driver(builtin("filter", R"({"where": "b > 3"})")).process({.rows = mapped}).rows;
  EXPECT_EQ(json_lines(kept), "{\"a\":3,\"b\":5}\n");
  EXPECT_EQ(numbers(kept), numbers(input));
}

TEST(columns, keep_the_text_of_the_table_that_they_came_from) {
  operation_driver task(builtin("map", R"j({"fields": {"t": "s || s"}})j"));
  auto rows = table_of(R"({"s": "kept"})");
  auto lent = std::make_shared<arena>();
  const std::weak_ptr<arena> watched = lent;
  rows->add_row(0)[0] = value::text(lent->copy("lent"));
  rows->borrow(std::move(lent));
  records_ptr mapped = std::move(rows);
  for (int round = 0; round < 100; ++round) mapped = task.process({.rows = mapped}).rows;
  mapped = mapped->to_table();
  ASSERT_FALSE(watched.expired());
  EXPECT_EQ(json_lines(mapped), "{\"s\":\"kept\",\"t\":\"keptkept\"}\n{\"s\":\"lent\",\"t\":\"lentlent\"}\n");
}

TEST(columns, do_not_keep_the_table_of_one_reader) {
  const records_ptr queued = in_columns(*table_of(R"({"a": 1})"));
  records_ptr read = detail::for_one_reader(*queued);
  const std::weak_ptr<const table> view = read->to_table();
  EXPECT_EQ(json_lines(view.lock()), "{\"a\":1}\n");
  read.reset();
  EXPECT_TRUE(view.expired());
}

TEST(columns, gather_no_memory_in_a_cycle) {
  operation_driver task(builtin("map", R"j({"fields": {"s": "lpad('x', 1000)"}})j"));
  records_ptr rows = in_columns(*table_of(R"({"s": ""})"));
  for (int round = 0; round < 500; ++round) rows = task.process({.rows = rows}).rows;
  EXPECT_LT(rows->bytes(), 100'000U);
}

TEST(columns, have_the_key_groups_of_rows) {
  const blueprint design = builtin("aggregate", R"j({"key": "a", "compute": {"n": "count(*)"}})j");
  random_jobs random(1);
  for (int round = 0; round < 50; ++round) {
    const auto rows = random.rows(70);
    std::vector<key_group> actual(rows->size());
    design.partition(*in_columns(*rows), actual);
    // With text among them, the keys are taken one by one.
    rows->add_row(0)[0] = value::text("x");
    std::vector<key_group> expected(rows->size());
    design.partition(*rows, expected);
    expected.pop_back();
    ASSERT_EQ(actual, expected);
  }
}

TEST(columns, give_the_totals_that_the_functions_do_without_shortcuts) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    random_jobs random(seed);
    const auto rows = random.rows(60);
    const std::string start = R"j({"key": {"k": "coalesce(a, 0) > 2"}, "window": )j" +
                              random.one_of({"\"none\"", "\"all\""}) + R"(, "compute": {"x": ")" +
                              random.one_of({"sum(b)", "avg(b)", "min(b)", "max(b)"}) + R"(", "y": ")";
    const std::string second = random.one_of({"count(c)", "sum(c)", "max(c)"});
    // `last` has no shortcut, so no call beside it takes one.
    operation_driver plain(builtin("aggregate", start + "case when last(1) = 1 then " + second + " end\"}}"));
    operation_driver quick(builtin("aggregate", start + second + "\"}}"));
    ASSERT_EQ(told(quick.process({.rows = in_columns(*rows)})), told(plain.process({.rows = rows}))) << seed;
    ASSERT_EQ(told(quick.finish()), told(plain.finish())) << seed;
  }
}

TEST(columns, match_the_selectors_of_other_brokers) {
  const char* const data = std::getenv("MEANDER_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
  std::ifstream file(std::filesystem::path(data) / "selectors.json");
  arena memory;
  const value cases =
      parse_json(std::string(std::istreambuf_iterator<char>(file), {}), memory).as_object().back().content;
  ASSERT_GT(cases.as_array().size(), 100U);
  for (const value each : cases.as_array()) {
    const auto members = each.as_object();
    std::string record;
    append_json(record, members[1].content);
    const std::string_view text = members[0].content.as_text();
    std::vector<step_output::rejection> rejected;
    const auto matching =
        detail::matching_rows(expression::parse(text), *in_columns(*table_of(record)), rejected);
    EXPECT_EQ(!matching, members[2].content.as_boolean()) << text;
    EXPECT_TRUE(rejected.empty()) << text;
  }
}

}  // namespace
}  // namespace meander::test
