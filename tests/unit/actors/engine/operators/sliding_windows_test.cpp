// Sliding windows, whose rows share slices.

#include <map>
#include <numeric>
#include <random>

#include <meander/detail/keyed_store.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/aggregate/totals.hpp"
#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

blueprint sliding(timestamp size, timestamp every, const std::string& compute) {
  return builtin("aggregate", R"({"key": "k", "compute": )" + compute + R"(, "window": {"size": ")" +
                                  std::to_string(size) + R"(ms", "every": ")" + std::to_string(every) +
                                  "ms\"}}");
}

/// Each row's last field.
std::string results(const step_output& out) {
  std::string text;
  const auto rows = out.rows ? out.rows->to_table() : table_of("");
  for (std::size_t row = 0; row < rows->size(); ++row)
    append_json(text += row > 0 ? " " : "", rows->cells(row).back());
  return text;
}

struct reading {
  /// JSON members, without braces.
  std::string fields;
  timestamp time;
  timestamp watermark;
};

/// Readings that come up to `disorder` after their time, under a watermark that waits for few of them.
std::vector<reading> random_readings(std::mt19937& random, unsigned disorder, bool sets_back) {
  std::vector<reading> all;
  timestamp now = -40;
  timestamp watermark = no_time;
  while (all.size() < 200) {
    now += random() % 40 == 0 ? 50 : static_cast<timestamp>(random() % 2);
    if (sets_back && all.size() % 50 == 49) {
      now -= static_cast<timestamp>(random() % 30);
      watermark = std::min(watermark, now - 10);
    }
    std::string fields = "\"k\":" + std::to_string(random() % 2) + (random() % 2 == 0 ? ".0" : "");
    if (random() % 4 > 0) fields += ",\"v\":" + std::to_string(random() % 30);
    all.push_back(
        {fields, now - static_cast<timestamp>(random() % 3 == 0 ? random() % disorder : 0), watermark});
    watermark = std::max(watermark, now - 2);
  }
  return all;
}

/// The rows, and then the numbers of the late readings. A step also ends where the watermark is set back.
std::string run_sliding(const blueprint& plan, const std::vector<reading>& all, std::size_t step_rows,
                        bool crashes) {
  operation_driver task(plan);
  std::string text;
  std::string late;
  for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
    std::string lines;
    std::vector<timestamp> times;
    std::vector<timestamp> watermarks;
    do {
      lines += "{" + all[end].fields + "}\n";
      times.push_back(all[end].time);
      watermarks.push_back(all[end].watermark);
    } while (++end < all.size() && end - first < step_rows && all[end].watermark >= watermarks.back());
    step_output out;
    task.task().process(
        {.rows = table_of(lines),
         .times = times,
         .row_watermarks = watermarks,
         .previous_watermark = watermarks.front(),
         .watermark = end < all.size() ? std::max(watermarks.back(), all[end].watermark) : end_of_time},
        out);
    EXPECT_TRUE(out.rejected.empty());
    text += json_lines(out.rows);
    for (const std::uint32_t row : out.late) late += std::to_string(first + row) + " ";
    if (!crashes) continue;
    task.save();
    task.restart();
  }
  return text + late;
}

/// The same by definition: each window lists its readings, and an aggregate of everything goes over the list.
std::string by_definition(timestamp size, timestamp every, const std::string& compute,
                          const std::vector<reading>& all) {
  operation_driver whole(builtin(
      "aggregate",
      R"({"key": ["k", "window_start", "window_end"], "window": "all", "compute": )" + compute + "}"));
  std::map<timestamp, std::string> by_end;
  std::string text;
  std::string late;
  const auto close_through = [&](timestamp watermark) {
    for (; !by_end.empty() && by_end.begin()->first <= watermark; by_end.erase(by_end.begin())) {
      whole.restart();
      text += json_lines(
          whole.process({.rows = table_of(by_end.begin()->second), .watermark = end_of_time}).rows);
    }
  };
  for (std::size_t row = 0; row < all.size(); ++row) {
    close_through(all[row].watermark);
    bool missed = false;
    for (timestamp start = all[row].time - size + 1; start <= all[row].time; ++start) {
      if (start % every != 0) continue;
      if (start + size <= all[row].watermark) {
        missed = true;
      } else {
        by_end[start + size] += "{" + all[row].fields + R"(,"window_start":")" + format_time(start) +
                                R"(","window_end":")" + format_time(start + size) + "\"}\n";
      }
    }
    if (missed) late += std::to_string(row) + " ";
  }
  close_through(end_of_time);
  return text + late;
}

