// Windows in a zone, and of months and years.

#include <cstdlib>
#include <ctime>
#include <map>
#include <random>

#include <meander/time.hpp>

#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

blueprint counting_in(const std::string& window) {
  return builtin("aggregate", R"j({"compute": {"n": "count(*)"}, "window": {)j" + window + "}}");
}

test_step readings_at(std::vector<timestamp> times, timestamp watermark = end_of_time) {
  std::string lines;
  for (std::size_t row = 0; row < times.size(); ++row) lines += "{}\n";
  return {table_of(lines), std::move(times), watermark};
}

/// Each row as "START END COUNT\n", with the times to the minute where that is all.
std::string spans(const step_output& out) {
  std::string text;
  const auto rows = out.rows ? out.rows->to_table() : table_of("");
  for (std::size_t row = 0; row < rows->size(); ++row) {
    for (const value bound : rows->cells(row).first(2))
      text.append(bound.as_text().substr(0, bound.as_text().ends_with(":00Z") ? 16 : 19)) += ' ';
    text += std::to_string(rows->cells(row)[2].as_integer()) + "\n";
  }
  return text;
}

std::string windows_of(const std::string& time, const std::string& window) {
  return spans(operation_driver(counting_in(window)).process(readings_at({parse_time(time)})));
}

TEST(calendar_windows, days_begin_when_the_clocks_first_show_them) {
  const auto day = [](const std::string& zone, const std::string& time) {
    return windows_of(time, R"("size": "1d", "timezone": ")" + zone + "\"");
  };
  EXPECT_EQ(day("Europe/Berlin", "2024-03-31T12:00Z"), "2024-03-30T23:00 2024-03-31T22:00 1\n");
  EXPECT_EQ(day("Europe/Berlin", "2024-10-27T12:00Z"), "2024-10-26T22:00 2024-10-27T23:00 1\n");
  EXPECT_EQ(day("America/Sao_Paulo", "2018-11-04T03:00Z"), "2018-11-04T03:00 2018-11-05T02:00 1\n")
      << "no midnight";
  EXPECT_EQ(day("America/Havana", "2023-11-05T05:30Z"), "2023-11-05T04:00 2023-11-06T05:00 1\n")
      << "two midnights";
  EXPECT_EQ(day("Pacific/Apia", "2011-12-30T10:00Z"), "2011-12-30T10:00 2011-12-31T10:00 1\n")
      << "a day is skipped";
  EXPECT_EQ(day("America/New_York", "2100-03-14T12:00Z"), "2100-03-14T05:00 2100-03-15T04:00 1\n");
  EXPECT_EQ(day("America/New_York", "1800-01-01T12:00Z"), "1800-01-01T04:56:02 1800-01-02T04:56:02 1\n");
  EXPECT_EQ(day("-03:30", "2024-01-01T03:29Z"), "2023-12-31T03:30 2024-01-01T03:30 1\n");
}

TEST(calendar_windows, months_and_years_take_offsets) {
  EXPECT_EQ(windows_of("2024-02-29T23:59Z", R"("size": "1mo")"), "2024-02-01T00:00 2024-03-01T00:00 1\n");
  EXPECT_EQ(windows_of("2024-04-01T03:59Z", R"("size": "1mo", "timezone": "America/New_York")"),
            "2024-03-01T05:00 2024-04-01T04:00 1\n");
  EXPECT_EQ(windows_of("1969-12-31T23:59Z", R"("size": "3 mo")"), "1969-10-01T00:00 1970-01-01T00:00 1\n");
  EXPECT_EQ(windows_of("0001-06-01T00:00Z", R"("size": "1y")"), "0001-01-01T00:00 0002-01-01T00:00 1\n");
  EXPECT_EQ(windows_of("9998-09-30T00:00Z", R"("size": "1y", "offset": "-3mo")"),
            "9997-10-01T00:00 9998-10-01T00:00 1\n");
  EXPECT_EQ(windows_of("2023-03-14T00:00Z", R"("size": "1mo", "offset": "14d")"),
            "2023-02-15T00:00 2023-03-15T00:00 1\n");
}

