// How a file source gives cells their types.

#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include <meander/decimal.hpp>

#include "tests/support/random_numbers.hpp"
#include "tests/unit/actors/connectors/file_source_fixture.hpp"

namespace meander::test {
namespace {

TEST_F(file_source, gives_cells_their_meaning) {
  struct example {
    const char *csv, *rows, *options = "";
  };
  for (const example& each : std::initializer_list<example>{
           {"a,b,c\n,\"\",\"x\"\"\ny\"\n", R"({"a": null, "b": "", "c": "x\"\ny"})"},
           {"a,a,,a_2,b\n1,2,3,4,5\n", R"({"a": 1, "a_3": 2, "column_3": 3, "a_2": 4, "b": 5})"},
           {"a,b,c\n-9223372036854775808,9223372036854775808,0.30000000000000004\n",
            R"({"a": -9223372036854775808, "b": "9223372036854775808", "c": 0.30000000000000004})"},
           {"a,b,c,d\n+4930123,12E3,5\" nail,NA\n",
            R"({"a": "+4930123", "b": "12E3", "c": "5\" nail", "d": "NA"})"},
           {"a,b\n1,x\nNA,y\n", "{\"a\": 1, \"b\": \"x\"}\n{\"a\": null, \"b\": \"y\"}"},
           {"name\nAnn\nBob\n", "{\"name\": \"Ann\"}\n{\"name\": \"Bob\"}"},
           {"a,b,c,d\n007,1,2,Yes\n", R"({"a": 7, "b": "1", "c": 2.0, "d": true})",
            R"("types": {"a": "int", "b": "text", "c": "float", "d": "bool"})"},
           {"a;b\n1.234,5;1.234\n", R"({"a": 1234.5, "b": 1234})", R"("decimal": "comma")"},
           {"1,2.5\n", R"({"x": 1, "y": 2.5})", R"("columns": ["x", "y"])"},
           {"x,y\n1,2\n3,4\n", R"({"1": 3, "2": 4})", R"("header_line": 2)"},
           {"a,b\n\"2,470.5\",10.0.0.1\n", R"({"a": 2470.5, "b": "10.0.0.1"})"},
           {"a,b\n\"2,500,100\",\"4,300\"\n", R"({"a": 2500100, "b": 4300})"},
           {"a;b;c\n2.500.100;4.300;10.100.200.100\n", R"({"a": 2500100, "b": 4300, "c": "10.100.200.100"})"},
           {R"({"a": "2,500,100"})", R"({"a": 2500100})", R"("format": "jsonl", "types": {"a": "int"})"},
           {"a,b\n'x,''y''z',\"z\"\n", R"({"a": "x,'y'z", "b": "\"z\""})", R"("quote": "'")"},
           {"a,b\n\"x,y\"\n", R"({"a": "\"x", "b": "y\""})", R"("quote": "none")"},
           {"a,b\n"
            R"("x\",""\\","C:\new")",
            R"({"a": "x\",\"\\", "b": "C:\\new"})", R"("escape": "\\")"},
           {"a,b\n", ""},
           {"", ""},
           {"a\n\n", "{\"line\": \"a\"}\n{\"line\": \"\"}", R"("format": "lines")"},
           {R"({"a": "1", "b": 2})", R"({"a": 1, "b": "2"})",
            R"("format": "jsonl", "types": {"a": "int", "b": "text"})"},
       }) {
    const reading got = read("a.csv", each.csv, each.options);
    EXPECT_EQ(got.rows, compact(each.rows)) << each.csv;
    EXPECT_EQ(got.rejections, "") << each.csv;
  }
  EXPECT_EQ(read("a.csv", "day\n20170105\n", R"("time": "day")").times,
            std::vector<timestamp>{1'483'574'400'000});
}

