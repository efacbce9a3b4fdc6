#include <gtest/gtest.h>

#include <random>

#include <meander/expression.hpp>

#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

struct example {
  std::string text;
  std::string expected;
};

/// The result as JSON, or the message.
std::string outcome(const std::string& text) {
  static const auto rows = table_of(
      R"j({"i":7,"x":2.5,"s":"Größe","none":null,"Flow (m3/s)":3,"end":1,"a":{"b":[10,{"c":"deep"}],"in":4}})j");
  try {
    evaluator formula(expression::parse(text));
    formula.bind(*rows);
    arena memory;
    std::string json;
    append_json(json, formula.evaluate(*rows, 0, memory));
    return json;
  } catch (const record_error& error) {
    return std::string("record: ") + error.what();
  } catch (const expression_error& error) {
    return error.what();
  }
}

void expect_results(const std::vector<example>& examples) {
  for (const auto& [text, expected] : examples) EXPECT_EQ(outcome(text), expected) << text;
}

void expect_messages(const std::vector<example>& examples) {
  for (const auto& [text, start] : examples) {
    EXPECT_EQ(outcome(text).substr(0, start.size()), start) << text.substr(0, 80);
  }
}

std::string repeat(const std::string& piece, int times) {
  std::string text;
  for (int each = 0; each < times; ++each) text += piece;
  return text;
}

std::string random_formula(std::mt19937& random, int depth, bool is_condition) {
  const auto pick = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  const auto operand = [&](bool condition) {
    return "(" + random_formula(random, depth - 1, condition) + ")";
  };
  if (depth == 0)
    return is_condition ? pick({"c", "c", "true", "null"}) : pick({"a", "b", "3", "2.5", "lacking"});
  const unsigned form = random() % 4;
  const std::string first = operand(is_condition ? form < 2 : form == 0);
  if (is_condition) {
    if (form == 0) return random() % 2 == 0 ? "not " + first : first + " is null";
    const std::string relation = form == 1 ? pick({"and", "or"}) : pick({"=", "<>", "<", "<=", ">", ">="});
    return first + relation + operand(form == 1);
  }
  if (form != 0) return pick({"", "-"}) + first + pick({"+", "-", "*", "/", "%"}) + operand(false);
  std::string text = "case when " + first + " then " + operand(false);
  text += " when " + operand(true);
  return text + " then " + operand(false) + pick({" end", " else b end"});
}

void expect_blocks_to_agree(const std::string& text, const table& rows) {
  const auto described = [](const auto& evaluate) {
    std::string json;
    try {
      append_json(json, evaluate());
    } catch (const record_error& error) {
      json = error.what();
    }
    return json;
  };
  evaluator formula(expression::parse(text));
  formula.bind(rows);
  arena memory;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    ASSERT_EQ(described([&] { return formula.evaluate_in_turn(rows, row, memory); }),
              described([&] { return formula.evaluate(rows, row, memory); }))
        << text << ", row " << row;
  }
}

TEST(expression, gives_the_same_results_and_errors_in_blocks_as_row_by_row) {
  std::mt19937 random(1);
  std::string lines;
  for (int row = 0; row < 400; ++row) {
    // Only late rows fail or change shape, so that most blocks are computed.
    const std::string a = row == 350 ? R"("text")" : row % 7 == 0 ? "null" : std::to_string(row - 300);
    const std::string c = row % 5 == 0 ? "null" : row % 3 == 0 ? "true" : "false";
    lines += row / 20 == 14 ? R"({"extra":1,)" : "{";
    lines.append(R"("a":)").append(a).append(R"(,"c":)").append(c);
    lines += R"(,"b":)" + std::to_string(1 + random() % 9) + "}\n";
  }
  const auto rows = table_of(lines);
  for (int trial = 0; trial < 150; ++trial)
    expect_blocks_to_agree(random_formula(random, 1 + trial % 3, trial % 2 == 0), *rows);
}

