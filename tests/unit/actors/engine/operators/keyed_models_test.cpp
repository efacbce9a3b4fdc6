// `join` and `aggregate` against plain models, over rows and columns, in steps of any size.

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include <meander/detail/keyed_batch.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/aggregate/deadline_queue.hpp"
#include "actors/engine/vector/partition.hpp"
#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

struct sample {
  std::uint16_t input;
  timestamp time;
  /// Keys sort as these numbers do.
  int key;
  std::int64_t amount;
};

class random_run {
 public:
  random_run(unsigned seed, std::uint16_t inputs) : random_(seed), has_only_numbers_(below(2) == 0) {
    const std::size_t keys = std::array{3, 12, 400}[below(3)];
    const std::size_t disorder = std::array{1, 10, 1000}[below(3)];
    for (std::size_t row = 0, count = 1 + below(500); row < count; ++row) {
      samples.push_back({static_cast<std::uint16_t>(below(inputs)),
                         static_cast<timestamp>(row / 2 + below(disorder)), static_cast<int>(below(keys)),
                         static_cast<std::int64_t>(below(2000)) - 1000});
    }
    const std::size_t longest = std::array{1, 20, 300}[below(3)];
    while (ends.empty() || ends.back() < samples.size())
      ends.push_back(std::min((ends.empty() ? 0 : ends.back()) + 1 + below(longest), samples.size()));
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool is_null(int key) const { return !has_only_numbers_ && key == 0; }
  /// Null, numbers, short text and long text.
  std::string json_of(int key) const {
    if (is_null(key)) return "null";
    if (has_only_numbers_ || key < 2) return std::to_string(key - 5);
    return fmt::format(R"("k{:03}{}")", key, key % 2 == 0 ? "" : " is too long for two words");
  }
  std::string fields_of(const sample& row) const {
    return fmt::format(R"("k":{},"{}":{})", json_of(row.key), row.input == 0 ? "v" : "w", row.amount);
  }
  /// No row is late.
  timestamp watermark_after(std::size_t end) const {
    timestamp least = end_of_time;
    for (const sample& row : std::span(samples).subspan(end)) least = std::min(least, row.time);
    return least;
  }

  /// What the task puts out, with pauses and crashes on the way.
  std::string output(operation_driver& task) {
    const std::size_t room = std::array<std::size_t, 3>{1, 2000, SIZE_MAX}[below(3)];
    const bool crashes = below(4) == 0;
    std::string lines;
    for (std::size_t first = 0; const std::size_t end : ends) {
      std::vector<std::uint16_t> inputs;
      batch rest = taken_in(task.plan(), first, end, inputs);
      for (bool goes_on = true; goes_on;) {
        step_output out;
        task.task().process(
            {.rows = rest.rows,
             .times = rest.empty() ? std::span<const timestamp>() : rest.lineage->times,
             .inputs = std::span(inputs).last(rest.size()),
             .origins = rest.empty() ? std::span<const std::uint64_t>() : rest.lineage->origins,
             .watermark = watermark_after(end),
             .room = room},
            out);
        EXPECT_TRUE(out.rejected.empty() && out.late.empty());
        lines += json_lines(out.rows);
        if (out.rows && detail::column_batch::of(*out.rows) == nullptr) ++tables_put_out;
        goes_on = out.paused_after.has_value();
        const std::size_t taken = std::min<std::size_t>(out.paused_after.value_or(0) + 1, rest.size());
        std::vector<std::uint32_t> left(rest.size() - taken);
        std::iota(left.begin(), left.end(), taken);
        rest = select(rest, left);
      }
      first = end;
      if (!crashes || below(1 + ends.size() / 4) > 0) continue;
      task.save();
      task.restart();
    }
    return lines;
  }

  std::vector<sample> samples;
  /// Of the steps.
  std::vector<std::size_t> ends;
  int tables_put_out = 0;

 private:
  /// As one table, or as the runtime would merge the shares of each input, with or without their hashes.
  batch taken_in(const blueprint& design, std::size_t first, std::size_t end,
                 std::vector<std::uint16_t>& inputs) {
    const bool is_plain = below(4) == 0;
    std::vector<batch> parts;
    std::vector<std::uint16_t> input_of;
    for (const std::uint16_t input : {0, 1}) {
      std::string lines;
      auto columns = std::make_shared<lineage>();
      for (std::size_t row = first; row < end; ++row) {
        if (samples[row].input != input) continue;
        lines += "{" + fields_of(samples[row]) + "}\n";
        columns->origins.push_back(row);
        columns->times.push_back(samples[row].time);
        columns->watermarks.push_back(no_time);
      }
      if (lines.empty()) continue;
      batch whole{table_of(lines), columns};
      if (below(3) > 0) whole.rows = detail::column_batch::from(whole.rows->to_table());
      for (batch& share : partition(whole, design, is_plain ? 1 : 1 + below(3), input)) {
        if (!is_plain && !share.empty())
          share.rows =
              std::make_shared<detail::keyed_batch>(detail::keyed_batch::rows_of(*share.rows), input);
        parts.push_back(share);
        input_of.push_back(input);
      }
    }
    batch merged = merge(parts, &inputs);
    for (std::uint16_t& part : inputs) part = input_of[part];
    return merged;
  }

  std::mt19937 random_;
  bool has_only_numbers_;
};

/// By nested loops. An unmatched row has a null `w`.
std::string model_of_join(const random_run& run, timestamp within, bool is_left, bool is_live) {
  const std::vector<sample>& rows = run.samples;
  // By step, then whether it waits for the watermark, and then as the manual says.
  std::map<std::array<std::int64_t, 8>, std::string> lines;
  const auto first_step = [&](const auto& holds) {
    return std::ranges::find_if(run.ends, holds) - run.ends.begin();
  };
  const auto step_passing = [&](timestamp time) {
    return first_step([&](std::size_t end) { return run.watermark_after(end) > time; });
  };
  for (std::int64_t left = 0; left < std::ssize(rows); ++left) {
    if (rows[left].input != 0) continue;
    const std::size_t before = lines.size();
    const int key = rows[left].key;
    for (std::int64_t right = 0; right < std::ssize(rows) && !run.is_null(key); ++right) {
      if (rows[right].input != 1 || rows[right].key != key ||
          std::abs(rows[left].time - rows[right].time) > within)
        continue;
      const std::string line =
          fmt::format("{{{},\"w\":{}}}\n", run.fields_of(rows[left]), rows[right].amount);
      const std::int64_t earlier = std::min(left, right);
      const std::int64_t later = std::max(left, right);
      if (is_live && rows[later].time >= rows[earlier].time) {
        const auto step = first_step([&](std::size_t end) { return static_cast<std::int64_t>(end) > later; });
        lines[{step, 0, later, rows[earlier].time, earlier}] = line;
        continue;
      }
      const std::int64_t maker = rows[left].time >= rows[right].time ? left : right;
      const std::int64_t partner = left + right - maker;
      const timestamp time = rows[maker].time;
      lines[{step_passing(time), 1, time, key, rows[maker].input, maker, rows[partner].time, partner}] = line;
    }
    const timestamp expiry = rows[left].time + within;
    if (is_left && lines.size() == before)
      lines[{step_passing(expiry), 1, expiry, key, 2, left}] =
          "{" + run.fields_of(rows[left]) + ",\"w\":null}\n";
  }
  std::string all;
  for (const auto& [place, line] : lines) all += line;
  return all;
}

TEST(a_join, gives_the_lines_of_nested_loops_in_their_order_and_as_columns) {
  catalog types;
  add_builtins(types);
  std::size_t bytes = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    random_run run(seed, 2);
    const timestamp within = std::array{0, 3, 25}[run.below(3)];
    const bool is_left = run.below(2) == 0;
    const bool is_live = run.below(2) == 0;
    const std::string options =
        fmt::format(R"({{"input": ["l", "r"], "key": "k", "within": "{}ms", "kind": "{}", "fields": ["w"]}})",
                    within, is_left ? "left" : "inner");
    operation_driver task(configure(*types.find("join"), options, {{.timed = true}, {.timed = true}}),
                          {.has_repeatable_input = !is_live});
    const std::string lines = run.output(task);
    ASSERT_EQ(lines, model_of_join(run, within, is_left, is_live)) << "seed " << seed;
    EXPECT_EQ(run.tables_put_out, 0) << "seed " << seed;
    bytes += lines.size();
  }
  EXPECT_GT(bytes, 500'000U);
}

const std::string modelled_totals =
    R"j("compute": {"n": "count(*)", "sum": "sum(v)", "min": "min(v)", "max": "max(v)"})j";

std::string model_of_totals(const std::vector<std::int64_t>& amounts) {
  return fmt::format(R"("n":{},"sum":{},"min":{},"max":{})", amounts.size(),
                     std::accumulate(amounts.begin(), amounts.end(), __int128_t{0}),
                     std::ranges::min(amounts), std::ranges::max(amounts));
}

/// Without `every` they are sessions.
std::string model_of_windows(const random_run& run, timestamp size, timestamp every) {
  struct window {
    timestamp start;
    std::vector<std::int64_t> amounts;
  };
  std::map<std::pair<timestamp, int>, window> by_end;
  std::vector<sample> rows = run.samples;
  std::ranges::sort(rows, {}, &sample::time);
  std::map<int, timestamp> session_ends;
  for (const sample& row : rows) {
    if (every == 0) {
      const auto known = session_ends.find(row.key);
      window own = known != session_ends.end() && known->second >= row.time
                       ? by_end.extract({known->second, row.key}).mapped()
                       : window{row.time};
      own.amounts.push_back(row.amount);
      by_end[{session_ends[row.key] = row.time + size, row.key}] = own;
      continue;
    }
    for (timestamp start = row.time / every * every; start + size > row.time; start -= every)
      by_end.try_emplace({start + size, row.key}, window{start}).first->second.amounts.push_back(row.amount);
  }
  std::string lines;
  for (const auto& [place, each] : by_end) {
    lines += fmt::format("{{\"k\":{},\"window_start\":\"{}\",\"window_end\":\"{}\",{}}}\n",
                         run.json_of(place.second), format_time(each.start), format_time(place.first),
                         model_of_totals(each.amounts));
  }
  return lines;
}

TEST(windows, give_the_lines_of_their_definition_in_their_order_and_as_columns) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    random_run run(seed, 1);
    const timestamp size = std::array{4, 20, 600}[run.below(3)];
    const timestamp every = std::array<timestamp, 3>{0, size, size / 4}[seed % 3];
    const std::string window = every == 0 ? fmt::format(R"("gap": "{}ms")", size)
                                          : fmt::format(R"("size": "{}ms", "every": "{}ms")", size, every);
    operation_driver task(
        builtin("aggregate", R"({"key": "k", "window": {)" + window + "}, " + modelled_totals + "}"));
    ASSERT_EQ(run.output(task), model_of_windows(run, size, every)) << "seed " << seed;
    EXPECT_EQ(run.tables_put_out, 0) << "seed " << seed;
  }
}

