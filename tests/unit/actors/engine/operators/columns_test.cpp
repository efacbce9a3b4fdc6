// Columns against rows. `evaluator::evaluate` takes one row at a time, and is the oracle.

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include <meander/decimal.hpp>
#include <meander/detail/column_evaluator.hpp>

#include "tests/unit/actors/engine/operators/fixtures.hpp"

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

class random_jobs {
 public:
  explicit random_jobs(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  /// Each field is of one sort, so that most have bare numbers. Some have a stray or a null here and there.
  std::shared_ptr<table> rows(std::size_t count) {
    auto made = std::make_shared<table>();
    made->add_shape(std::make_shared<const shape>(shape{"a", "b", "c", "d"}));
    const std::span<value> cells = made->add_rows(0, count);
    for (std::size_t field = 0; field < 4; ++field) {
      const std::size_t sort = below(below(4) == 0 ? 10 : 5);
      const std::size_t strays = below(4) == 0 ? 1 + below(count) : 0;
      for (std::size_t row = 0; row < count; ++row)
        cells[row * 4 + field] = cell(strays > 0 && below(strays) == 0 ? below(14) : sort);
    }
    return made;
  }

  std::string number(int depth) {
    if (depth == 0 && below(3) > 0) return one_of({"a", "b", "c", "d"});
    if (depth == 0)
      return one_of({"0", "1", "3", "46", "2654435761", "9007199254740993", "2.5", "0.0", "lacking"});
    const auto operand = [&] { return "(" + number(static_cast<int>(below(depth))) + ")"; };
    std::string text = operand();
    switch (below(12)) {
      case 0:
        return "-" + text;
      case 1:
        return "coalesce(" + text + ", " + operand() + ")";
      case 2:
        text = "case when " + condition(depth - 1) + " then " + text;
        return text + one_of({" end", " else b end", " when a > 1 then c else 7 end"});
      case 3:
        return "case " + text + " when 1 then " + operand() + " when b then 2.5 else c end";
      case 4:
        return "length(" + text + " || 'x')";
      default:
        text += one_of({"+", "-", "*", "/", "%"});
        return text + operand();
    }
  }

  std::string condition(int depth) {
    std::string text = "(" + number(depth) + ")";
    switch (below(depth == 0 ? 5 : 8)) {
      case 0:
        return text +
               one_of({" is null", " is not null", " in (1, 3, 2.5)", " not in (b, 0)", " between 1 and c"});
      case 5:
      case 6:
        text = "(" + condition(depth - 1) + ")" + one_of({" and ", " or ", " and not "});
        return text + "(" + condition(depth - 1) + ")";
      case 7:
        return "(" + condition(depth - 1) + ")" + one_of({" is true", " is false", " = (a > 0)", " or d"});
      default:
        text += one_of({"=", "<>", "<", "<=", ">", ">="});
        return text + "(" + number(depth) + ")";
    }
  }

 private:
  value cell(std::size_t sort) {
    const auto any = static_cast<std::int64_t>(random_());
    switch (sort) {
      case 0:
      case 1:
        return value::integer(any % 9);
      case 2:
        return value::integer(static_cast<std::int64_t>(1 + below(1'000'000)));
      case 3:
        return value::real(static_cast<double>(any % 1000) / 10);
      case 4:
        return value::integer(any >> below(64));
      case 5:
        return value::integer(any < 0 ? INT64_MIN + (any & 1) : INT64_MAX - (any & 1));
      case 6:
        return value::real(std::array{-0.0, 0x1p53, 1e308, HUGE_VAL, std::nan("")}[below(5)]);
      case 7:
        return value::decimal(any % 1000, 2);
      case 8:
        return value::boolean(any < 0);
      case 9:
        return value::text(any < 0 ? "x" : "");
      default:
        return {};
    }
  }

  std::mt19937_64 random_;
};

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
  for (unsigned seed = 0; seed < 400; ++seed) {
    random_jobs random(seed);
    const auto first = random.rows(1 + random.below(seed % 8 == 0 ? 1200 : 40));
    // A second shape, though no row has it, keeps a table from becoming columns.
    if (seed % 5 == 0) first->add_shape(std::make_shared<const shape>());
    records_ptr expected = first;
    records_ptr actual = seed % 5 < 2 ? expected : in_columns(*first);
    for (int link = 0; link < 5 && expected; ++link) {
      const auto replaced = random.below(3) > 0 ? std::optional(random.below(4)) : std::nullopt;
      const int depth = static_cast<int>(random.below(4));
      const std::string formula =
          replaced && random.below(8) > 0 ? random.number(depth) : random.condition(depth);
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
  EXPECT_GT(by_vectors, 600);
  EXPECT_GT(with_rejections, 100);
}

TEST(columns, divide_exactly_beside_every_multiple) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const auto divisor = static_cast<std::int64_t>(random() >> (2 + round % 62)) + 1;
    const auto rows = table_of(R"({"a": 0})");
    const std::int64_t most = std::max<std::int64_t>((INT64_MAX - 1) / divisor >> random() % 16, 1);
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
  std::vector<std::string> refused;
  for (const value each : cases.as_array()) {
    const auto members = each.as_object();
    std::string record;
    append_json(record, members[1].content);
    const std::string_view text = members[0].content.as_text();
    if (error_of<expression_error>([&] { expression::parse(text); }).find("cannot compare") !=
        std::string::npos) {
      refused.emplace_back(text);
      continue;
    }
    detail::column_evaluator selector(expression::parse(text));
    std::vector<step_output::rejection> rejected;
    const auto matching = selector.matching(*in_columns(*table_of(record)), rejected);
    EXPECT_EQ(!matching.empty(), members[2].content.as_boolean()) << text;
    EXPECT_TRUE(rejected.empty()) << text;
  }
  // These compare literals of unlike types, so they never get as far as a record.
  EXPECT_EQ(refused, std::vector<std::string>{"'hello' IN ('hello', 'there', 1 , true, (1-17))"});
}

}  // namespace
}  // namespace meander::test