TEST_F(file_source, doubts_numeric_times_that_seem_not_to_be_milliseconds) {
  for (const auto& [number, format] :
       std::initializer_list<std::pair<std::string, std::string>>{{"1483574400", "%s"},
                                                                  {"2017010500", "%Y%m%d%H"},
                                                                  {"201701050000", "%Y%m%d%H%M"},
                                                                  {"20170105000000", "%Y%m%d%H%M%S"}}) {
    for (const auto& file :
         {std::pair("a.csv", "t\n" + number + "\n"), std::pair("a.jsonl", "{\"t\": " + number + "}\n")}) {
      EXPECT_TRUE(mentions(error_of<std::exception>([&] { read(file.first, file.second, R"("time": "t")"); }),
                           '"' + format + '"'))
          << file.second;
      EXPECT_EQ(read(file.first, file.second, R"("time": "t", "time_format": ")" + format + '"').times,
                std::vector<timestamp>{1483574400'000});
    }
  }
  EXPECT_TRUE(mentions(
      error_of<std::exception>([&] { read("a.jsonl", R"({"t":20170105})", R"("time": "t")"); }), "%Y%m%d"));
}

TEST_F(file_source, takes_numbers_that_may_well_be_milliseconds_as_such) {
  for (const std::vector<timestamp>& times : std::vector<std::vector<timestamp>>{
           {0, 1, 1483574400}, {42736, 1950, 7}, {0, 42736}, {2000, 30'000}, {1, 864'000'000}}) {
    std::string csv = "t\n";
    for (const timestamp time : times) csv += std::to_string(time) + "\n";
    EXPECT_EQ(read("a.csv", csv, R"("time": "t")").times, times);
  }
}

TEST_F(file_source, rejects_a_leap_from_milliseconds_to_seconds) {
  EXPECT_TRUE(mentions(
      error_of<std::exception>([&] { read("a.csv", "t\n-1\n1704067200\n", R"("time": "t")"); }), "%s"));
  EXPECT_TRUE(mentions(read("a.csv", "t\n1704067200000\n1704067200\n", R"("time": "t")").rejections, "%s"));
}

TEST_F(file_source, refuses_distant_years_months_and_days_in_a_field_so_named) {
  for (const auto& each : std::vector<std::array<std::string, 3>>{
           {"year", "1659", "%Y"}, {"month", "165901", "%Y%m"}, {"date", "56001", "day counts"}}) {
    const auto read_it = [&] {
      read("a.csv", each[0] + "\n" + each[1] + "\n", R"("time": ")" + each[0] + '"');
    };
    EXPECT_TRUE(mentions(error_of<std::exception>(read_it), each[2])) << each[1];
  }
}

TEST_F(file_source, refuses_a_column_of_years_months_or_days_whatever_its_name) {
  for (const auto& [one, other, cause] : std::vector<std::array<std::string, 3>>{
           {"2000", "1950", "%Y"}, {"201701", "201702", "%Y%m"}, {"42700", "18264", "day counts"}}) {
    for (const auto& file : {std::pair("a.csv", "t\n" + one + "\n" + other + "\n"),
                             std::pair("a.jsonl", "{\"t\":" + one + "}\n{\"t\":" + other + "}\n")}) {
      EXPECT_TRUE(
          mentions(error_of<std::exception>([&] { read(file.first, file.second, R"("time": "t")"); }), cause))
          << file.second;
    }
  }
}

TEST_F(file_source, leaves_the_decimal_mark_open_until_a_fraction_shows_it) {
  const std::string start = "n;pad\n" + repeated("980;" + std::string(4000, 'x') + "\n", 1100) + "1.234;x\n";
  for (const std::string fraction : {"12,5", "12.5"}) {
    prepare("a.csv", start + fraction + ";x\n");
    const reading got = drain(open());
    EXPECT_TRUE(mentions(got.rejections, "line 1102: '1.234' in column 'n' may be a fraction or"));
    EXPECT_TRUE(got.rows.ends_with(compact(R"({"n": 12.5, "pad": "x"})")));
  }
}

TEST_F(file_source, tells_numbers_from_text_among_quoted_cells) {
  EXPECT_EQ(read("a.csv", "a,b,c\n1,\"1\",0\n\"\",\"\",0\n").rows,
            compact("{\"a\": 1, \"b\": \"1\", \"c\": 0}\n{\"a\": null, \"b\": \"\", \"c\": 0}"));
  const char* list_or_fraction = "a,b\nx,\"12,5\"\n";
  EXPECT_EQ(read("a.csv", list_or_fraction).rows, compact(R"({"a": "x", "b": "12,5"})"));
  EXPECT_EQ(read("a.csv", list_or_fraction, R"("decimal": "comma")").rows,
            compact(R"({"a": "x", "b": 12.5})"));
}

TEST_F(file_source, holds_to_column_types_beyond_the_sample) {
  const std::string filler = repeated("1,1,," + std::string(4000, 'x') + "\n", 1100);
  prepare("a.csv", "n,code,late,pad\n" + filler + "4.5,1,7,x\n1,0123,8,x\n2.0,1,word,x\n3.0,1,9,x\n");
  const reading got = drain(open(), 367, true);
  EXPECT_TRUE(got.rows.ends_with(compact(R"({"n": 4.5, "code": 1, "late": 7, "pad": "x"}
                                            {"n": 3, "code": 1, "late": 9, "pad": "x"})")));
  EXPECT_TRUE(mentions(got.rejections, "line 1103: '0123' in column 'code'"));
  EXPECT_TRUE(mentions(got.rejections, "line 1104: 'word' in column 'late'"));
  EXPECT_TRUE(got == drain(open(), 367));
}

TEST_F(file_source, reads_numbers_as_spreadsheets_and_python_write_them) {
  const std::string expected = compact("{\"a\": 1234.5, \"b\": 7}\n{\"a\": -0.5, \"b\": 1500}");
  for (const char* text : {"a,b\n\"1,234.5\",7\n\u22120.5,\"1,500\"\n", "a;b\n1.234,5;7\n-0,5;1.500\n",
                           "a;b\n1\u00a0234,5;7\n-0,5;1\u00a0500\n"}) {
    EXPECT_EQ(read("a.csv", text).rows, expected) << text;
  }
  const reading got = read("a.jsonl", R"({"a": [NaN], "b": "\" NaN"})"
                                      "\n"
                                      R"({"a": -Infinity})");
  EXPECT_EQ(got.rows, compact(R"({"a": [null], "b": "\" NaN"})"));
  EXPECT_TRUE(mentions(got.rejections, "line 2: malformed JSON: Infinity is not"));
}

TEST_F(file_source, keeps_every_digit_of_a_long_number) {
  const std::string filler = repeated("1,0.5," + std::string(4000, 'x') + "\n", 1100);
  const reading got =
      read("a.csv", "n,f,pad\n" + filler + "25000000000000000000,0.12345678901234567890,x\n" +
                        "1.00000000000000000001,9007199254740993,x\n025000000000000000000,1,x\n");
  EXPECT_TRUE(got.rows.ends_with(R"({"n":25000000000000000000,"f":0.12345678901234567890,"pad":"x"}
{"n":1.00000000000000000001,"f":9007199254740993,"pad":"x"}
)"));
  EXPECT_TRUE(mentions(got.rejections, "'025000000000000000000' in column 'n'"));
  EXPECT_EQ(read("a.csv", "a;b\n\u22121.234,567890123456789012;1,5e400\n").rows,
            "{\"a\":-1234.567890123456789012,\"b\":1.5e400}\n");
  EXPECT_EQ(read("a.jsonl", R"({"a":25000000000000000001,"b":0.10000000000000001})",
                 R"("types": {"a": "text", "b": "float"})")
                .rows,
            compact(R"({"a":"25000000000000000001","b":0.1})"));
  EXPECT_TRUE(mentions(read("a.csv", "a\n1.00000000000000000001\n", R"("types": {"a": "int"})").rejections,
                       "is not an integer"));
}

TEST_F(file_source, rounds_long_numbers_for_a_job_that_version_0_1_0_began) {
  prepare("a.jsonl", R"({"a":[18446744073709551615,{"b":0.10000000000000001}]})");
  auto source = plan_.make_source({.files = &disk_, .rounds_numbers = true});
  source->start();
  EXPECT_EQ(drain(std::move(source)).rows, compact(R"({"a":["18446744073709551615",{"b":0.1}]})"));
}

TEST_F(file_source, gives_back_every_declared_decimal_as_a_sink_wrote_it) {
  auto rows = std::make_shared<table>();
  rows->add_shape(std::make_shared<const shape>(shape{"d"}));
  std::mt19937_64 random(1);
  for (std::size_t row = 0; row < 1000; ++row)
    rows->add_row(0)[0] =
        parse_decimal(row == 0 ? "1.5e400" : random_decimal(random, row % 50), rows->memory()).value();
  for (const std::string name : {"a.csv", "a.jsonl", "a.json"}) {
    operation_driver sink(configure(file_sink_type(), R"({"path": ")" + name + "\"}"), {.files = &disk_});
    sink.process({.rows = rows});
    sink.finish();
    EXPECT_TRUE(read(name, disk_.get(name), R"("types": {"d": "decimal"})").rows == json_lines(rows)) << name;
  }
  const reading got = read("a.csv", "d;e\n1.234,50;x\nNA;x\nfree;x\n", R"("types": {"d": "decimal"})");
  EXPECT_EQ(got.rows, "{\"d\":1234.50,\"e\":\"x\"}\n{\"d\":null,\"e\":\"x\"}\n");
  EXPECT_TRUE(mentions(got.rejections, "'free' in column 'd' is not a number"));
}

TEST_F(file_source, reads_declared_timestamps_to_the_microsecond) {
  const std::string declared = R"("types": {"t": "timestamp"})";
  const reading timed =
      read("a.csv", "t\n05/01/2017 01:00:00.001002\n",
           declared + R"(, "time": "t", "time_format": "%d/%m/%Y %T", "timezone": "Europe/Rome")");
  EXPECT_EQ(timed.rows, compact(R"({"t":"2017-01-05T00:00:00.001002Z"})"));
  EXPECT_EQ(timed.times, std::vector<timestamp>{1'483'574'400'001});
  EXPECT_EQ(read("a.jsonl", R"({"t":1483574400.001002})", declared + R"(, "time_format": "%s")").rows,
            timed.rows);

  const reading got = read("a.csv", "t,n\n20170105,1\n1483574400000,2\n,3\n1483574400,4\nsoon,5\n", declared);
  EXPECT_EQ(got.rows, compact(R"({"t":"2017-01-05T00:00:00Z","n":1}
                                 {"t":"2017-01-05T00:00:00Z","n":2}
                                 {"t":null,"n":3})"));
  EXPECT_TRUE(mentions(got.rejections, "\"%s\""));
  EXPECT_TRUE(mentions(got.rejections, "column 't' is declared a timestamp: 'soon' is not a time"));
  for (const std::string days : {"42736", "42700.5"})
    EXPECT_TRUE(mentions(read("a.csv", "t\n" + days + "\n", declared).rejections, "day counts"));
}

TEST_F(file_source, gives_back_every_number_that_a_sink_wrote) {
  auto rows = std::make_shared<table>();
  rows->add_shape(std::make_shared<const shape>(shape{"whole", "real"}));
  const auto add = [&](std::int64_t whole, double real) {
    if (std::isfinite(real))
      std::ranges::copy(std::array{value::integer(whole), value::real(real)}, rows->add_row(0).begin());
  };
  for (const double real : {0.0, -0.0, 0.1, 1e15, 1e16, 1e22, 1e23, 5e-324, DBL_MIN, DBL_MAX})
    add(INT64_MIN, real);
  add(INT64_MAX, 9007199254740992.0);
  std::mt19937_64 random(1);
  for (int row = 0; row < 2000; ++row) {
    const auto whole = static_cast<std::int64_t>(random()) >> row % 64;
    add(whole, row % 2 == 0 ? std::bit_cast<double>(random()) : static_cast<double>(whole) / 1000);
  }
  std::string expected;
  rows->encode(expected);

  for (const std::string name : {"a.csv", "a.tsv", "a.jsonl", "a.json"}) {
    operation_driver sink(configure(file_sink_type(), R"({"path": ")" + name + "\"}"), {.files = &disk_});
    sink.process({.rows = rows});
    sink.finish();
    prepare(name, disk_.get(name));
    source_output out;
    open()->read(rows->size(), out);
    std::string bits;
    out.rows->encode(bits);
    EXPECT_TRUE(bits == expected) << name;
  }
}

}  // namespace
}  // namespace meander::test
