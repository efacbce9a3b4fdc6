// Times that can be read only in the light of the others in their column.

#include <meander/catalog.hpp>
#include <meander/time.hpp>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

using texts = std::vector<std::string>;

std::string column_of(const texts& cells) {
  std::string csv = "t,n\n";
  for (const std::string& cell : cells) csv += cell + ",1\n";
  return csv;
}

class dated_source : public testing::Test {
 protected:
  void read_from(const std::string& path, const std::string& more = "") {
    design_ =
        configure(file_source_type(), R"({"time": "t", "path": ")" + path + '"' + more + "}", {}, &disk_);
    position_.clear();
  }

  /// Reads up to `limit` records with a new source, as after a crash.
  source_output step(std::size_t limit) {
    const auto source = design_.make_source({.files = &disk_});
    if (!position_.empty()) source->restore(position_);
    source->start();
    source_output out;
    source->read(limit, out);
    position_ = source->position();
    return out;
  }

  /// The times and reasons of the next `count` records, with a crash before each.
  texts next(std::size_t count) {
    texts found;
    for (std::size_t tries = 0; found.size() < count && tries < 10 * count; ++tries) {
      const source_output out = step(1);
      for (const timestamp time : out.times) found.push_back(format_time(time));
      for (const auto& bad : out.rejected) found.push_back(bad.reason);
    }
    return found;
  }

  /// In UTC, these times of the night on which the clocks of Paris went back from 03:00 to 02:00.
  std::string autumn(const texts& clock_times, const std::string& more = "") {
    texts cells;
    for (const std::string& each : clock_times) cells.push_back("2023-10-29 " + each);
    disk_.put("a.csv", column_of(cells));
    read_from("a.csv", R"(, "timezone": "Europe/Paris")" + more);
    const source_output at_once = step(100);
    const std::string end = std::exchange(position_, "");
    std::string found;
    for (const timestamp time : at_once.times) {
      EXPECT_EQ(next(1), texts{format_time(time)});
      found += format_time(time).substr(11, 5) + " ";
    }
    EXPECT_EQ(position_, end);
    return found;
  }

  simulated_files disk_;
  blueprint design_;
  std::string position_;
};