TEST(calendar_windows, hours_start_on_the_hour_and_keep_their_length) {
  const auto hour = [](const std::string& zone, const std::string& time) {
    return windows_of(time, R"("size": "1h", "timezone": ")" + zone + "\"");
  };
  EXPECT_EQ(hour("Asia/Kolkata", "2024-01-01T00:00Z"), "2023-12-31T23:30 2024-01-01T00:30 1\n");
  EXPECT_EQ(hour("America/St_Johns", "2024-11-03T04:00Z"), "2024-11-03T03:30 2024-11-03T04:30 1\n");
  EXPECT_EQ(hour("America/St_Johns", "2024-11-03T05:00Z"), "2024-11-03T04:30 2024-11-03T05:30 1\n")
      << "one o'clock again";
  // These clocks change by half an hour: from 2:00 back to 1:30, and from 2:00 on to 2:30.
  EXPECT_EQ(hour("Australia/Lord_Howe", "2024-04-06T15:10Z"), "2024-04-06T14:00 2024-04-06T15:30 1\n");
  EXPECT_EQ(hour("Australia/Lord_Howe", "2024-10-05T15:40Z"), "2024-10-05T15:30 2024-10-05T16:00 1\n");
  EXPECT_EQ(windows_of("2024-11-03T06:10Z", R"("size": "2h", "every": "1h", "timezone": "America/New_York")"),
            "2024-11-03T05:00 2024-11-03T07:00 1\n2024-11-03T06:00 2024-11-03T08:00 1\n");
}

TEST(calendar_windows, close_and_turn_rows_away_at_their_local_end) {
  const timestamp midnight = parse_time("2024-03-31T22:00Z");
  for (const bool slides : {false, true}) {
    operation_driver task(counting_in(std::string(R"("timezone": "Europe/Berlin", "every": "1d", "size": )") +
                                      (slides ? R"("2d")" : R"("1d")")));
    EXPECT_EQ(spans(task.process(readings_at({midnight - 5}, midnight - 1))), "");
    task.save();
    task.restart();
    EXPECT_EQ(spans(task.process(readings_at({midnight - 1}, midnight))),
              std::string(slides ? "2024-03-29T23:00" : "2024-03-30T23:00") + " 2024-03-31T22:00 2\n");
    const auto out = task.process(readings_at({midnight - 1, midnight}));
    EXPECT_EQ(out.late, std::vector<std::uint32_t>{0});
    EXPECT_EQ(spans(out), slides
                              ? "2024-03-30T23:00 2024-04-01T22:00 4\n2024-03-31T22:00 2024-04-02T22:00 1\n"
                              : "2024-03-31T22:00 2024-04-01T22:00 1\n");
  }
}

/// A zone's clocks as the C library tells them, which shares no code with the product, read at every tick.
class watched_clocks {
 public:
  watched_clocks(const char* zone, std::time_t from, std::time_t until, std::time_t tick) {
    const char* const own = std::getenv("TZ");
    const std::optional<std::string> before = own != nullptr ? std::optional<std::string>(own) : std::nullopt;
    setenv("TZ", zone, 1);
    tzset();
    for (std::time_t time = from; time < until; time += tick) {
      std::tm shown{};
      localtime_r(&time, &shown);
      const std::time_t local = time + shown.tm_gmtoff;
      if (records_.empty() || local > records_.back().first) records_.emplace_back(local, time);
    }
    before ? setenv("TZ", before->c_str(), 1) : unsetenv("TZ");
    tzset();
  }

  /// When they first show that or more. Nothing if they were not watched then.
  std::optional<timestamp> reach(std::tm local) const {
    const auto found = std::ranges::lower_bound(records_, timegm(&local), {}, &record::first);
    if (found == records_.begin() || found == records_.end()) return std::nullopt;
    return found->second * 1000;
  }

 private:
  using record = std::pair<std::time_t, std::time_t>;
  /// Each local time that is later than all before, and when it was shown.
  std::vector<record> records_;
};

struct calendar_step {
  int months = 0;
  int hours = 0;

  /// A day that the month lacks becomes its last.
  std::tm after(std::tm local) const {
    std::tm last_day{.tm_mday = 0, .tm_mon = local.tm_mon + months + 1, .tm_year = local.tm_year};
    timegm(&last_day);
    local.tm_mon += months;
    local.tm_mday = std::min(local.tm_mday, last_day.tm_mday);
    local.tm_hour += hours;
    timegm(&local);
    return local;
  }
};

struct calendar_case {
  std::string options;
  calendar_step size;
  calendar_step every;
  calendar_step offset;
};

