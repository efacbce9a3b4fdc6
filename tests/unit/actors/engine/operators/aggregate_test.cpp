#include <cstdlib>
#include <fstream>
#include <random>
#include <tuple>

#include <meander/time.hpp>

#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

/// Each row's values, with a time as its milliseconds: "a 0 10 3|b 0 10 1|".
std::string brief(const records_ptr& any) {
  std::string text;
  const auto rows = any ? any->to_table() : table_of("");
  for (std::size_t row = 0; row < rows->size(); ++row) {
    for (std::size_t index = 0; index < rows->fields(row).size(); ++index) {
      const value cell = rows->cells(row)[index];
      const bool bound = rows->fields(row)[index].starts_with("window_");
      append_json(text, bound ? value::integer(parse_time(cell.as_text())) : cell);
      text += ' ';
    }
    text.back() = '|';
  }
  std::erase(text, '"');
  return text;
}

test_step events(std::vector<timestamp> times, timestamp watermark,
                 std::vector<timestamp> row_watermarks = {}) {
  std::string lines;
  for (const timestamp time : times) lines += "{\"t\":" + std::to_string(time) + "}\n";
  return {table_of(lines), std::move(times), watermark, std::move(row_watermarks)};
}

blueprint counting(const std::string& window) {
  return builtin("aggregate", R"j({"compute": {"n": "count(*)"}, "window": )j" + window + "}");
}

TEST(aggregate, a_windows_bounds_compare_with_text_as_times) {
  operation_driver windows(counting(R"({"size": "1h"})"));
  operation_driver early(builtin("filter", R"({"where": "window_start < '1970-01-01 06:00'"})"));
  const auto closed = windows.process(events({5 * 3'600'000, 6 * 3'600'000}, end_of_time));
  EXPECT_EQ(brief(early.process({closed.rows}).rows), "18000000 21600000 1|");
}

TEST(aggregate, running_rows_follow_sql_null_rules) {
  operation_driver task(builtin("aggregate", R"j({"key": "k", "compute": {"rows": "COUNT(*)", "n": "count(v)",
      "sum": "sum(v)", "avg": "avg(v)", "low": "min(v * 2)", "last": "max(s)", "mix": "sum(v) / count(*) + k"}})j"));
  const auto out = task.process(R"({"k": 1}
                                   {"k": 1, "v": 4, "s": "b"}
                                   {"v": 9}
                                   {"k": 1.0, "v": 0.5, "s": "a"})");
  EXPECT_EQ(brief(out.rows),
            "1 1 0 null null null null null|1 2 1 4 4.0 8 b 3|null 1 1 9 9.0 18 null null|"
            "1.0 3 2 4.5 2.25 1.0 b 2.5|");
  EXPECT_EQ(task.plan().fields, (shape{"k", "rows", "n", "sum", "avg", "low", "last", "mix"}));
}

TEST(aggregate, a_rejected_row_leaves_no_trace) {
  operation_driver running(
      builtin("aggregate", R"j({"key": "k", "compute": {"n": "count(*)", "q": "12 / sum(v)"}})j"));
  const auto out = running.process(R"({"v": 2}
                                      {"v": "x"}
                                      {"v": -2}
                                      {"v": 1e999999}
                                      {"v": 1, "k": [1]}
                                      {"v": 1})");
  EXPECT_EQ(brief(out.rows), "null 1 6|null 2 4|");
  EXPECT_EQ(out.causes, (std::vector<cause>{0, 5}));
  EXPECT_EQ(out.rejected.size(), 4U);

  for (const char* window : {R"({"size": "2ms"})", R"({"size": "2ms", "every": "1ms"})"}) {
    operation_driver task(
        builtin("aggregate",
                R"j({"compute": {"n": "count(*)", "s": "sum(v)"}, "window": )j" + std::string(window) + "}"));
    const auto taken =
        task.process({table_of("{\"v\":3}\n{\"v\":\"x\"}\n{\"v\":\"x\"}"), {1, 1, 7}, end_of_time});
    EXPECT_EQ(brief(taken.rows), mentions(window, "every") ? "0 2 1 3|1 3 1 3|" : "0 2 1 3|");
    EXPECT_EQ(taken.rejected.size(), 2U);
  }
}

TEST(aggregate, rejects_the_row_that_its_sliding_windows_cannot_order) {
  operation_driver task(
      builtin("aggregate", R"j({"compute": {"m": "max(v)"}, "window": {"size": "2ms", "every": "1ms"}})j"));
  const auto out = task.process({table_of("{\"v\":1}\n{\"v\":\"n/a\"}\n{\"v\":2}"), {0, 1, 1}, end_of_time});
  EXPECT_EQ(brief(out.rows), "-1 1 1|0 2 2|1 3 2|");
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].of, 1U);
}

