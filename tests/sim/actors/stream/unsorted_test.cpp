// Finite input gives the same answer in any order, and streams as far as its order allows.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include <meander/meander.hpp>

#include "actors/stream/lineage/stragglers.hpp"
#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

struct timed_row {
  int k = 0;
  int t = 0;
};
using timed_rows = std::vector<timed_row>;

timed_rows rows_in_time_order(int count) {
  timed_rows rows;
  for (int n = 1; n <= count; ++n) rows.push_back({n * n % 5, n * 10});
  return rows;
}

void write_file(rig& it, const std::string& name, const std::string& text) {
  write_test_file(it.cluster.machine("n1")->files(), name, text);
}

void write_rows(rig& it, const std::string& name, std::span<const timed_row> rows) {
  std::string text = "k,t\n";
  for (const timed_row& row : rows) text += fmt::format("{},{}\n", row.k, row.t);
  write_file(it, name, text);
}

/// As in/1.csv and in/2.csv, beside a table for lookups.
void write_halves(rig& it, std::span<const timed_row> rows) {
  write_file(it, "names.csv", "k,lag\n0,0\n1,300\n4,700\n");
  write_rows(it, "in/1.csv", rows.first(rows.size() / 2));
  write_rows(it, "in/2.csv", rows.subspan(rows.size() / 2));
}

