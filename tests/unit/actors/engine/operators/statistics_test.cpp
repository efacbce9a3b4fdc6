// The aggregate functions beyond counts, sums and extremes.

#include <cmath>
#include <random>
#include <set>

#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

TEST(statistics, skip_nulls_and_forget_a_rejected_row) {
  operation_driver task(
      builtin("aggregate", R"j({"compute": {"d": "count(DISTINCT v)", "f": "first(v)", "l": "last(v)",
      "s": "stddev(v)", "p": "var_pop(v)", "m": "approx_percentile(v, 0.5)", "q": "0 / (last(v) - 9)"}})j"));
  const auto out =
      task.process("{}\n{\"v\": 4}\n{\"v\": 9}\n{\"v\": \"x\"}\n{\"v\": 2}\n{\"v\": 9}\n{\"v\": 3}");
  EXPECT_EQ(json_lines(out.rows),
            compact(R"({"d": 0, "f": null, "l": null, "s": null, "p": null, "m": null, "q": null}
      {"d": 1, "f": 4, "l": 4, "s": null, "p": 0.0, "m": 4.0, "q": 0}
      {"d": 2, "f": 4, "l": 2, "s": 1.4142135623730951, "p": 1.0, "m": 2.0, "q": 0}
      {"d": 3, "f": 4, "l": 3, "s": 1.0, "p": 0.6666666666666666, "m": 3.0, "q": 0})"));
}

TEST(statistics, a_standard_deviation_survives_a_large_offset) {
  operation_driver task(builtin("aggregate", R"j({"window": "all", "compute": {"s": "stddev(v + 1e12)"}})j"));
  task.process("{\"v\": 1}\n{\"v\": 2}\n{\"v\": 3}");
  EXPECT_EQ(json_lines(task.finish().rows), "{\"s\":1.0}\n");
}

TEST(statistics, agree_with_sorting_through_merged_sessions_and_restarts) {
  std::mt19937 random(1);
  operation_driver task(
      builtin("aggregate", R"j({"window": {"gap": "2ms"}, "compute": {"d": "count(distinct v)",
      "s": "stddev_pop(v)", "p0": "approx_percentile(v, 0)", "p7": "approx_percentile(v, 0.07)",
      "p95": "approx_percentile(v, 0.95)", "p100": "approx_percentile(v, 1)"}})j"));
  std::vector<timestamp> times(400);
  std::iota(times.begin(), times.end(), 0);
  std::ranges::shuffle(times, random);
  std::vector<double> values;
  for (const timestamp time : times) {
    values.push_back(std::round(std::exp(static_cast<double>(random() % 300) / 20)) - 50);
    task.process({table_of("{\"v\":" + std::to_string(values.back()) + "}"), {time}});
    if (time % 20 != 0) continue;
    task.save();
    task.restart();
  }

  const auto rows = task.finish().rows->to_table();
  ASSERT_EQ(rows->size(), 1U);
  const auto cells = rows->cells(0).subspan(2);
  std::ranges::sort(values);
  EXPECT_EQ(cells[0].as_integer(), std::ssize(std::set(values.begin(), values.end())));
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / 400;
  double squares = 0;
  for (const double each : values) squares += (each - mean) * (each - mean);
  EXPECT_NEAR(cells[1].as_real(), std::sqrt(squares / 400), 1e-6);
  for (const auto& [cell, rank] : {std::pair(2, 1), {3, 28}, {4, 380}, {5, 400}}) {
    EXPECT_NEAR(cells[cell].as_real(), values[rank - 1], std::abs(values[rank - 1]) * 0.005) << rank;
  }
}

TEST(statistics, refuse_wrong_calls) {
  expect_refused("aggregate", {},
                 {{R"j({"compute": {"x": "sum(DISTINCT v)"}})j", "only count takes DISTINCT"},
                  {R"j({"compute": {"x": "count(DISTINCT *)"}})j", "column 16"},
                  {R"j({"compute": {"x": "approx_percentile(v)"}})j", "a constant from 0 to 1"},
                  {R"j({"compute": {"x": "approx_percentile(v, 95)"}})j", "a constant from 0 to 1"},
                  {R"j({"compute": {"x": "approx_percentile(v, w)"}})j", "a constant from 0 to 1"}});
}

}  // namespace
}  // namespace meander::test