TEST_F(dated_source, takes_the_order_of_day_and_month_from_a_clear_date_however_late) {
  for (const auto& [clear, meant] :
       {std::pair("01/13/2017", "2017-01-12T00:00:00Z"), std::pair("13/12/2017", "2017-12-01T00:00:00Z")}) {
    texts cells(10'000, "01/12/2017");
    cells.insert(cells.end(), {"31/02/2017", clear});
    disk_.put("a.csv", column_of(cells));
    read_from("a.csv");
    EXPECT_EQ(next(2), texts(2, meant));
  }
}

TEST_F(dated_source, rejects_a_date_of_the_other_order_and_one_that_nothing_settles) {
  disk_.put("a.csv", column_of({"25/01/2017", "01/26/2017", "01/02/2017"}));
  read_from("a.csv");
  const texts found = next(3);
  EXPECT_TRUE(mentions(found.at(1), "'01/26/2017' does not have the day first"));
  EXPECT_EQ(found.at(2), "2017-02-01T00:00:00Z");

  disk_.put("a.csv", column_of({"01/01/2017", "01/02/2017", "05.01.2017", "25 Jan 2017"}));
  read_from("a.csv");
  EXPECT_TRUE(mentions(next(2).at(1), "may have the day or the month first"));
}

TEST_F(dated_source, has_one_order_for_all_its_files) {
  disk_.put("1.jsonl", R"({"t": "01/12/2017"})");
  disk_.put("2.jsonl", R"({"t": "01/13/2017"})");
  disk_.put("3.jsonl", R"({"t": "02/01/2017"})");
  read_from("*.jsonl");
  EXPECT_EQ(next(3), (texts{"2017-01-12T00:00:00Z", "2017-01-13T00:00:00Z", "2017-02-01T00:00:00Z"}));
}

TEST_F(dated_source, looks_ahead_in_what_a_followed_file_or_standard_input_has_so_far) {
  const std::string csv = column_of({"01/12/2017", "01/13/2017"});
  disk_.put("a.csv", csv);
  read_from("a.csv", R"(, "follow": true, "poll": "0ms")");
  EXPECT_EQ(next(2), (texts{"2017-01-12T00:00:00Z", "2017-01-13T00:00:00Z"}));
  disk_.append("a.csv", "02/01/2017,1\n");
  EXPECT_EQ(next(1), texts{"2017-02-01T00:00:00Z"});

  disk_.put("b.csv", column_of({"01/12/2017"}));
  read_from("b.csv", R"(, "follow": true, "poll": "0ms")");
  EXPECT_TRUE(mentions(next(1).at(0), "time_format"));

  disk_.standard_input = {csv};
  read_from("-");
  EXPECT_EQ(next(1), texts{"2017-01-12T00:00:00Z"});
}

TEST_F(dated_source, passes_through_the_repeated_hour_through_any_crash) {
  EXPECT_EQ(autumn({"01:30", "02:00", "02:30", "02:00", "02:30", "03:00"}),
            "23:30 00:00 00:30 01:00 01:30 02:00 ");
  EXPECT_EQ(autumn({"02:00", "02:30", "02:00", "02:30"}, R"(, "max_delay": "1d")"),
            "00:00 00:30 01:00 01:30 ");
  EXPECT_EQ(autumn({"02:40", "02:20", "02:50"}), "00:40 01:20 01:50 ");
  // Hourly, of one series and of two.
  EXPECT_EQ(autumn({"01:00", "02:00", "02:00", "03:00"}), "23:00 00:00 01:00 02:00 ");
  EXPECT_EQ(autumn({"01:00", "01:00", "02:00", "02:00", "02:00", "02:00"}),
            "23:00 23:00 00:00 00:00 01:00 01:00 ");
  // Newest first.
  EXPECT_EQ(autumn({"03:00", "02:30", "02:00", "02:30", "02:00", "01:30"}),
            "02:00 01:30 01:00 00:30 00:00 23:30 ");
  EXPECT_EQ(autumn({"03:00", "02:00", "02:00", "01:00"}), "02:00 01:00 00:00 23:00 ");
  // One series after another.
  EXPECT_EQ(autumn({"02:30", "02:00", "03:00", "01:30", "02:30", "02:00"}),
            "00:30 01:00 02:00 23:30 00:30 01:00 ");
}

TEST_F(dated_source, takes_neither_equal_times_nor_slight_disorder_for_the_change_of_clocks) {
  EXPECT_EQ(autumn({"01:30", "02:00", "02:00", "02:30", "02:30"}), "23:30 00:00 00:00 00:30 00:30 ");
  EXPECT_EQ(autumn({"02:10:05", "02:09:58", "02:00:01", "02:59:59"}, R"(, "max_delay": "15m")"),
            "00:10 00:09 00:00 00:59 ");
  EXPECT_EQ(autumn({"02:59:58", "02:00:01", "02:59:59", "02:00:02"}), "00:59 01:00 00:59 01:00 ");
}

TEST_F(dated_source, repeats_the_positions_of_version_0_1_0_when_it_goes_on_from_one) {
  disk_.put("a.csv", column_of({"25/01/2017", "26/01/2017"}));
  // Without `time`, a position is as that version wrote it.
  design_ = configure(file_source_type(), R"({"path": "a.csv"})", {}, &disk_);
  step(1);
  const std::string first = position_;
  step(1);
  const std::string second = position_;
  read_from("a.csv");
  position_ = first;
  EXPECT_EQ(next(1), texts{"2017-01-26T00:00:00Z"});
  EXPECT_EQ(position_, second);
}

TEST(time_history, reads_each_time_of_one_minute_as_it_would_alone) {
  const timestamp minute = 1'483'617'600'000;
  for (const auto& [rest, expected] :
       std::vector<std::pair<std::string, timestamp>>{{":59.250Z", 59'250},
                                                      {":01", 1000},
                                                      {":02.003", 2003},
                                                      {":60Z", 60'000},
                                                      {":03Z", 3000},
                                                      {":04+01:00", 4000 - 3'600'000},
                                                      {":05.5Z", 5500}})
    EXPECT_EQ(parse_time("2017-01-05T12:00" + rest), minute + expected) << rest;
  EXPECT_EQ(parse_time("2017-01-05T12:00:06", "", "Europe/Rome"), minute + 6000 - 3'600'000);
  for (const std::string rest : {":61Z", ":0xZ", ":01.00xZ", ":01ZZ"})
    EXPECT_THROW(parse_time("2017-01-05T12:00" + rest), record_error) << rest;
}

TEST(time_history, is_part_of_the_state_of_a_map_until_its_field_changes) {
  catalog types;
  add_builtins(types);
  operation_driver task(configure(*types.find("map"), R"({"time": "t", "timezone": "Europe/Paris"})"));
  task.process(R"({"t": "10/29/2023 02:30"})");
  task.save();
  task.restart();
  EXPECT_EQ(task.process("{\"t\": \"10/29/2023 02:00\"}\n{\"t\": \"11/01/2023\"}").times,
            (std::vector{parse_time("2023-10-29T01:00:00Z"), parse_time("2023-10-31T23:00:00Z")}));
  task.set(configure(*types.find("map"), R"({"time": "u"})"));
  EXPECT_EQ(task.process(R"({"u": "11/01/2023"})").rejected.size(), 1U);
}

}  // namespace
}  // namespace meander::test