/// Random times within `spread` seconds of `middle`, and those at and just before each bound, in any order.
void expect_as_watched(const char* zone, const watched_clocks& clocks, timestamp middle, std::time_t spread,
                       const calendar_case& rule) {
  std::map<std::pair<timestamp, timestamp>, int> by_end_and_start;
  const std::time_t begin = middle / 1000 - 8 * spread;
  std::tm start{};
  if (rule.every.months > 0) {
    gmtime_r(&begin, &start);
    start = {.tm_mday = 1, .tm_year = start.tm_year};
  } else {
    const std::time_t aligned = begin - begin % (rule.every.hours * std::time_t{3600});
    gmtime_r(&aligned, &start);
  }
  for (start = rule.offset.after(start); timegm(&start) < middle / 1000 + 4 * spread;
       start = rule.every.after(start)) {
    const auto from = clocks.reach(start);
    const auto until = clocks.reach(rule.size.after(start));
    if (from && until) by_end_and_start[{*until, *from}] = 0;
  }

  std::mt19937_64 random(1);
  std::vector<timestamp> times(100);
  for (timestamp& time : times)
    time = middle - spread * 1000 + static_cast<timestamp>(random() % (spread * 2000));
  for (const auto& [bounds, count] : by_end_and_start) {
    if (std::abs(bounds.first - middle) < spread * 1000)
      times.insert(times.end(), {bounds.first - 1, bounds.first});
  }
  std::string expected;
  for (auto& [bounds, count] : by_end_and_start) {
    for (const timestamp time : times) count += bounds.second <= time && time < bounds.first ? 1 : 0;
    if (count == 0) continue;
    expected += R"({"window_start":")" + format_time(bounds.second) + R"(","window_end":")" +
                format_time(bounds.first) + R"(","n":)" + std::to_string(count) + "}\n";
  }
  const blueprint plan = counting_in(rule.options + R"(, "timezone": ")" + zone + "\"");
  std::ranges::sort(times);
  for (const char* order : {"sorted", "shuffled"}) {
    EXPECT_EQ(json_lines(operation_driver(plan).process(readings_at(times)).rows), expected)
        << zone << " " << format_time(middle) << " " << rule.options << " " << order;
    std::ranges::shuffle(times, random);
  }
}

constexpr std::time_t seconds_a_day = 86'400;

TEST(calendar_windows, of_days_agree_with_the_c_library_around_changes_of_clocks) {
  const std::vector<calendar_case> rules{
      {R"("size": "1d")", {0, 24}, {0, 24}},
      {R"("size": "1d", "offset": "2h")", {0, 24}, {0, 24}, {0, 2}},
      {R"("size": "1w", "offset": "-3d")", {0, 168}, {0, 168}, {0, 96}},
      {R"("size": "6h")", {0, 6}, {0, 6}},
      {R"("size": "3d", "every": "1d")", {0, 72}, {0, 24}},
      {R"("size": "5d", "every": "2d", "offset": "1h")", {0, 120}, {0, 48}, {0, 1}},
      {R"("size": "1d", "every": "1h")", {0, 24}, {0, 1}}};
  for (const auto& [zone, date] : {std::pair{"Europe/Berlin", "2024-03-31"},
                                   {"Europe/Berlin", "2024-10-27"},
                                   {"Europe/Berlin", "1945-05-24"},
                                   {"America/New_York", "1918-10-27"},
                                   {"America/New_York", "2100-03-14"},
                                   {"America/New_York", "2500-11-07"},
                                   {"America/Sao_Paulo", "2018-11-04"},
                                   {"America/Sao_Paulo", "2019-02-17"},
                                   {"America/Havana", "2023-11-05"},
                                   {"America/St_Johns", "2006-10-29"},
                                   {"Australia/Lord_Howe", "2024-04-07"},
                                   {"Asia/Kathmandu", "1986-01-01"},
                                   {"Pacific/Apia", "2011-12-30"},
                                   {"Pacific/Kwajalein", "1969-09-30"}}) {
    const timestamp middle = parse_time(date);
    const watched_clocks clocks(zone, middle / 1000 - 12 * seconds_a_day, middle / 1000 + 12 * seconds_a_day,
                                60);
    for (const calendar_case& rule : rules) expect_as_watched(zone, clocks, middle, 3 * seconds_a_day, rule);
  }
}