TEST(aggregate, rejects_a_first_number_that_is_too_long_to_add) {
  operation_driver task(builtin("aggregate", R"j({"compute": {"s": "sum(v)"}})j"));
  EXPECT_EQ(brief(task.process("{\"v\":1e-20000}\n{\"v\":1}\n{\"v\":2}").rows), "1|3|");
  EXPECT_THROW(table_of(R"({"v":100e2147483647})"), record_error);
}

TEST(aggregate, keys_come_out_in_order_and_as_written) {
  operation_driver task(builtin(
      "aggregate",
      R"j({"key": ["a.b", "odd name"], "mixed_keys": true, "window": "all", "compute": {"n": "count(*)"}})j"));
  std::string lines = R"({"a.b": 10, "odd name": "x"})"
                      "\n";
  for (const auto* key :
       {R"("b")", R"("a\u0000")", R"("a")", "9007199254740993", "9007199254740992", "9223372036854775807",
        "-9223372036854775807", "10", "2.0", "2", "-0.5", "0", "-0.0", "true", "null"}) {
    lines += std::string(R"({"a": {"b": )") + key + "}}\n";
  }
  EXPECT_EQ(task.process(lines).rows, nullptr);
  EXPECT_EQ(
      brief(task.finish().rows),
      "null null 1|true null 1|-9223372036854775807 null 1|-0.5 null 1|0 null 2|2.0 null 2|10 null 1|10 x 1|"
      "9007199254740992 null 1|9007199254740993 null 1|9223372036854775807 null 1|a null 1|a\\u0000 null 1|b "
      "null 1|");
}

TEST(aggregate, fails_for_a_key_that_is_both_a_number_and_its_text) {
  const std::string records = "{\"k\": 1}\n{\"k\": \"x\"}\n{\"k\": 1.0}\n{\"k\": \"1\"}";
  const std::string counts = R"j({"key": "k", "compute": {"n": "count(*)"})j";
  for (const char* window : {"}", R"(, "window": "all"})"}) {
    operation_driver task(builtin("aggregate", counts + window));
    EXPECT_TRUE(
        mentions(error_of<fatal_error>([&] { task.process(records); }), "the number 1, and the text '1'"));
  }
  operation_driver apart(builtin("aggregate", counts + R"(, "mixed_keys": true})"));
  EXPECT_EQ(brief(apart.process(records).rows), "1 1|x 1|1.0 2|1 1|");
}

TEST(aggregate, all_of_nothing_is_one_row) {
  EXPECT_EQ(brief(operation_driver(counting(R"("all")")).finish().rows), "0|");
}

TEST(aggregate, a_window_fires_when_the_watermark_reaches_its_end) {
  operation_driver task(counting(R"({"size": "10ms", "offset": "-7ms"})"));
  EXPECT_EQ(brief(task.process(events({-8, 3, 12}, 12)).rows), "-17 -7 1|");
  const auto out = task.process(events({5, 13, 6, 2}, 13, {12, 12, 13, 13}));
  EXPECT_EQ(brief(out.rows), "3 13 3|");
  EXPECT_EQ(out.late, (std::vector<std::uint32_t>{2, 3}));
  EXPECT_EQ(out.causes, std::vector<cause>{4});
  EXPECT_EQ(out.timers.at(0).time, 12);
  EXPECT_EQ(brief(task.finish().rows), "13 23 1|");
}

TEST(aggregate, a_row_goes_to_those_hopping_windows_that_are_open) {
  operation_driver task(counting(R"({"size": "10ms", "every": "4ms"})"));
  const auto out = task.process(events({9, 5, 1}, end_of_time, {0, 10, 10}));
  EXPECT_EQ(brief(out.rows), "0 10 1|4 14 2|8 18 1|");
  EXPECT_EQ(out.late, (std::vector<std::uint32_t>{1, 2}));
}

TEST(aggregate, sessions_merge_but_ended_ones_stay_as_they_are) {
  const auto sessions = [](std::vector<timestamp> times, std::vector<timestamp> watermarks) {
    return brief(operation_driver(counting(R"({"gap": "10ms"})"))
                     .process(events(std::move(times), end_of_time, std::move(watermarks)))
                     .rows);
  };
  EXPECT_EQ(sessions({0, 15, 40, 8}, {}), "0 25 3|40 50 1|");
  EXPECT_EQ(sessions({0, 10, 31, 21}, {0, 10, 10, 10}), "0 20 2|21 41 2|")
      << "a gap of just `gap` does not part";
  EXPECT_EQ(sessions({0, 15, 8}, {0, 0, 15}), "0 10 1|8 25 2|");
  EXPECT_EQ(sessions({20, 11, 0}, {0, 25, 25}), "11 30 2|");
}