/// Each ends in the component `timed`.
const std::map<std::string, std::string> ways_to_time{{"source", R"(
  timed: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2})"},
                                                      {"map", R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, node: n2}
  some: {type: filter, input: rows, where: "t % 70 <> 0", tasks: 2}
  timed: {type: map, input: some, fields: {at: "t + 0"}, time: at})"},
                                                      {"map of a column", R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, node: n2}
  some: {type: filter, input: rows, where: "t % 70 <> 0"}
  named: {type: lookup, input: some, table: names.csv, key: k, shared: true, tasks: 2}
  timed: {type: map, input: named, keep: [k, t], time: t})"},
                                                      {"map of two sources", R"(
  one: {type: file_source, path: in/1.csv, shared: true, rate: 100, node: n2}
  two: {type: file_source, path: in/2.csv, shared: true, rate: 100}
  timed: {type: map, input: [one, two], time: t})"},
                                                      {"map after a plug-in", R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, node: n2}
  items: {type: map, input: rows, fields: {v: "t + 1"}}
  some: {type: fan_out, input: items, tasks: 2}
  timed: {type: map, input: some, fields: {t: v}, time: t, time_format: "%Q"})"},
                                                      {"map after a running aggregate", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, node: n2}
  last: {type: aggregate, input: rows, key: k, compute: {t: "last(t)"}, tasks: 2}
  timed: {type: map, input: last, time: t})x"},
                                                      {"map of a table's column", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, node: n2}
  named: {type: lookup, input: rows, table: names.csv, key: k, shared: true}
  timed: {type: map, input: named, fields: {at: "t - coalesce(lag, 0)"}, time: at})x"},
                                                      {"map of timed records", R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  timed: {type: map, input: rows, fields: {at: "t - 100 * k"}, time: at})"},
                                                      {"map after windows", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  runs: {type: aggregate, input: rows, key: k, window: {gap: 25ms}, compute: {t: "min(t)"}, tasks: 2}
  timed: {type: map, input: runs, time: t})x"},
                                                      {"map of a window's start", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  same: {type: map, input: rows, keep: [k]}
  both: {type: join, input: [rows, same], key: k, within: 1ms}
  runs: {type: aggregate, input: both, key: k, window: {size: 250ms, every: 50ms}, compute: {t: "min(t)"}}
  some: {type: filter, input: runs, where: "t > k * 20"}
  timed: {type: map, input: some, time: window_start, keep: [k, t]})x"},
                                                      {"map after a join", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  more: {type: file_source, path: "in/*.csv", shared: true, rate: 100, time: t}
  both: {type: join, input: [rows, more], key: k, within: 40ms, tasks: 2}
  some: {type: filter, input: both, where: "t >= more_t"}
  timed: {type: map, input: some, fields: {at: "more_t - 200"}, time: at})x"},
                                                      {"spool after a join", R"x(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  more: {type: file_source, path: "in/*.csv", shared: true, rate: 100, time: t}
  both: {type: join, input: [rows, more], key: k, within: 40ms, tasks: 2}
  timed: {type: map, input: both, fields: {at: "greatest(t, more_t)"}, time: at, node: n2})x"},
                                                      {"spool after a merge", R"x(
  one: {type: file_source, path: in/1.csv, shared: true, rate: 100, node: n2}
  two: {type: file_source, path: in/2.csv, shared: true, rate: 100}
  last: {type: aggregate, input: [one, two], key: k, compute: {t: "last(t)"}, tasks: 2}
  timed: {type: map, input: last, time: t, node: n2})x"},
                                                      {"cycle", R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200, time: t, node: n2}
  fresh: {type: map, input: rows, fields: {trips: "0"}}
  round: {type: map, input: [fresh, again], fields: {trips: "trips + 1"}}
  again: {type: filter, input: round, where: "trips <= 3 * k"}
  timed: {type: filter, input: round, where: "trips > 3 * k"})"}};

std::string job_over_time(const std::string& way) {
  return "checkpoint_interval: 100ms\ncomponents:" + ways_to_time.at(way) + R"x(
  tumbling: {type: aggregate, input: timed, key: k, window: {size: 100ms}, compute: {n: "count(*)"}, tasks: 2}
  sliding: {type: aggregate, input: timed, window: {size: 90ms, every: 30ms}, compute: {sum: "sum(t)"}}
  sessions: {type: aggregate, input: timed, key: k, window: {gap: 20ms}, compute: {n: "count(*)"}}
  other: {type: map, input: timed, keep: [k, t]}
  pairs: {type: join, input: [timed, other], key: k, within: 30ms}
  paired: {type: aggregate, input: pairs, window: {size: 200ms}, compute: {sum: "sum(t * other_t)"}}
  out: {type: file_sink, input: tumbling, path: out.jsonl, shared: true}
  out2: {type: file_sink, input: sliding, path: sliding.jsonl, shared: true}
  out3: {type: file_sink, input: sessions, path: sessions.jsonl, shared: true}
  out4: {type: file_sink, input: paired, path: paired.jsonl, shared: true}
)x";
}

std::string all_results(rig& it) {
  std::string all = it.finish();
  for (const char* name : {"sliding.jsonl", "sessions.jsonl", "paired.jsonl"}) all += it.output(name);
  for (const component_status& each : it.status().components) EXPECT_EQ(each.total().late, 0U) << each.name;
  return all;
}

timed_rows disordered(timed_rows rows, unsigned seed) {
  std::mt19937 random(seed);
  if (seed % 4 == 0) std::ranges::shuffle(rows, random);
  if (seed % 4 == 1) std::ranges::reverse(rows);
  if (seed % 4 == 2) std::ranges::stable_sort(rows, {}, &timed_row::k);
  for (std::size_t at = 0; seed % 4 == 3 && at + 30 < rows.size(); at += 7)
    std::swap(rows[at], rows[at + random() % 30]);
  return rows;
}

class any_order : public testing::TestWithParam<std::string> {};

TEST_P(any_order, gives_the_answer_of_sorted_input_through_faults) {
  const timed_rows sorted = rows_in_time_order(200);
  rig plain;
  write_halves(plain, sorted);
  plain.submit(job_over_time(GetParam()));
  const std::string expected = all_results(plain);
  ASSERT_GE(plain.lines(), 50);

  for (unsigned seed = 0; seed < 4; ++seed) {
    rig it({.seed = seed + 1});
    write_halves(it, disordered(sorted, seed));
    it.submit(job_over_time(GetParam()), {fmt::format("step_records={}", 1 + seed * 5)});
    it.until_checkpoint();
    it.kill("n2", 50ms);
    it.cluster.run_for(300ms);
    EXPECT_EQ(all_results(it), expected) << "seed " << seed;
  }
}

TEST(finite_input, gives_the_latest_time_to_what_a_component_puts_out_as_it_finishes) {
  for (const char* way : {"source", "map", "map of a column", "map of two sources", "cycle"}) {
    rig it;
    write_halves(it, disordered(rows_in_time_order(20), 1));
    it.submit("step_records: 3\ncomponents:" + ways_to_time.at(way) + R"x(
  items: {type: map, input: timed, fields: {v: t}}
  numbered: {type: number, input: items}
  counts: {type: aggregate, input: numbered, window: {size: 10ms}, compute: {n: "count(*)"}}
  out: {type: file_sink, input: counts, path: out.jsonl, shared: true}
)x");
    EXPECT_THAT(it.finish(), testing::EndsWith("00:00:00.210Z\",\"n\":2}\n")) << way;
  }
}

INSTANTIATE_TEST_SUITE_P(time_from, any_order,
                         testing::Values("source", "map", "map of a column", "map of two sources", "cycle",
                                         "map after a plug-in", "map after a running aggregate",
                                         "map of a table's column", "map of timed records",
                                         "map after windows", "map after a join", "map of a window's start",
                                         "spool after a join", "spool after a merge"),
                         [](const auto& way) { return std::to_string(way.index); });

TEST(finite_input, streams_past_a_stray_time_and_a_little_disorder) {
  timed_rows rows = disordered(rows_in_time_order(600), 3);
  rows[1].t = 2'000'000'001;
  for (const char* way : {"source", "map", "map of a column"}) {
    rig it;
    write_halves(it, rows);
    it.submit(job_over_time(way));
    const job_status seen = it.until("output", [&](const job_status&) { return it.lines() >= 20; });
    EXPECT_LT(seen.components.front().total().in, 300U) << way;
    EXPECT_THAT(all_results(it), testing::HasSubstr("1970-01-24")) << way;
  }
}

/// Counts the records of `timed` in each window.
std::string counting(const std::string& components, const std::string& window) {
  return "step_records: 2\ncomponents:" + components + R"(
  counts: {type: aggregate, input: timed, window: {size: )" +
         window + R"x(}, compute: {n: "count(*)"}}
  brief: {type: map, input: counts, keep: [window_start, n]}
  out: {type: file_sink, input: brief, path: out.jsonl, shared: true}
)x";
}

TEST(finite_input, streams_through_a_map_that_times_several_sorted_sources) {
  const timed_rows rows = rows_in_time_order(400);
  rig it;
  // The first ends early, and must not hold the other back from then on.
  write_rows(it, "in/1.csv", std::span(rows).first(50));
  write_rows(it, "in/2.csv", rows);
  it.submit("components:" + ways_to_time.at("map of two sources") + R"x(
  windows: {type: aggregate, input: timed, window: {size: 100ms}, compute: {n: "count(*)"}}
  out: {type: file_sink, input: windows, path: out.jsonl, shared: true}
)x");
  it.until("half of the input", [](const job_status& job) { return job.components[1].total().out >= 200; });
  EXPECT_THAT(it.lines(), testing::AllOf(testing::Ge(17), testing::Le(25)));
  EXPECT_EQ(std::ranges::count(it.finish(), '\n'), 41);
}

TEST(finite_input, streams_through_whatever_comes_before_the_map_that_times_it) {
  for (const auto& [way, components] : ways_to_time) {
    if (!way.starts_with("map")) continue;
    rig it;
    write_halves(it, rows_in_time_order(800));
    it.submit(counting(components, "100ms"));
    const job_status seen = it.until("output", [&](const job_status&) { return it.lines() >= 5; });
    EXPECT_LT(seen.components.front().total().in, 350U) << way;
  }
}

TEST(finite_input, streams_through_a_merge_however_long_the_sources_are) {
  rig it;
  it.submit(counting(R"x(
  one: {type: generate, count: 200000, rate: 200}
  two: {type: generate, count: 200000, rate: 200}
  counted: {type: aggregate, input: one, compute: {all: "count(*)"}}
  unused: {type: discard, input: counted}
  timed: {type: map, input: [one, two], time: n, time_format: "%Q"})x",
                     "10ms"));
  const job_status seen = it.until("output", [&](const job_status&) { return it.lines() >= 30; });
  EXPECT_LT(seen.components.front().total().in, 600U);
}

TEST(finite_input, waits_for_what_a_component_puts_out_as_it_finishes) {
  rig it;
  write_halves(it, rows_in_time_order(50));
  it.submit(counting(R"(
  rows: {type: file_source, path: "in/*.csv", shared: true}
  items: {type: map, input: rows, fields: {k: t, v: t}}
  numbered: {type: number, input: items}
  timed: {type: map, input: numbered, time: k})",
                     "100ms"));
  EXPECT_THAT(it.finish(), testing::StartsWith(R"({"window_start":"1970-01-01T00:00:00Z","n":10})"));
}

TEST(finite_input, streams_once_a_filter_has_removed_what_is_out_of_order) {
  timed_rows rows = rows_in_time_order(600);
  rows.push_back({9, 0});
  rig it;
  write_halves(it, rows);
  it.submit(counting(R"(
  rows: {type: file_source, path: "in/*.csv", shared: true, rate: 200}
  some: {type: filter, input: rows, where: "k <> 9"}
  timed: {type: map, input: some, time: t})",
                     "100ms"));
  const job_status seen = it.until("output", [&](const job_status&) { return it.lines() >= 5; });
  EXPECT_LT(seen.components.front().total().in, 300U);
}

TEST(finite_input, makes_no_record_late_whose_time_a_lookup_supplies) {
  for (const char* time : {"time: at", "fields: {sum: 'coalesce(at, 0) + t'}, time: sum"}) {
    rig it;
    write_file(it, "in.csv", "k,t\n1,1\n2,2\n3,3\n4,4\n5,5\n");
    write_file(it, "times.csv", "k,at\n1,5000\n2,4000\n3,3000\n4,2000\n5,1000\n");
    it.submit(counting(fmt::format(R"(
  rows: {{type: file_source, path: in.csv, shared: true}}
  named: {{type: lookup, input: rows, table: times.csv, key: k, shared: true}}
  timed: {{type: map, input: named, {}}})",
                                   time),
                       "1s"));
    it.finish();
    EXPECT_EQ(it.lines(), 5) << time;
  }
}

TEST(finite_input, settles_day_and_month_for_a_map_by_its_clear_rows) {
  const std::map<std::string, std::string> first_day_by_last_row{{"01/13/2017", "2017-01-02"},
                                                                 {"13/03/2017", "2017-02-01"}};
  for (const auto& [last_row, first_day] : first_day_by_last_row) {
    for (const char* time : {"time: day", "fields: {at: \"day || ' 10:00'\"}, time: at"}) {
      rig it;
      write_file(it, "in.csv",
                 "k,day\n1,01/02/2017\n2,01/03/2017\n3,01/04/2017\n4,01/05/2017\n5," + last_row + "\n");
      write_file(it, "names.csv", "k,name\n1,one\n");
      it.submit(counting(fmt::format(R"(
  rows: {{type: file_source, path: in.csv, shared: true}}
  named: {{type: lookup, input: rows, table: names.csv, key: k, shared: true, tasks: 3}}
  timed: {{type: map, input: named, {}}})",
                                     time),
                         "1d"));
      EXPECT_THAT(it.finish(), testing::StartsWith(R"({"window_start":")" + first_day)) << time;
      EXPECT_EQ(it.lines(), 5) << time;
    }
  }
}

TEST(finite_input, settles_day_and_month_for_a_map_of_timed_records) {
  rig it;
  write_file(it, "in.csv", "t,day\n1,01/02/2017\n2,01/03/2017\n3,01/04/2017\n4,01/13/2017\n");
  it.submit(counting(R"(
  rows: {type: file_source, path: in.csv, shared: true, time: t}
  timed: {type: map, input: rows, time: day})",
                     "1d"));
  EXPECT_THAT(it.finish(), testing::StartsWith(R"({"window_start":"2017-01-02)"));
}

TEST(finite_input, fails_at_a_map_if_no_row_settles_day_and_month) {
  rig it;
  write_file(it, "in.csv", "k,day\n1,01/02/2017\n2,01/03/2017\n");
  it.submit(counting(R"(
  rows: {type: file_source, path: in.csv, shared: true}
  timed: {type: map, input: rows, time: day})",
                     "1d"));
  EXPECT_THAT(it.until_end().reason, testing::HasSubstr("may have the day or the month first"));
}

TEST(finite_input, finds_a_straggler_among_many_computed_times) {
  rig it;
  it.submit(counting(R"(
  rows: {type: generate, count: 70000}
  timed: {type: map, input: rows, fields: {t: "CASE WHEN n = 40000 THEN 0 ELSE n END"}, time: t})",
                     "30s"),
            {"step_records=8192"});
  EXPECT_THAT(it.finish(), testing::StartsWith(R"({"window_start":"1970-01-01T00:00:00Z","n":30001})"));
}

TEST(finite_input, includes_that_of_a_generator) {
  rig it({}, [](registry& types) {
    types.source("falling", generator(5, [](std::uint64_t n) {
                   return key_and_value{0, 5000 - 1000 * static_cast<std::int64_t>(n)};
                 }));
  });
  it.submit(counting(R"(
  rows: {type: falling}
  timed: {type: map, input: rows, time: v})",
                     "1s"));
  it.finish();
  EXPECT_EQ(it.lines(), 5);
}

TEST(a_sequential_component, finishes_at_the_latest_time_also_after_a_crash) {
  rig it;
  it.submit(R"x(
checkpoint_interval: 100ms
components:
  in: {type: generate, count: 100, rate: 100, fields: {k: "0", v: n, t: "990 - n * 10"}, time: t, node: n1}
  numbered: {type: number, input: in, node: n2}
  counts: {type: aggregate, input: numbered, window: {size: 10ms}, compute: {n: "count(*)"}, node: n1}
  out: {type: file_sink, input: counts, path: out.jsonl, shared: true}
)x");
  it.until_checkpoint();
  it.kill("n2", 50ms);
  EXPECT_THAT(it.finish(), testing::EndsWith("00:00:01Z\",\"n\":2}\n"));
}

TEST(finite_input, is_scanned_again_for_new_options_and_after_an_edit) {
  const std::string job = R"x(
checkpoint_interval: 100ms
components:
  in: {type: generate, count: 600, rate: 100, fields: {n: n, t: "n * 10"}, time: t}
  sums: {type: aggregate, input: in, window: {size: 1s}, compute: {n: "count(*)"}}
  out: {type: file_sink, input: sums, path: out.jsonl, shared: true}
)x";
  const std::string backwards = "CASE WHEN n < 400 THEN n * 10 ELSE 9990 - n * 10 END";
  const std::string expected = undisturbed(job);
  for (const bool stops : {false, true}) {
    rig it;
    it.submit(job);
    it.until_checkpoint();
    if (stops) {
      it.stop();
      it.submit(job, {"in.fields={t: '" + backwards + "'}"}, submit_mode::resume);
    } else {
      change wanted = change::set("in", "max_delay", "0s");
      options fields = options::map();
      fields.set("t", options::scalar(backwards));
      wanted.settings.set("fields", fields);
      it.adapt({wanted});
    }
    EXPECT_EQ(it.finish(), expected) << stops;
  }
}

struct counts_down {
  static constexpr bool repeatable = true;
  static constexpr bool finite = true;
  static constexpr event_time_rule event_time{};

  void read(source_batch<key_and_value>& out) {
    for (; left > 0 && !out.full(); --left) out.emit({0, left}, left);
    if (left == 0) out.finish();
  }
  std::int64_t position() const { return left; }
  void restore(std::int64_t position) { left = position; }

  std::int64_t left = 20;
};

/// Puts out each key's count when event time reaches 15.
struct counts_until_timer {
  void process(const key_and_value& /*in*/, state<std::int64_t>& count,
               output<key_and_value>& /*out*/) const {
    ++*count;
    count.set_timer(15);
  }
  void on_timer(const timer& /*fired*/, state<std::int64_t>& count, output<key_and_value>& out) const {
    out.emit({0, *count});
  }
};

