#include <meander/time.hpp>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

TEST(time, reads_every_spelling_that_has_one_meaning) {
  struct example {
    const char *text, *expected, *format = "", *zone = "";
  };
  for (const example& each : std::initializer_list<example>{
           {"2017-01-05", "2017-01-05T00:00:00Z"},
           {"2017-01-05T12:30:45.250Z", "2017-01-05T12:30:45.250Z"},
           {"2017-01-05 12:30:45,123456+05:30", "2017-01-05T07:00:45.123Z"},
           {"20170105T123045-0100", "2017-01-05T13:30:45Z"},
           {"2017/1/5 9:05", "2017-01-05T09:05:00Z"},
           {"05.01.2017", "2017-01-05T00:00:00Z"},
           {"25/01/2017 12:00 AM", "2017-01-25T00:00:00Z"},
           {"1/25/2017 1:02:03 pm", "2017-01-25T13:02:03Z"},
           {"Thu, 05 Jan 2017 12:00:00 GMT", "2017-01-05T12:00:00Z"},
           {"January 5th, 2017", "2017-01-05T00:00:00Z"},
           {"5-Jan-17", "2017-01-05T00:00:00Z"},
           {"2016-02-29T24:00", "2016-03-01T00:00:00Z"},
           {"1483574400000", "2017-01-05T00:00:00Z"},
           {"-1", "1969-12-31T23:59:59.999Z"},
           {"0001-01-01", "0001-01-01T00:00:00Z"},
           {"9999-12-31T23:59:59Z", "9999-12-31T23:59:59Z"},
           {"03/04/2017", "2017-04-03T00:00:00Z", "%d/%m/%Y"},
           {"03/04/17 01:00:00.5", "2017-03-04T01:00:00.500Z", "%D %T"},
           {"05/Jan/2017:12:00:00 +0100", "2017-01-05T11:00:00Z", "%d/%b/%Y:%T %z"},
           {"1483574400.25", "2017-01-05T00:00:00.250Z", "%s"},
           {"Thurs 7 Sept 2017 24:00", "2017-09-08T00:00:00Z", "%a %e %b %Y %R"},
           {"07SEP2017T1:02:03.5\u202fp.m.", "2017-09-07T13:02:03.500Z", "%d%b%YT%I:%M:%S %p"},
           {"060 5% 0476", "0476-02-29T05:00:00Z", "%j %H%% %Y"},
           {"2016 366", "2016-12-31T00:00:00Z", "%Y %j"},
           {"2017-07-01 12:00", "2017-07-01T16:00:00Z", "", "America/New_York"},
           {"2017-11-05 01:30", "2017-11-05T05:30:00Z", "", "America/New_York"},
           {"2017-03-12 02:30", "2017-03-12T07:30:00Z", "", "America/New_York"},
           {"2017-07-01T12:00:00Z", "2017-07-01T12:00:00Z", "", "Europe/Rome"},
           {"2040-07-01 12:00", "2040-07-01T10:00:00Z", "", "Europe/Rome"},
           {"2040-01-01 12:00", "2040-01-01T01:00:00Z", "", "Australia/Sydney"},
           {"9999-07-01 12:00", "9999-07-01T16:00:00Z", "", "America/New_York"},
           {"1969-07-01 12:00:00.250", "1969-07-01T16:00:00.250Z", "", "America/New_York"},
           {"2017-03", "2017-03-01T00:00:00Z", "%Y-%m"},
           {"2017-07-01", "2017-06-30T22:00:00Z", "", "+02:00"},
       }) {
    EXPECT_EQ(format_time(parse_time(each.text, each.format, each.zone)), each.expected) << each.text;
  }
  EXPECT_EQ(parse_time("2017-01-05"), 1'483'574'400'000);
}

TEST(time, refuses_what_is_ambiguous_or_impossible) {
  for (const char* text :
       {"03/04/2017", "1/2/17", "", "2017", "12:30", "2017-01-05 12:00 CST", "2017-01-055"}) {
    EXPECT_TRUE(mentions(error_of<record_error>([&] { parse_time(text); }), "time_format")) << text;
  }
  for (const char* text : {"2017-02-29", "2017-13-01", "2017-01-05T25:00:00Z", "9223372036854775807"}) {
    EXPECT_THROW(parse_time(text), record_error) << text;
  }
  for (const char* text :
       {"5/1/17 12:00 UTC", "5/1/2017 12:00 EST", "5/13/2017 12:00 UTC", "5/1/2017 12:00 UTC?"})
    EXPECT_THROW(parse_time(text, "%d/%m/%Y %R %Z"), record_error) << text;
  for (const auto& [text, format] : {std::pair("1052017", "%m%d%Y"),
                                     {"201701051275", "%Y%m%d%H%M%S"},
                                     {"05/01/24 0024", "%d/%m/%Y %H%M"},
                                     {"5/1/7", "%d/%m/%y"},
                                     {"Monkey 2017-01-02", "%a %F"}})
    EXPECT_THROW(parse_time(text, format), record_error) << text;
  for (const char* wrong :
       {R"({"time": "t", "timezone": "Mars/Olympus"})", R"({"time": "t", "time_format": "%K"})",
        R"({"time": "t", "time_format": "yyyy-MM-dd"})", R"({"max_delay": "1s"})"}) {
    EXPECT_THROW(time_reader::from(options_of(wrong)), job_error) << wrong;
  }
}

TEST(time, refuses_a_format_that_leaves_a_part_to_be_made_up) {
  for (const auto& [format, part] :
       std::initializer_list<std::pair<const char*, const char*>>{{"%b %d %T", "no year"},
                                                                  {"%H:%M", "no year"},
                                                                  {"%d/%m %%Y", "no year"},
                                                                  {"%Y-%M-%d", "no month"},
                                                                  {"%Y-%m %H", "no day"},
                                                                  {"%F %M:%S", "no hour"},
                                                                  {"%F %H:%S", "no minute"},
                                                                  {"%F %I:%M", "no AM or PM"}}) {
    const std::string_view given = format;
    EXPECT_TRUE(mentions(error_of<record_error>([&] { parse_time("", given); }), part));
  }
}

TEST(time, knows_zones_by_name_alone) {
  for (const char* zone :
       {"localtime", "/usr/share/zoneinfo/UTC", "Europe/../UTC", "libc:localtime", "Europe"})
    EXPECT_TRUE(
        mentions(error_of<record_error>([&] { parse_time("2017-01-05", "", zone); }), "unknown time zone"));
}

TEST(time_reader, finds_nested_and_dotted_fields_in_every_shape) {
  auto reader = time_reader::from(options_of(R"({"time": "p.time", "max_delay": "2s"})")).value();
  EXPECT_EQ(reader.rule().max_delay.count(), 2000);
  const auto rows = table_of("{\"p\": {\"time\": 5}}\n{\"a\": 1, \"p.time\": \"1970-01-02\"}\n{\"p\": 3}");
  EXPECT_EQ(reader.read(*rows, 0), 5);
  EXPECT_EQ(reader.read(*rows, 1), 86'400'000);
  EXPECT_THROW(reader.read(*rows, 2), record_error);
  EXPECT_EQ(reader.read(*table_of(R"({"x": 1, "p": {"time": 7}})"), 0), 7);
}

}  // namespace
}  // namespace meander::test