TEST(aggregate, a_window_whose_result_fails_is_rejected_by_its_timer) {
  operation_driver task(builtin(
      "aggregate", R"j({"key": {"odd": "t % 2"}, "compute": {"q": "6 / sum(t)"}, "window": "all"})j"));
  const auto out = task.process(events({0, 3}, end_of_time));
  EXPECT_EQ(brief(out.rows), "1 2|");
  EXPECT_EQ(out.causes, std::vector<cause>{3});
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].of, 2U);
}

TEST(aggregate, saves_only_what_changed_and_forgets_closed_windows) {
  operation_driver task(
      builtin("aggregate", R"j({"key": "t", "compute": {"n": "count(*)"}, "window": {"size": "1h"}})j"));
  std::vector<timestamp> times(5000);
  for (std::size_t each = 0; each < times.size(); ++each) times[each] = static_cast<timestamp>(each);
  task.process(events(times, 0));
  task.save();
  const std::size_t whole = bytes_in(task.saved());
  task.process(events({7}, 0));
  task.save();
  EXPECT_LT(bytes_in(task.saved()) - whole, 200U);

  task.saved().longest_chain = 1;
  EXPECT_EQ(task.process(events({}, 3'600'000)).rows->size(), times.size());
  task.save();
  EXPECT_LT(bytes_in(task.saved()), whole / 20);
}

TEST(aggregate, refuses_mistakes) {
  expect_refused("aggregate", {.fields = shape{"site", "flow"}},
                 {{"{}", "give at least one field"},
                  {R"j({"key": "sit", "compute": {"n": "count(*)"}})j", "did you mean 'site'?"},
                  {R"j({"compute": {"n": "sum(flo)"}})j", "did you mean 'flow'?"},
                  {R"j({"compute": {"n": "sun(flow)"}})j", "unknown function 'sun'"},
                  {R"j({"compute": {"n": "sum(*)"}})j", "sum takes one expression"},
                  {R"j({"compute": {"n": "sum(max(flow))"}})j", "cannot be inside another"},
                  {R"j({"compute": {"n": "flow"}})j", "must be inside an aggregate function"},
                  {R"j({"key": "site", "compute": {"site": "count(*)"}})j", "two fields named 'site'"},
                  {R"({"window": {"size": "1h"}})", "set `time`"},
                  {R"({"window": "1h"})", "{size: 1h}"},
                  {R"({"window": {"size": "0s"}})", "at least 1ms"},
                  {R"({"window": {"size": "1m", "every": "1h"}})", "is longer than `size`"},
                  {R"({"window": {"gap": "1m", "size": "1h"}})", "does not go with `gap`"}});
}

TEST(aggregate, state_layout_follows_meaning) {
  const auto layout = [](std::string_view given) { return builtin("aggregate", given).state_layout; };
  const std::string original =
      layout(R"j({"key": "k", "compute": {"a": "sum(v+1)"}, "window": {"size": "1h"}})j");
  EXPECT_EQ(original,
            layout(R"j({"key": ["k"], "compute": {"b": "SUM(v + 1)"}, "window": {"size": "60m"}})j"));
  EXPECT_NE(original, layout(R"j({"key": "j", "compute": {"a": "sum(v+1)"}, "window": {"size": "1h"}})j"));
  EXPECT_NE(original, layout(R"j({"key": "k", "compute": {"a": "max(v+1)"}, "window": {"size": "1h"}})j"));
  EXPECT_NE(original, layout(R"j({"key": "k", "compute": {"a": "sum(v+1)"}, "window": {"gap": "1h"}})j"));
}

/// Rows with their times, and the watermark before each and after the last.
struct stream {
  records_ptr rows;
  std::vector<timestamp> times;
  std::vector<timestamp> watermarks{no_time};

  void add_time(timestamp time, timestamp max_delay) {
    times.push_back(time);
    watermarks.push_back(std::max(watermarks.back(), time - max_delay));
  }
};

