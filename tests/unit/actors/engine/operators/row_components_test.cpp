#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

const stream_facts gauges{.fields = shape{"site", "flow"}};

source_output read(source_operation& source, std::size_t limit) {
  source_output out;
  source.read(limit, out);
  return out;
}

TEST(generate, counts_and_resumes) {
  const blueprint plan = builtin("generate", R"({"count": 3})");
  const task_context context;
  const auto source = plan.make_source(context);
  const auto first = read(*source, 2);
  EXPECT_EQ(json_lines(first.rows), "{\"n\":0}\n{\"n\":1}\n");
  EXPECT_FALSE(first.finished);

  const auto successor = plan.make_source(context);
  successor->restore(source->position());
  const auto second = read(*successor, 2);
  EXPECT_EQ(json_lines(second.rows), "{\"n\":2}\n");
  EXPECT_EQ(plan.describe_place(second.places.at(0)), "n = 2");
  EXPECT_TRUE(second.finished);
  EXPECT_TRUE(read(*builtin("generate", R"({"count": 0})").make_source(context), 2).finished);
}

TEST(generate, computes_fields_and_time_and_rejects_bad_records) {
  const task_context context;
  const auto out =
      read(*builtin("generate", R"j({"fields": {"t": "1000 / (n - 1)", "s": "'x'"}, "time": "t"})j")
                .make_source(context),
           3);
  EXPECT_EQ(json_lines(out.rows), "{\"t\":-1000,\"s\":\"x\"}\n{\"t\":1000,\"s\":\"x\"}\n");
  EXPECT_EQ(out.times, (std::vector<timestamp>{-1000, 1000}));
  EXPECT_EQ(out.places, (std::vector<std::uint64_t>{1, 3}));
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].place, 2U);
  EXPECT_EQ(out.rejected[0].original, R"({"n":1})");
  EXPECT_FALSE(out.finished);
}

TEST(generate, gives_fields_their_declared_types) {
  const task_context context;
  const auto out = read(*builtin("generate", R"({"fields": {"n": "n", "half": "n / 2.0"},
                                                 "types": {"n": "text", "half": "int"}})")
                             .make_source(context),
                        3);
  EXPECT_EQ(json_lines(out.rows), "{\"n\":\"0\",\"half\":0}\n{\"n\":\"2\",\"half\":1}\n");
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_TRUE(mentions(out.rejected[0].reason, "'0.5' in column 'half' is not an integer"));
  expect_refused("generate", {},
                 {{R"({"fields": {"flow": "n"}, "types": {"flwo": "int"}})", "did you mean 'flow'"},
                  {R"({"types": {"n": "flaot"}})", "float"}});
}

TEST(generate, rejects_only_the_bad_record_of_a_long_batch) {
  const task_context context;
  for (const char* time : {"n + 0 / (n - 300)", "CASE WHEN n <> 300 THEN n END"}) {
    const std::string options =
        R"({"time": "t", "fields": {"twice": "2 * n", "t": ")" + std::string(time) + "\"}}";
    const auto out = read(*builtin("generate", options).make_source(context), 700);
    ASSERT_EQ(out.rejected.size(), 1U);
    EXPECT_EQ(out.rejected[0].place, 301U);
    ASSERT_EQ(out.rows->size(), 699U);
    for (std::int64_t row = 0; row < 699; ++row) {
      const std::int64_t n = row < 300 ? row : row + 1;
      ASSERT_EQ(out.rows->to_table()->cells(row)[0].as_integer(), 2 * n);
      ASSERT_EQ(out.times.at(row), n);
      ASSERT_EQ(out.places.at(row), n + 1U);
    }
  }
}

TEST(generate, keeps_batches_of_large_records_small) {
  const task_context context;
  const auto out =
      read(*builtin("generate", R"j({"fields": {"s": "lpad(n, 100000)"}})j").make_source(context), 1000);
  EXPECT_EQ(out.rows->size(), 11U);
}

// A log holds only where each batch ended, so these must never change.
TEST(generate, ends_batches_of_text_where_logged_steps_did) {
  const task_context context;
  for (const auto& [formula, end] : std::vector<std::pair<std::string, std::string>>{
           {"n || 'x'", "8192"},
           {"lpad(n, 150)", "6379"},
           {"lpad('x', 1000)", "1039"},
           {"concat(n, 'a', lpad(n, n % 500), 'b', n || 'c')", "1721"}}) {
    const auto source = builtin("generate", R"({"fields": {"s": ")" + formula + "\"}}").make_source(context);
    read(*source, 8192);
    EXPECT_EQ(source->position(), end) << formula;
  }
}

TEST(filter, keeps_true_rows_and_rejects_bad_ones) {
  operation_driver task(builtin("filter", R"({"where": "flow > 10"})"));
  const auto out = task.process(R"({"flow": 11}
                                   {"flow": 10}
                                   {"flow": "high"}
                                   {"site": "a"}
                                   {"site": "b", "flow": 10.5})");
  EXPECT_EQ(json_lines(out.rows), "{\"flow\":11}\n{\"site\":\"b\",\"flow\":10.5}\n");
  EXPECT_EQ(out.causes, (std::vector<cause>{0, 4}));
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].of, 2U);
  EXPECT_EQ(task.finish().rows, nullptr);
}