TEST(expression, agrees_with_row_by_row_on_blocks_of_integers_alone) {
  std::string lines;
  for (const std::int64_t middle : {INT64_MIN + 9, -4294967291, std::int64_t{0}, INT64_MAX - 9}) {
    for (int offset = -9; offset <= 9; ++offset)
      lines += R"({"a":)" + std::to_string(middle + offset) + R"(,"b":)" + std::to_string(offset) + "}\n";
  }
  const auto rows = table_of(lines);
  for (const char* right :
       {"0", "1", "2", "7", "-1", "-7", "4294967291", "9223372036854775807", "b", "(b + 10)"}) {
    // The last is a condition that only evaluation shows to be one.
    for (const char* left : {"a", "b", "CASE WHEN b < 99 THEN a > 0 ELSE 0 END"}) {
      for (const char* symbol : {"+", "-", "*", "/", "%", "<", "="})
        expect_blocks_to_agree(std::string(left) + " " + symbol + " " + right, *rows);
    }
  }
  for (const char* text :
       {"a > 0 AND b > 0", "a > 0 OR b > 0 OR false", "a AND b", "(a > 0) = (b > 0)",
        "CASE WHEN b > 3 THEN a WHEN b < 0 THEN 5 ELSE b END", "CASE WHEN b THEN 1 END",
        "CASE WHEN b > 0 THEN a > 0 ELSE b END", "CASE WHEN b > 0 THEN a > 0 ELSE a < 0 END"})
    expect_blocks_to_agree(text, *rows);
}

TEST(expression, arithmetic) {
  expect_results({{"1 + 2 * 3 - 4", "3"},
                  {"10 - 3 - 2", "5"},
                  {"-i / 2", "-3"},
                  {"i / 2.0", "3.5"},
                  {"-i % 4", "-3"},
                  {"x % 2", "0.5"},
                  {"- -x + .5e1", "7.5"},
                  {"999999999 * 2654435761 % 100000", "64239"},
                  {"-9223372036854775808 % -1", "0"},
                  {"i + missing", "null"},
                  {"'n' || i + 1 || x", R"("n82.5")"},
                  {"'it''s' || none", "null"}});
}

TEST(expression, three_valued_logic) {
  expect_results({{"none AND false", "false"},
                  {"none AND true", "null"},
                  {"none or TRUE", "true"},
                  {"none OR false", "null"},
                  {"NOT none", "null"},
                  {"NOT i = 8 AND true OR false", "true"},
                  {"none = none", "null"},
                  {"missing IS NULL AND i IS NOT NULL", "true"},
                  {"none > 1 IS NOT TRUE", "true"},
                  {"false AND 1 / 0 = 1", "false"},
                  {"i BETWEEN 7 AND 7.5", "true"},
                  {"i NOT BETWEEN none AND 6", "true"},
                  {"i BETWEEN none AND 8", "null"},
                  {"i IN (9, 7.0, -1)", "true"},
                  {"s NOT IN ('b', 'a')", "true"},
                  {"i IN (none, i)", "true"},
                  {"i NOT IN (1, NULL)", "null"},
                  {"CASE WHEN none THEN 1 WHEN i > 1 THEN 2 ELSE 1 / 0 END", "2"},
                  {"CASE i WHEN 1 THEN 'a' WHEN 7 THEN 'b' END", R"("b")"},
                  {"CASE none WHEN none THEN 1 END", "null"}});
}

TEST(expression, the_order_of_alternatives_does_not_change_the_answer) {
  for (const char* text : {"i IN ('gone', 7)", "i IN (7, 'gone')", "s IN (7, 'Größe')", "s IN ('Größe', 7)",
                           "i IN (s, NULL, 7)", "i = 'gone' OR i = 7", "NOT (s > 1 AND i = 8)"}) {
    EXPECT_EQ(outcome(text), "true") << text;
  }
  expect_messages({{"i IN ('gone', 8)", "record: cannot compare"},
                   {"i IN (8, 'gone')", "record: cannot compare"},
                   {"i = 8 OR s > 1 OR none", "record: cannot compare"}});
}