/// Runs the stream through `task_count` tasks, and merges their output as the runtime does. If `crashes`,
/// each task is rebuilt from its saved state after every step. Late rows are listed at the end.
std::string run(const blueprint& plan, const stream& input, std::size_t step_rows, int task_count,
                bool crashes) {
  const std::size_t size = input.times.size();
  std::vector<key_group> groups(size);
  plan.partition(*input.rows, groups);
  std::map<std::tuple<timestamp, std::string>, std::string> ordered;
  std::map<std::uint32_t, std::string> late;
  for (int index = 0; index < task_count; ++index) {
    const group_range owned{static_cast<key_group>(index * key_group_count / task_count),
                            static_cast<key_group>((index + 1) * key_group_count / task_count)};
    operation_driver task(plan, {.groups = owned});
    for (std::size_t first = 0; first < size; first += step_rows) {
      const std::size_t end = std::min(first + step_rows, size);
      test_step step{.watermark = end == size ? end_of_time : input.watermarks[end]};
      std::vector<std::uint32_t> share;
      for (auto row = static_cast<std::uint32_t>(first); row < end; ++row) {
        if (!owned.contains(groups[row])) continue;
        share.push_back(row);
        step.times.push_back(input.times[row]);
        step.row_watermarks.push_back(input.watermarks[row]);
      }
      step.rows = input.rows->select(share);
      const step_output out = task.process(std::move(step));
      EXPECT_TRUE(out.rejected.empty());
      for (const std::uint32_t row : out.late) late[share[row]] = "late " + std::to_string(share[row]) + "\n";
      for (std::uint32_t row = 0; row < out.causes.size(); ++row) {
        const cause why = out.causes[row];
        const auto place =
            why < share.size() ? step_output::timer{.time = share[why]} : out.timers[why - share.size()];
        ordered[{place.time, place.key}] += json_lines(out.rows->select({&row, 1}));
      }
      if (!crashes) continue;
      task.save();
      task.restart();
    }
  }
  std::string text;
  for (const auto& [place, line] : ordered) text += line;
  for (const auto& [row, line] : late) text += line;
  return text;
}

TEST(aggregate, output_does_not_depend_on_steps_tasks_or_restores) {
  std::mt19937 random(7);
  stream input;
  std::string lines;
  for (timestamp row = 0; row < 300; ++row) {
    const std::string key = std::to_string(random() % 9);
    lines +=
        "{\"k\":" + key + (row % 3 == 0 ? ".0" : "") + ",\"v\":0." + std::to_string(random() % 1000) + "}\n";
    input.add_time(row - static_cast<timestamp>(random() % 40), 5);
  }
  input.rows = table_of(lines);

  for (const std::string window : {R"("none")", R"("all")", R"({"size": "20ms"})",
                                   R"({"size": "20ms", "every": "6ms"})", R"({"gap": "12ms"})"}) {
    const blueprint plan = builtin("aggregate", R"j({"key": "k", "compute": {"n": "count(*)", "avg": "avg(v)",
        "text": "max('v' || v)", "any": "max(v > 0.9)", "none": "min(w)"}, "window": )j" +
                                                    window + "}");
    const std::string expected = run(plan, input, 300, 1, false);
    EXPECT_EQ(expected.find("late") != std::string::npos, window.starts_with('{')) << window;
    EXPECT_EQ(run(plan, input, 1, 1, true), expected) << window;
    EXPECT_EQ(run(plan, input, 17, 7, true), expected) << window;
  }
}

std::vector<std::vector<std::string>> read_csv(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    auto& cells = rows.emplace_back(1);
    for (const char c : line) {
      if (c == ',') cells.emplace_back();
      if (c != ',' && c != '\r') cells.back() += c;
    }
  }
  return rows;
}

TEST(aggregate, gives_the_weekly_peaks_of_the_rivers) {
  const char* folder = std::getenv("MEANDER_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
  stream input;
  std::string lines;
  for (const auto& cells : read_csv(std::string(folder) + "/river/virginia_daily_2017.csv")) {
    if (cells[2].empty() || std::stod(cells[2]) <= 1000) continue;
    lines += "{\"site\":\"" + cells[1] + "\",\"cfs\":" + std::to_string(std::stod(cells[2])) + "}\n";
    input.add_time(parse_time(cells[0]), 0);
  }
  input.rows = table_of(lines);
  std::string expected;
  for (const auto& cells : read_csv(std::string(folder) + "/river/virginia_weekly_expected.csv")) {
    expected += "{\"site\":\"" + cells[0] + "\",\"window_start\":\"" + cells[1] + "\",\"window_end\":\"" +
                cells[2] + "\",\"days\":" + cells[3] + ",\"peak\":" + cells[4] + "}\n";
  }
  ASSERT_EQ(std::count(expected.begin(), expected.end(), '\n'), 1594);
  const blueprint plan = builtin("aggregate", R"j({"key": "site", "window": {"size": "7d"},
                                                   "compute": {"days": "count(*)", "peak": "max(cfs)"}})j");
  EXPECT_TRUE(run(plan, input, 1000, 2, true) == expected);
}

TEST(aggregate, keeps_its_totals_when_results_are_set) {
  for (const std::string window : {R"("none")", R"({"size": "10ms"})"}) {
    const auto computing = [&](const std::string& result) {
      return builtin("aggregate", R"({"compute": {"r": ")" + result + R"("}, "window": )" + window + "}");
    };
    operation_driver task(computing("sum(t)"));
    task.process(events({1, 2}, 2));
    ASSERT_EQ(computing("100 * sum(t)").state_layout, task.plan().state_layout);
    task.set(computing("100 * sum(t)"));
    EXPECT_EQ(brief(task.process(events({3}, 10)).rows), window == R"("none")" ? "600|" : "0 10 600|");
  }
}

}  // namespace
}  // namespace meander::test