TEST(calendar_windows, of_months_agree_with_the_c_library) {
  const std::vector<calendar_case> rules{
      {R"("size": "1mo")", {1}, {1}},
      {R"("size": "1mo", "offset": "222h")", {1}, {1}, {0, 222}},
      {R"("size": "3mo", "offset": "1mo")", {3}, {3}, {1}},
      {R"("size": "1y")", {12}, {12}},
      {R"("size": "1y", "every": "1mo")", {12}, {1}},
      {R"("size": "5mo", "every": "2mo")", {5}, {2}},
      {R"("size": "90d", "every": "1mo")", {0, 90 * 24}, {1}},
      {R"("size": "1mo", "every": "1d", "offset": "6h")", {1}, {0, 24}, {0, 6}}};
  for (const auto& [zone, date] : {std::pair{"America/New_York", "2024-01-01"},
                                   {"America/Asuncion", "2017-10-01"},
                                   {"Europe/London", "1969-01-01"},
                                   {"Australia/Sydney", "2100-01-01"}}) {
    const timestamp middle = parse_time(date);
    const watched_clocks clocks(zone, middle / 1000 - 600 * seconds_a_day,
                                middle / 1000 + 600 * seconds_a_day, 3600);
    for (const calendar_case& rule : rules)
      expect_as_watched(zone, clocks, middle, 200 * seconds_a_day, rule);
  }
}

TEST(calendar_windows, that_a_change_of_clocks_makes_the_same_give_one_row) {
  // Both 2:00 and 3:00 are 01:00Z on both of these Sundays.
  const std::string rows =
      windows_of("2024-06-01T00:00Z", R"("size": "52w", "every": "1h", "timezone": "Europe/Berlin")");
  const std::string same = "2024-03-31T01:00 2025-03-30T01:00 1\n";
  ASSERT_NE(rows.find(same), std::string::npos);
  EXPECT_EQ(rows.find(same), rows.rfind(same));
}

TEST(calendar_windows, reject_a_time_that_no_calendar_has) {
  const auto out =
      operation_driver(counting_in(R"("size": "1y")")).process(readings_at({timestamp{1} << 60, 0}));
  EXPECT_EQ(spans(out), "1970-01-01T00:00 1971-01-01T00:00 1\n");
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_TRUE(mentions(out.rejected[0].reason, "not in the years 0 to 9999"));
}

TEST(calendar_windows, keep_state_only_for_the_same_windows) {
  const auto layout = [](const std::string& window) { return counting_in(window).state_layout; };
  EXPECT_TRUE(mentions(layout(R"("size": "1d", "offset": "-1h", "timezone": "UTC")"),
                       "; window size 86400000ms every 86400000ms offset 82800000ms; "));
  EXPECT_EQ(layout(R"("size": "1y")"), layout(R"("size": "12mo")"));
  EXPECT_NE(layout(R"("size": "1mo")"), layout(R"("size": "1ms")"));
  EXPECT_NE(layout(R"("size": "1mo")"), layout(R"("size": "1mo", "offset": "1d")"));
  EXPECT_NE(layout(R"("size": "1d")"), layout(R"("size": "1d", "timezone": "Europe/Rome")"));
  EXPECT_NE(layout(R"("size": "1d", "every": "1h", "timezone": "Europe/Rome")"),
            layout(R"("size": "24h", "every": "1h", "timezone": "Europe/Rome")"));
}

TEST(calendar_windows, refuse_mistakes) {
  expect_refused(
      "aggregate", {.timed = true},
      {{R"({"window": {"size": "1d", "timezone": "Europe/Berlinn"}})",
        "'window.timezone': unknown time zone 'Europe/Berlinn'"},
       {R"({"window": {"size": "1d", "time_zone": "UTC"}})", "did you mean 'timezone'?"},
       {R"({"window": {"timezone": "UTC"}})", "size"},
       {R"({"window": {"size": "1month"}})", "3mo or 1y, not '1month'"},
       {R"({"window": {"size": "1M"}})", "3mo or 1y, not '1M'"},
       {R"({"window": {"size": "1.5y"}})", "a whole number of months or years"},
       {R"({"window": {"size": "-1mo"}})", "a whole number of months or years"},
       {R"({"window": {"size": "251y"}})", "up to 250y"},
       {R"({"window": {"size": "0mo"}})", "at least 1mo"},
       {R"({"window": {"size": "1mo", "every": "1y"}})", "is longer than `size`"},
       {R"({"window": {"size": "30d", "every": "1mo"}})", "can be longer than `size`"},
       {R"({"window": {"size": "1mo", "every": "30d"}})", "can be longer than `size`"},
       {R"({"window": {"size": "1mo", "every": "1h"}})", "must be whole days"},
       {R"({"window": {"size": "7d", "offset": "1mo"}})", "only if windows start every so many months"},
       {R"({"window": {"gap": "1mo"}})", "give it in days"},
       {R"({"window": {"gap": "1d", "timezone": "UTC"}})", "does not go with `gap`"}});
}

}  // namespace
}  // namespace meander::test