constexpr std::pair<timestamp, timestamp> sliding_shapes[] = {{4, 2}, {7, 5}, {20, 6}, {24, 1}, {60, 4}};

TEST(sliding_windows, agree_with_the_definition_for_every_function) {
  const std::string plain =
      R"j({"n": "count(*)", "c": "count(v)", "s": "sum(v)", "a": "avg(v)", "low": "min(v)",
      "high": "max('v' || v)", "f": "first(v)", "l": "last('v' || v)", "spread": "round(stddev(v), 6)")j";
  const std::string tallied =
      R"j(, "d": "count(DISTINCT v)", "p": "approx_percentile(v, 0.3)", "none": "count(DISTINCT w)")j";
  std::mt19937 random(1);
  for (const auto& [size, every] : sliding_shapes) {
    for (const unsigned disorder : {1, 8, 70}) {
      for (const bool sets_back : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << size << " every " << every << ", " << disorder << " " << sets_back);
        const auto all = random_readings(random, disorder, sets_back);
        for (const std::string& compute : {plain + "}", plain + tallied + "}"}) {
          const std::string expected = by_definition(size, every, compute, all);
          EXPECT_EQ(run_sliding(sliding(size, every, compute), all, all.size(), false), expected);
          EXPECT_EQ(run_sliding(sliding(size, every, compute), all, 7, true), expected);
        }
      }
    }
  }
}

TEST(sliding_windows, round_reals_alike_whatever_the_steps_and_restores) {
  std::mt19937 random(2);
  for (const auto& [size, every] : sliding_shapes) {
    const blueprint plan = sliding(size, every, R"j({"s": "sum(sqrt(v))", "spread": "variance(sqrt(v))"})j");
    for (const unsigned disorder : {1, 8, 70}) {
      const auto all = random_readings(random, disorder, true);
      EXPECT_EQ(run_sliding(plan, all, 1, true), run_sliding(plan, all, all.size(), false))
          << size << " " << disorder;
    }
  }
}

