// Text that users write: expressions, and times with their formats.

#include <meander/expression.hpp>
#include <meander/time.hpp>

#include "actors/engine/text/text_encoding.hpp"
#include "storage/base/result.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/tables.hpp"

namespace meander::fuzz {
namespace {

std::string results_of(const expression& parsed) {
  static const auto rows = test::table_of(R"(
      {"n": 7, "x": -2.5, "s": "Köln 12", "t": "2017-01-05T09:00:00Z", "a": [1, {"b": null}], "yes": true}
      {"n": -9223372036854775808, "x": 1.7e308, "s": "", "t": 253402300799999, "a": {"b": []}})");
  evaluator task(parsed);
  task.bind(*rows);
  std::string results;
  for (std::size_t row = 0; row < rows->size(); ++row) {
    try {
      arena memory;
      append_json(results, task.evaluate(*rows, row, memory));
    } catch (const record_error&) {
      results += "rejected";
    }
  }
  return results;
}

void run_expression(std::string_view text) {
  // Job files and requests are checked before their expressions are parsed.
  if (!is_utf8(text)) return;
  std::optional<expression> parsed;
  try {
    parsed = expression::parse(text);
  } catch (const expression_error&) {
    return;
  }
  invariant(is_utf8(results_of(*parsed)), "text results are UTF-8");
}

/// A time, and perhaps on a second line its format.
void run_time(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\n'));
  timestamp time = 0;
  try {
    time = parse_time(text, input.substr(std::min(text.size() + 1, input.size())));
  } catch (const record_error&) {
    return;
  }
  const std::string written = format_time(time);
  // An offset can carry a time just beyond the years that can be read.
  if (written.find('-') == 4) invariant(parse_time(written) == time, "a written time reads back");
}

}  // namespace

target expression_target() {
  return {
      "expressions",
      run_expression,
      {R"(n * 2 + x / 3 % 4 BETWEEN 1 AND 5e2 OR NOT yes AND a[1].b IS NOT NULL AND "s" NOT IN ('a', 'it''s'))",
       R"(CASE WHEN s LIKE 'K_l%!%' ESCAPE '!' THEN CAST(x AS int) ELSE -n END || CAST(n AS text))",
       R"(array(round(x, 2), round(n, -3), abs(n), mod(n, -1), power(n, 2), floor(x), least(n, x), hash(s)))",
       R"(concat(substring(s, -3, 2), left(s, n), right(s, 1), lpad(n, 5, 'é'), upper(s), trim(s, 'K')))",
       R"(array(split(s, ' '), split_part(s, 'l', -1), strpos(s, 'n'), replace(s, 'ö', 'oe'), length(a)))",
       R"(regexp_replace(regexp_extract(s, '(\d+)', 1), '(.)', '\1\1') = coalesce(nullif(s, ''), typeof(a)))",
       R"(format_time(parse_time(t) + n, '%F %T.%f %z %j %b', 'Europe/Rome') || to_json(parse_json('[1]')))"}};
}

target time_target() {
  return {"times",
          run_time,
          {"2017-01-05T09:05:00.250+01:00", "25/01/2017 9:05", "Thu, 05 Jan 2017 12:00:00 GMT",
           "Jan 5, 2017 1:00 PM", "05.01.17 005 01:02 pm +0100\n%d.%m.%y %j %I:%M %p %z",
           "1483606800.5\n%s.%f", "-1\n%Q"}};
}

}  // namespace meander::fuzz