TEST(map, adds_replaces_keeps_and_drops) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"({"fields": {"new": "'x'", "a": "b", "b": "a"}})", R"({"a":2,"b":1,"c":{"d":3},"new":"x"})"},
      {R"({"fields": {"sum": "a + b"}, "drop": ["a", "c"]})", R"({"b":2,"sum":3})"},
      {R"({"fields": {"x": "a", "y": "b"}, "keep": ["y", "c.d", "absent"]})",
       R"({"y":2,"c.d":3,"absent":null,"x":1})"}};
  for (const auto& [given, expected] : cases) {
    const auto out = operation_driver(builtin("map", given)).process(R"({"a":1,"b":2,"c":{"d":3}})");
    EXPECT_EQ(json_lines(out.rows), compact(expected));
  }
  EXPECT_EQ(builtin("map", R"({"fields": {"x": "1"}, "drop": "site"})", gauges).fields, (shape{"flow", "x"}));
  EXPECT_EQ(builtin("map", R"({"keep": "site"})").fields, shape{"site"});
  EXPECT_EQ(builtin("map", R"({"drop": "site"})").structure, structure::stateless);
}

TEST(map, rejects_only_the_bad_row_of_a_long_batch) {
  std::string input;
  std::string expected;
  std::vector<cause> causes;
  for (cause n = 0; n < 700; ++n) {
    input += R"({"site":"a","n":)" + std::to_string(n) + "}\n";
    if (n == 300) continue;
    expected += R"({"site":"a","n":)" + std::to_string(n) + R"(,"one":1})" + "\n";
    causes.push_back(n);
  }
  operation_driver task(builtin("map", R"j({"fields": {"one": "(n - 300) / (n - 300)"}})j"));
  const auto out = task.process(input);
  EXPECT_EQ(json_lines(out.rows), expected);
  EXPECT_EQ(out.causes, causes);
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].of, 300U);
}

TEST(map, assigns_time_from_a_computed_or_a_dropped_field) {
  for (const auto* given :
       {R"({"fields": {"at": "t * 1"}, "time": "at"})", R"({"drop": "t", "time": "t"})"}) {
    operation_driver task(builtin("map", given));
    const auto out = task.process("{\"t\":5}\n{\"u\":1}\n{\"u\":1,\"t\":7}");
    EXPECT_EQ(task.plan().structure, structure::sequential);
    EXPECT_EQ(out.times, (std::vector<timestamp>{5, 7}));
    EXPECT_EQ(out.causes, (std::vector<cause>{0, 2}));
    EXPECT_EQ(out.rows->size(), 2U);
    EXPECT_EQ(out.rejected.size(), 1U);
  }
}

TEST(map, rejects_a_first_time_in_seconds_but_lets_times_count_up_to_it) {
  operation_driver task(builtin("map", R"({"time": "t"})"));
  const auto out =
      task.process("{\"t\":1700000000}\n{\"t\":1700000000.5}\n{\"t\":0}\n{\"t\":1}\n{\"t\":1700000000}");
  EXPECT_EQ(out.times, (std::vector<timestamp>{0, 1, 1'700'000'000}));
  ASSERT_EQ(out.rejected.size(), 2U);
  EXPECT_NE(out.rejected[0].reason.find("time_format: \"%s\""), std::string::npos);
}

TEST(discard, is_a_sink) {
  operation_driver task(builtin("discard", "{}"));
  EXPECT_EQ(task.plan().output, nullptr);
  EXPECT_EQ(task.process(R"({"a":1})").rows, nullptr);
}

TEST(row_components, refuse_mistakes) {
  expect_refused("filter", gauges,
                 {{"{}", "option 'where' is missing"},
                  {R"({"where": "flow >"})", "option 'where': column 7: expected a value"},
                  {R"({"where": "flow + 1"})", "column 6: expected a condition"},
                  {R"({"where": "3"})", "column 1: expected a condition"},
                  {R"j({"where": "lower(site)"})j", "column 1: expected a condition"},
                  {R"({"where": "CASE WHEN flow > 1 THEN 1 END"})", "column 1: expected a condition"},
                  {R"({"where": "flwo > 1"})", "unknown field 'flwo'; did you mean 'flow'?"},
                  {R"({"where": "site = \"abc\""})", "text goes in single quotes"}});
  expect_refused("map", gauges,
                 {{"{}", "a map needs"},
                  {R"({"keep": "sit"})", "did you mean 'site'?"},
                  {R"({"drop": ["flows"]})", "did you mean 'flow'?"},
                  {R"({"keep": "site", "drop": "flow"})", "not both"},
                  {R"({"fields": {"a": "1", "b": "a"}})", "unknown field 'a'"},
                  {R"({"time": "date"})", "'date'"}});
  expect_refused("generate", {},
                 {{R"({"count": -1})", "count"}, {R"({"fields": {"a": "m"}})", "unknown field 'm'"}});
}

}  // namespace
}  // namespace meander::test
