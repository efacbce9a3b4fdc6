#pragma once

// Seeded rows, and expressions over them that use every operator.

#include <array>
#include <cmath>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <meander/table.hpp>

namespace meander::test {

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
        cells[row * 4 + field] = cell(strays > 0 && below(strays) == 0 ? below(16) : sort);
    }
    return made;
  }

  std::string number(int depth) {
    if (depth == 0 && below(3) > 0) return one_of({"a", "b", "c", "d"});
    if (depth == 0)
      return one_of({"0", "1", "3", "46", "2654435761", "9007199254740993", "2.5", "0.0", "lacking"});
    const auto operand = [&] { return "(" + number(static_cast<int>(below(depth))) + ")"; };
    std::string text = operand();
    switch (below(16)) {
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
        return "length(" + words(depth - 1) + ")";
      case 5:
        text = one_of({"abs(", "round(", "sqrt(", "floor(", "hash(", "sign("}) + text;
        return text + ")";
      case 6:
        text = one_of({"mod(", "nullif(", "round(", "least(", "greatest(a, 2, b, "}) + text + ", ";
        return text + operand() + ")";
      case 7:
        text = one_of({"cast(", "try_cast("}) + text;
        return text + one_of({" as int)", " as float)", " as decimal)", " as decimal(4, 1))"});
      case 8:
        return "array(" + text + ", a)" + one_of({"[0]", "[b]", "[1][0]", "[-1]"});
      default:
        text += one_of({"+", "-", "*", "/", "%"});
        return text + operand();
    }
  }

  std::string words(int depth) {
    if (depth == 0) return one_of({"'x'", "'1'", "d", "cast(a as text)", "(b || '')", "typeof(c)", "null"});
    const std::string text = words(static_cast<int>(below(depth)));
    switch (below(6)) {
      case 0:
        return "(" + text + " || " + words(depth - 1) + ")";
      case 1:
        return "concat(" + text + ", a, '-', b, " + words(depth - 1) + ")";
      case 2:
        return "substr(" + text + ", " + number(depth - 1) + ", 8 / b)";
      case 3:
        return "case when " + condition(depth - 1) + " then " + text + " when a = 1 then 'one' else c end";
      case 4:
        return "coalesce(" + text + ", " + words(depth - 1) + ")";
      default:
        return one_of({"upper(", "to_json(", "lpad(a, 20, ", "replace('1x', '1', "}) + text + ")";
    }
  }

  std::string condition(int depth) {
    if (below(5) == 0) {
      const std::string text = words(depth);
      return text + one_of({" like '%1%'", " not like d", " = 'x'", " < '3'", " in ('x', '1', 'int')",
                            " in (d, null, '1')", " between '1' and d"});
    }
    if (below(25) == 0) {
      const std::string subject = one_of({"c", "d", "coalesce(make_timestamp(a), b)"});
      return subject +
             one_of({" in ('x', 1, '1970-01-01', 0.5)", " > timestamp '1970-01-01 00:00'", " = 1 / 0"});
    }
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
      case 10:
        return value::timestamp("1970-01-01T00:00:00Z");
      case 11:
        return value::array({});
      default:
        return {};
    }
  }

  std::mt19937_64 random_;
};

}  // namespace meander::test