TEST(expression, refuses_what_no_record_can_make_right) {
  expect_messages({{"TRUE AND 3 + 5", "column 12: expected a condition"},
                   {"NOT upper(s)", "column 5: expected a condition"},
                   {"CASE WHEN i + 1 THEN 1 END", "column 13: expected a condition"},
                   {"s LIKE 234", "column 8: expected text, found a number"},
                   {"s LIKE 'a!' ESCAPE '!'", "column 8: the LIKE pattern ends with its escape"},
                   {"abs('a' + 1)", "column 5: expected a number, found text"},
                   {"length(s) = '5'", "column 13: cannot compare a number with text"},
                   {"i + 1 IN (8, 'a')", "column 14: cannot compare"},
                   {"'b' IN ('a', 1)", "column 14: cannot compare"}});
  expect_results({{"'a' IN ('a', 1)", "true"}, {"'a' IN (1, true, 'a')", "true"}});
  expect_results({{"'a!' LIKE 'a!!' ESCAPE '!'", "true"},
                  {"CASE WHEN i > 1 THEN true ELSE 0 END AND coalesce(none, true)", "true"}});
}

TEST(expression, integers_and_reals_compare_exactly) {
  expect_results({{"1 = 1.0", "true"},
                  {"9007199254740993 > 9007199254740992.0", "true"},
                  {"9223372036854775807 < 9223372036854775808.0", "true"},
                  {"-2 > -2.5 AND -3 < -2.5 AND 2.5 >= 2", "true"},
                  {"'é' > 'z' AND 'a' <> 'A' AND false < true", "true"}});
}

TEST(expression, decimals_have_the_results_of_postgresql) {
  expect_results({
      {"DECIMAL '0.10' + 0.2", "0.30"},
      {"DECIMAL '19.99' * i - x", "137.43"},
      {"array(DECIMAL '1' / 3, DECIMAL '2' / 3, DECIMAL '10.00' / 4, DECIMAL '100000' / -7)",
       "[0.33333333333333333333,0.66666666666666666667,2.5000000000000000,-14285.714285714286]"},
      {"array(DECIMAL '-7.5' % 2, -DECIMAL '0.0', abs(DECIMAL '-1.50'), sign(DECIMAL '-1e-400'))",
       "[-1.5,0.0,1.50,-1]"},
      {"25000000000000000000 * 25000000000000000000 + 1", "625000000000000000000000000000000000001"},
      {"array(round(DECIMAL '-2.5'), round(DECIMAL '1.005', 2), round(DECIMAL '1.5', 3), round(DECIMAL "
       "'1250', -2))",
       "[-3,1.01,1.500,1300]"},
      {"array(floor(DECIMAL '-1.1'), ceil(DECIMAL '-1.9'), ceil(DECIMAL '1.1'), trunc(DECIMAL '-1.9'))",
       "[-2,-1,2,-1]"},
      {"array(CAST(x AS NUMERIC), CAST(x AS DECIMAL(3, 2)), CAST(x AS DECIMAL(1)), TRY_CAST(9.995 AS "
       "DECIMAL(3, 2)))",
       "[2.5,2.50,3,null]"},
      {"array(CAST(DECIMAL '1.50' AS TEXT), CAST(DECIMAL '1.50' AS FLOAT), typeof(DECIMAL '1'))",
       R"(["1.50",1.5,"decimal"])"},
      {"CAST('9223372036854775806.9' AS INT)", "9223372036854775806"},
      {"DECIMAL '2.50' = x AND DECIMAL '0.1' IN (7, 0.1) AND 0.10000000000000000001 > 0.1", "true"},
  });
  expect_messages({{"DECIMAL '1' / 0", "record: division by zero"},
                   {"1e100000 * 1e100000", "record: a decimal is out of range"},
                   {"1e-999999999 + 1", "record: a decimal is out of range"},
                   {"CAST(i * 100 AS DECIMAL(4, 2))", "record: cannot cast the number 700 to DECIMAL(4, 2)"},
                   {"CAST(9223372036854775808 AS INT)", "record: cannot cast"},
                   {"CAST(1e400 AS FLOAT)", "record: cannot cast"},
                   {"CAST(1e-400 AS FLOAT)", "record: cannot cast"}});
}