TEST(sliding_windows, keep_one_slice_for_a_row_however_many_windows_it_has) {
  const auto saved_bytes = [](timestamp size) {
    operation_driver task(sliding(size, 1, R"j({"n": "count(*)"})j"));
    task.process({table_of("{}\n{}\n{}"), {0, 1, 5}, 3});
    task.save();
    return bytes_in(task.saved());
  };
  EXPECT_EQ(saved_bytes(100'000), saved_bytes(10));
}

TEST(sliding_windows, keep_no_further_slice_for_late_rows) {
  const auto saved_bytes = [](std::size_t rows_each_time) {
    operation_driver task(sliding(100, 1, R"j({"n": "count(*)"})j"));
    for (timestamp now = 0; now < 50; ++now) {
      test_step step{.watermark = now + 1};
      std::string lines;
      for (timestamp time = now; time >= 0 && step.times.size() < rows_each_time; --time) {
        step.times.push_back(time);
        lines += "{}\n";
      }
      step.rows = table_of(lines);
      task.process(std::move(step));
    }
    task.save();
    return bytes_in(task.saved());
  };
  EXPECT_EQ(saved_bytes(50), saved_bytes(1));
}

TEST(sliding_windows, reject_only_the_windows_whose_sum_overflows) {
  const blueprint plan = sliding(6, 1, R"j({"s": "CAST(sum(v * 1e308) / 1e308 AS INT)"})j");
  // In every place among the slices. The last two of the second list overflow, but not with the one before.
  for (const auto& large : {std::vector{1, 1}, {-1, 1, 1}}) {
    for (std::ptrdiff_t place = 0; place < 14; ++place) {
      std::vector<int> values(20);
      std::ranges::copy(large, values.begin() + place);
      test_step step{.watermark = end_of_time};
      std::string lines;
      for (const int each : values) {
        step.times.push_back(std::ssize(step.times));
        lines += "{\"v\":" + std::to_string(each) + "}\n";
      }
      step.rows = table_of(lines);
      const auto out = operation_driver(plan).process(std::move(step));

      std::string sums;
      std::size_t overflows = 0;
      for (int start = -5; start < 20; ++start) {
        const int sum =
            std::accumulate(values.begin() + std::max(start, 0), values.begin() + std::min(start + 6, 20), 0);
        overflows += sum > 1 ? 1 : 0;
        if (sum <= 1) sums += (sums.empty() ? "" : " ") + std::to_string(sum);
      }
      EXPECT_EQ(results(out), sums) << place;
      ASSERT_EQ(out.rejected.size(), overflows);
      EXPECT_GE(out.rejected.at(0).of, values.size()) << "by a timer";
      EXPECT_TRUE(mentions(out.rejected.at(0).reason, "out of range"));
    }
  }
}

/// A key as version 0.1.0 saved it.
struct released_windows {
  timestamp size = 0;
  std::map<timestamp, aggregate::totals> by_start;

  void save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
    archive << static_cast<std::uint64_t>(by_start.size());
    for (const auto& [start, so_far] : by_start)
      archive << (start + size) << start << std::uint64_t{0} << so_far;
  }
  void load(boost::archive::binary_iarchive& /*archive*/, unsigned /*version*/) {}
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

TEST(sliding_windows, go_on_from_the_totals_that_version_0_1_0_kept_for_each_window) {
  // After the one row {"v": 0.1} at time 0.
  const std::string null_key(1, '\0');
  detail::keyed_store<std::string, released_windows> released;
  released.touch(null_key).size = 3;
  for (const timestamp start : {-2, -1, 0}) {
    for (int call = 0; call < 2; ++call) {
      aggregate::accumulator& each = released.touch(null_key).by_start[start].accumulators.emplace_back();
      each.hold(value::real(0.1));
      each.count = 1;
    }
  }
  released.set_timer(null_key, detail::timer_kind::event_time, 0);

  operation_driver task(sliding(3, 1, R"j({"r": "first(v) || ':' || sum(v)"})j"));
  released.save(task.saved());
  task.restart();
  EXPECT_EQ(results(task.process({table_of("{\"v\": 0.25}"), {1}, 1})), R"("0.1:0.1")");
  task.save();
  task.restart();
  const auto out = task.process({table_of("{\"v\": \"x\"}\n{\"v\": 0.5}"), {2, 2}, end_of_time});
  EXPECT_EQ(results(out), R"("0.1:0.35" "0.1:0.85" "0.25:0.75" "0.5:0.5")");
  EXPECT_EQ(out.rejected.size(), 1U);
}

TEST(sliding_windows, round_the_reals_of_a_key_from_version_0_1_0_as_it_did) {
  const std::string null_key(1, '\0');
  detail::keyed_store<std::string, released_windows> released;
  released.touch(null_key) = {.size = 20};
  released.touch(null_key).by_start[-60].accumulators.resize(1);
  released.set_timer(null_key, detail::timer_kind::event_time, -41);
  const std::string compute = R"j({"spread": "variance(sqrt(v))"})j";
  std::mt19937 random(3);
  test_step step{.watermark = end_of_time};
  std::vector<reading> all;
  std::string lines;
  for (timestamp time = 0; time < 100; ++time) {
    all.push_back({"\"v\":" + std::to_string(random() % 1000), time, no_time});
    lines += "{" + all.back().fields + "}\n";
    step.times.push_back(time);
  }
  step.rows = table_of(lines);

  operation_driver task(sliding(20, 4, compute));
  released.save(task.saved());
  task.restart();
  task.process({.rows = table_of("{}"), .times = {0}, .watermark = 0});
  task.save();
  task.restart();
  EXPECT_EQ(json_lines(task.process(std::move(step)).rows), by_definition(20, 4, compute, all));
}

}  // namespace
}  // namespace meander::test