TEST(running_totals, are_those_of_their_definition_also_beyond_64_bits) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    random_run run(seed, 1);
    std::map<int, std::vector<std::int64_t>> amounts;
    std::string expected;
    for (sample& row : run.samples) {
      if (seed % 2 == 0) row.amount = run.below(50) == 0 ? INT64_MAX / 2 : (std::int64_t{1} << 55) - 1;
      amounts[row.key].push_back(row.amount);
      expected += "{\"k\":" + run.json_of(row.key) + "," + model_of_totals(amounts[row.key]) + "}\n";
    }
    operation_driver task(builtin("aggregate", R"({"key": "k", )" + modelled_totals + "}"));
    ASSERT_EQ(run.output(task), expected) << "seed " << seed;
  }
}

TEST(a_share, carries_the_stable_hashes_of_its_keys) {
  const auto rows = table_of("{\"k\": 1}\n{\"k\": \"a\"}\n{\"k\": \"b\"}\n{\"k\": null}\n{\"k\": \"c\"}");
  const blueprint design = builtin("aggregate", R"({"key": "k", )" + modelled_totals + "}");
  std::multiset<std::uint64_t> carried;
  for (const batch& share :
       partition({rows, std::make_shared<lineage>(lineage{{1, 2, 3, 4, 5}})}, design, 3)) {
    if (share.empty()) continue;
    const detail::keyed_rows keyed = detail::keyed_batch::rows_of(*share.rows);
    carried.insert(keyed.hashes().begin(), keyed.hashes().end());
  }
  std::multiset<std::uint64_t> expected;
  using namespace std::string_view_literals;
  for (const auto bytes : {"\3\xbf\xf0\0\0\0\0\0\0\0\0"sv, "\4a\0\0"sv, "\4b\0\0"sv, "\0"sv, "\4c\0\0"sv})
    expected.insert(stable_hash(bytes));
  EXPECT_EQ(carried, expected);
}