TEST(expression, agrees_with_row_by_row_on_blocks_of_decimals) {
  std::string lines;
  for (int row = 1; row < 20; ++row) lines += R"({"a":2500000000000000000)" + std::to_string(row) + "}\n";
  for (const char* text : {"-a + 0.5", "a * a", "a / 7 > a % 3"})
    expect_blocks_to_agree(text, *table_of(lines));
}

TEST(expression, timestamps) {
  expect_results({
      {"TIMESTAMP '2017-01-05 01:00:00.0001239+01:00'", R"("2017-01-05T00:00:00.000123Z")"},
      {"array(make_timestamp(-1), make_timestamp(250000), CAST(1.5 AS TIMESTAMP))",
       R"(["1969-12-31T23:59:59.999999Z","1970-01-01T00:00:00.250Z","1970-01-01T00:00:00.001500Z"])"},
      {"array(epoch_us(make_timestamp(-1001)), parse_time(make_timestamp(-1001), '%Y'))", "[-1001,-2]"},
      {"epoch_us(parse_timestamp('-1.000002', '%s'))", "-1000002"},
      {"parse_timestamp('05/01/2017 01:00:00.000004', '%d/%m/%Y %T', 'Europe/Rome')",
       R"("2017-01-05T00:00:00.000004Z")"},
      {"make_timestamp(0) < make_timestamp(1) AND make_timestamp(1000) < make_timestamp(1001)", "true"},
      {"make_timestamp(0) = '1970-01-01' AND '1970-01-01T01:00:00+02:00' < make_timestamp(0)", "true"},
      {"make_timestamp(0) IN ('1970-01-01T01:00:00+01:00', '1970-01-01T00:30:00Z', '1970-01-01T00:40:00Z')",
       "true"},
      {"array(typeof(make_timestamp(0)), typeof(CAST(make_timestamp(0) AS TEXT)), TRY_CAST(s AS TIMESTAMP))",
       R"(["timestamp","text",null])"},
  });
  expect_messages({{"make_timestamp(0) > s", "record: 'Größe' is not a time"},
                   {"make_timestamp(0) > i", "record: cannot compare the timestamp 1970"},
                   {"make_timestamp(9223372036854775807)", "record: 9223372036854775 milliseconds"}});
}

TEST(expression, like) {
  expect_results({{"s LIKE 'Gr__e'", "true"},
                  {"s LIKE '%ö%e'", "true"},
                  {"s LIKE 'gr%'", "false"},
                  {"'' LIKE '%%'", "true"},
                  {"'' LIKE '%_'", "false"},
                  {"'abab' LIKE '%ab'", "true"},
                  {"'abc' NOT LIKE 'ab'", "true"},
                  {"'5%_!' LIKE '5!%!_!!' ESCAPE '!'", "true"},
                  {"'55' LIKE '5!%' ESCAPE '!'", "false"},
                  {"none LIKE '%'", "null"},
                  {"'" + repeat("a", 500) + "' LIKE '" + repeat("%a", 100) + "b'", "false"}});
}

TEST(expression, names_and_paths) {
  expect_results({{"a.b[0] + a.in + \"Flow (m3/s)\" + end", "18"},
                  {"a.b[i - 6].c", R"("deep")"},
                  {"a['b'][-1].\"c\"", R"("deep")"},
                  {"a.b[2]", "null"},
                  {"i.b.c", "null"},
                  {"I", "null"}});
}