TEST(a_finite_source_of_a_plug_in, fires_no_timer_before_its_earlier_records) {
  rig it({}, [](registry& types) {
    types.source<counts_down>("counts_down");
    types.keyed<counts_until_timer>("counts_until_timer", &key_and_value::k);
  });
  it.submit(R"(
step_records: 2
components:
  in: {type: counts_down}
  count: {type: counts_until_timer, input: in}
  out: {type: file_sink, input: count, path: out.jsonl, shared: true}
)");
  EXPECT_EQ(it.finish(), "{\"k\":0,\"v\":20}\n");
}

TEST(a_list_of_stragglers, stays_small_and_close_below_every_time_to_come) {
  constexpr std::uint64_t count = 100'000;
  std::mt19937 random(1);
  std::vector<timestamp> times(count);
  stragglers all;
  for (std::uint64_t place = 0; place < count; ++place) {
    times[place] = static_cast<timestamp>(place + random() % 50);
    all.add(place, times[place]);
  }
  EXPECT_EQ(all.ceiling_from(count), end_of_time);
  timestamp least = end_of_time;
  std::set<timestamp> ceilings;
  for (std::uint64_t place = count; place-- > 0;) {
    least = std::min(least, times[place]);
    ASSERT_LE(all.ceiling_from(place), least);
    ASSERT_GE(all.ceiling_from(place), least - static_cast<timestamp>(count / 50));
    ceilings.insert(all.ceiling_from(place));
  }
  EXPECT_LE(ceilings.size(), stragglers::max_entries);
}

}  // namespace
}  // namespace meander::test