TEST(deadline_queue, agrees_with_a_set) {
  const detail::keyed_store<aggregate::stored_key, int> store;
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const timestamp spread = std::array{2, 40, 100'000}[seed % 3];
    aggregate::deadline_queue queue;
    std::set<std::pair<timestamp, std::string>> expected;
    const auto add = [&](timestamp from) {
      // Short and long keys, with zeros, that begin with each other.
      std::string key(random() % 20, '\0');
      if (!key.empty()) key[random() % key.size()] = static_cast<char>(random() % 3 * 100);
      const timestamp time = from + static_cast<timestamp>(random() % spread);
      queue.add(time, aggregate::key_view(key), 0);
      expected.emplace(time, key);
    };
    for (timestamp round = 0; round < 6; ++round) {
      for (int count = 0; count < 1000; ++count) add(round * spread / 3);
      const timestamp limit = round == 5 ? end_of_time : round * spread / 2;
      while (queue.has_due(limit)) {
        const aggregate::deadline due = queue.pop(store);
        ASSERT_FALSE(expected.empty());
        ASSERT_LE(due.time, limit);
        ASSERT_EQ(std::pair(due.time, std::string(due.key.bytes())),
                  expected.extract(expected.begin()).value());
        if (random() % 3 == 0) add(due.time + 1);
      }
      ASSERT_TRUE(expected.empty() || expected.begin()->first > limit);
    }
  }
}

}  // namespace
}  // namespace meander::test