TEST(expression, casts_and_functions) {
  expect_results({
      {"array(CAST(' +012 ' AS INT), CAST(-2.9 AS BIGINT), CAST(i AS DOUBLE PRECISION))", "[12,-2,7.0]"},
      {"array(cast(x AS text), CAST('Yes' AS BOOL), TRY_CAST('1x' AS INT))", R"(["2.5",true,null])"},
      {"array(coalesce(none, i, 1 / 0), nullif(i, 7), nullif(i, none))", "[7,null,7]"},
      {"array(least(i, none, x), greatest(i, x), abs(-x), sign(-x), mod(i, 4))", "[2.5,7,2.5,-1,3]"},
      {"array(round(x), round(-x), round(1.005, 2), round(-0.004, 2), round(x, 5))",
       "[3.0,-3.0,1.01,0.0,2.5]"},
      {"array(round(1250, -2), round(-1249, -2), round(1250.0, -2), round(99.96, 1))",
       "[1300,-1200,1300.0,100.0]"},
      {"array(floor(-x), ceil(x), trunc(-x), floor(i), sqrt(9), power(2, 10))",
       "[-3.0,3.0,-2.0,7,3.0,1024.0]"},
      {"array(ln(exp(0)), log10(1000), log2(8), degrees(pi()), cos(0))", "[0.0,3.0,3.0,180.0,1.0]"},
      {"array(length(s), length(a.b), upper(s), lower('ÉA'))", R"([5,2,"GRÖßE","éa"])"},
      {"array(trim('  a b '), ltrim('00100', '0'), rtrim('aöö', 'ö'))", R"(["a b","100","a"])"},
      {"array(substr(s, 3, 2), substring(s, -2), left(s, 3), right(s, 9))", R"(["öß","ße","Grö","Größe"])"},
      {"array(lpad(i, 3, '0'), rpad('a', 4, 'xy'), lpad(s, 2))", R"(["007","axyx","Gr"])"},
      {"array(replace('a-b-', '-', '+'), concat('a', none, 1), strpos(s, 'e'))", R"(["a+b+","a1",5])"},
      {"array(split('a,,b', ','), split_part('a,b', ',', -1), split_part('a', ',', 2))",
       R"([["a","","b"],"b",""])"},
      {"starts_with(s, 'Gr') AND ends_with(s, 'e') AND contains(s, 'ö') AND contains(array(1, 2), 2)",
       "true"},
      {R"(array(regexp_extract('id=42;', '=(\d+)'), regexp_extract('ab', '(a)(b)', 2)))", R"(["42","b"])"},
      {"array(regexp_extract('ab', 'b'), regexp_extract('ab', 'x'), regexp_like(s, '^G'))",
       R"(["b",null,true])"},
      {R"(regexp_replace('a1b22', '(\d+)', '<\1>'))", R"("a<1>b<22>")"},
      {R"(array(parse_json('{"k":[1]}').k[0], to_json(a.b[1]), typeof(x)))",
       R"([1,"{\"c\":\"deep\"}","float"])"},
      {"hash(s) >= 0 AND hash(s) = hash('Größe') AND hash(1) <> hash(2)", "true"},
      {"parse_time('2017-01-05')", "1483574400000"},
      {"format_time(parse_time('05/01/2017 01:00', '%d/%m/%Y %H:%M', 'Europe/Rome'))",
       R"("2017-01-05T00:00:00Z")"},
      {"format_time('2017-07-05T23:30:00.250Z', '%a %F %T.%f %z', 'Europe/Rome')",
       R"("Thu 2017-07-06 01:30:00.250 +0200")"},
      {"format_time('2040-07-01T00:00:00Z', '%H %z %Z', 'Europe/Rome')", R"("02 +0200 CEST")"},
      {"format_time(-1, '%Y %s %Q %f')", R"("1969 -1 -1 999")"},
      {"upper(none)", "null"},
  });
}

TEST(expression, a_bad_record_names_the_values) {
  expect_messages({{"s > 5", "record: cannot compare the text 'Größe' with the number 5, in `s > 5`"},
                   {"i IN ('7')", "record: cannot compare"},
                   {"9223372036854775807 + 1", "record: integer overflow: 9223372036854775807 + 1"},
                   {"-9223372036854775808 / -1", "record: integer overflow"},
                   {"abs(-9223372036854775808)", "record: integer overflow"},
                   {"i % 0", "record: division by zero: 7 % 0"},
                   {"x / 0", "record: division by zero"},
                   {"1e308 * 10", "record: the result is out of range"},
                   {"s * 2", "record: '*' needs numbers, not the text 'Größe' and the number 2"},
                   {"i AND true", "record: expected a condition, not the number 7"},
                   {"i > 1 || true", "record: cannot compare"},
                   {"CAST(s AS INT)", "record: cannot cast the text 'Größe' to an integer"},
                   {"CAST(1e19 AS INT)", "record: cannot cast"},
                   {"sqrt(-1)", "record: sqrt has no finite result for the number -1"},
                   {"upper(i)", "record: upper needs text, not the number 7"},
                   {"lpad(s, 1000000000)", "record: the result is longer than 64 MiB"}});
}

TEST(expression, a_mistake_names_its_column) {
  expect_messages({{"", "column 1: expected a value, found the end"},
                   {"'é' = = 1", "column 7: expected a value, found '='"},
                   {"(i + 1", "column 7: expected ')', found the end"},
                   {"i x", "column 3: expected an operator or the end, found 'x'"},
                   {"1 < i < 9", "column 7: expected an operator or the end"},
                   {"s = 'abc", "column 5: the quote ' is never closed"},
                   {"s = ‘a’", "column 5: a curly quote"},
                   {"i && x", "column 3: unexpected '&'; write AND"},
                   {"1e99999999999", "column 1: the number 1e99999999999 is out of range"},
                   {"CAST(i AS DECIMAL(0))", "column 19: expected a count of digits"},
                   {"1 + rond(x)", "column 5: unknown function 'rond'; did you mean 'round'?"},
                   {"round()", "column 1: round takes 1 to 2 arguments, not 0"},
                   {"CAST(i AS blob)", "column 11: expected INT, FLOAT, DECIMAL, TEXT, BOOL or TIMESTAMP"},
                   {"regexp_like(s, '(')", "column 16: a malformed pattern"},
                   {"regexp_extract(s, 'a', 1)", "column 24: expected a group from 0 to 0"},
                   {"format_time(0, '%F%')", "column 1: the time format '%F%' has an unknown"},
                   {"parse_time(s, '', 'Mars/Base')", "column 1: unknown time zone"}});
}

TEST(expression, size_and_nesting_are_limited) {
  EXPECT_EQ(outcome(repeat("(", 100) + "1" + repeat(")", 100)), "1");
  EXPECT_EQ(outcome(repeat("i = 0 OR ", 5000) + "true"), "true");
  for (const std::string piece : {"(", "-", "NOT ", "1 + ", "abs(", "a["}) {
    EXPECT_NE(outcome(repeat(piece, 5000) + "1").find("nested more than 128 deep"), std::string::npos)
        << piece;
  }
  EXPECT_EQ(outcome(repeat(" ", 70'000)), "column 1: the expression is longer than 65536 bytes");
}

TEST(expression, finds_fields_in_every_shape) {
  evaluator condition(expression::parse("a < b"));
  arena memory;
  std::string results;
  for (const auto* lines : {"{\"a\":1,\"b\":2}\n{\"b\":1,\"a\":2}\n{\"a\":1}", "{\"c\":9,\"b\":2,\"a\":1}"}) {
    const auto rows = table_of(lines);
    condition.bind(*rows);
    for (std::size_t row = 0; row < rows->size(); ++row)
      results += condition.matches(*rows, row, memory) ? 'y' : 'n';
  }
  EXPECT_EQ(results, "ynny");
}

}  // namespace
}  // namespace meander::test
