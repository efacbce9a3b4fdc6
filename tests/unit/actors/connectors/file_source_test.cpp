#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <random>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

using namespace std::string_literals;

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

struct reading {
  std::string rows;
  std::string rejections;
  std::vector<std::uint64_t> places;
  std::vector<timestamp> times;
  std::vector<std::string> positions;

  bool operator==(const reading&) const = default;
};

class file_source : public testing::Test {
 protected:
  void prepare(const std::string& name, std::string_view bytes, const std::string& more_options = "") {
    if (name != "-") disk_.put(name, bytes);
    const std::string given =
        R"({"path": ")" + name + (more_options.empty() ? "\"" : "\", ") + more_options + "}";
    plan_ = configure(file_source_type(), given, {}, &disk_);
  }

  std::unique_ptr<source_operation> open(const std::string& position = "", bool edited = false) {
    auto source = plan_.make_source({.files = &disk_, .edited = edited});
    if (!position.empty()) source->restore(position);
    source->start();
    return source;
  }

  reading drain(std::unique_ptr<source_operation> source, std::size_t limit = 100'000,
                bool restarting = false) {
    reading all;
    for (bool finished = false; !finished;) {
      all.positions.push_back(source->position());
      if (restarting) source = open(all.positions.back());
      source_output out;
      source->read(limit, out);
      EXPECT_LE(out.places.size() + out.rejected.size(), limit);
      all.rows += json_lines(out.rows);
      all.places.insert(all.places.end(), out.places.begin(), out.places.end());
      all.times.insert(all.times.end(), out.times.begin(), out.times.end());
      for (const auto& bad : out.rejected) {
        all.rejections += (bad.where.empty() ? plan_.describe_place(bad.place) : bad.where) + ": " +
                          bad.reason + " <" + bad.original + ">\n";
      }
      finished = out.finished;
    }
    return all;
  }

  reading read(const std::string& name, std::string_view bytes, const std::string& more_options = "") {
    prepare(name, bytes, more_options);
    return drain(open());
  }

  simulated_files disk_;
  blueprint plan_;
};

TEST_F(file_source, reads_one_table_however_it_was_saved) {
  const std::string expected = compact(R"({"site": "016", "name": "Köln €", "flow": 4.5}
                                          {"site": "170", "name": "b", "flow": 2470.0})");
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.csv", "site,name,flow\n016,Köln €,4.5\n170,b,2470\n"},
      {"a.CSV", "\xEF\xBB\xBFsite,name,flow\r\n016,Köln €,4.5\r\n170,b,2470"},
      {"a.csv", "site,name,flow\r016,Köln €,4.5\r170,b,2470\r"},
      {"a.csv", "site;name;flow\n016;Köln €;4,5\n170;b;2470\n;;\n"},
      {"a.csv", "sep=|\nsite|name|flow|\n016|Köln €|4.5|\n\n  \n170|b|2.47e+03|\n"},
      {"a.csv", "Flows,,\nExported,today\n\nsite, name, flow \n016, \"Köln €\", 4.5\n170, b, 2470\n"},
      {"a.csv", "\"site\",\"name\",\"flow\"\n\"016\",\"Köln €\",\"4.5\"\n\"170\",\"b\",\"2470\"\n"},
      {"a.tsv", utf16(u"\uFEFFsite\tname\tflow\r\n016\tKöln €\t4.5\r\n170\tb\t2470\r\n", false)},
      {"a.csv", utf16(u"\uFEFFsite,name,flow\n016,Köln €,4.5\n170,b,2470", true)},
      {"a.jsonl", "\xEF\xBB\xBF" + expected + "\r\n"},
      {"a.json", expected},
      {"a.jsonl.gz", gzipped(expected)},
      {"a.csv", gzipped("site,name,flow\n016,K") + gzipped("öln €,4.5\n170,b,2470") + std::string(9, '\0')},
      {"a.tsv.GZ", gzipped(utf16(u"\uFEFFsite\tname\tflow\n016\tKöln €\t4.5\n170\tb\t2470", false))},
      {"a.json", R"([{"site":"016","name":"Köln €","flow":4.5},{"site":"170","name":"b","flow":2470.0}])"},
      {"a.jsonl",
       "[\n{\"site\":\"016\",\n\"name\":\"Köln "
       "€\",\"flow\":4.5},\n{\"site\":\"170\",\"name\":\"b\",\"flow\":1,\"flow\":2470.0}\n]\n"},
  };
  for (const auto& [name, bytes] : files) {
    const reading got = read(name, bytes);
    EXPECT_EQ(got.rows, expected) << bytes;
    EXPECT_EQ(got.rejections, "") << bytes;
    EXPECT_TRUE(drain(open(), 1, true) == drain(open(), 1)) << bytes;
  }
}

TEST_F(file_source, reads_the_encoding_that_a_byte_order_mark_or_the_job_names) {
  struct example {
    std::string encoding, bytes, rows;
  };
  const std::string german = R"({"Straße": "Köln €"})";
  for (const example& each : std::initializer_list<example>{
           {"windows-1252",
            "Stra\xDF"
            "e\nK\xF6ln \x80\n",
            german},
           {"windows-1252",
            gzipped("Stra\xDF"
                    "e\nK\xF6ln \x80\n"),
            german},
           {"windows-1252", "\uFEFFStraße\nKöln €\n", german},
           {"windows-1252", utf16(u"\uFEFFStraße\nKöln €\n", true), german},
           {"windows-1252", "a\n\xC3\xA9\n", R"({"a": "Ã©"})"},
           {"UTF-8", "Straße\nKöln €\n", german},
           {"utf-16be", utf16(u"Straße\nKöln €", true), german},
           {"utf-8", "\xFF\xFE\0\0a\0\0\0\n\0\0\0\x0A\xF3\x01\0"s, R"({"a": "🌊"})"},
           {"cp1251", "a\n\xCF\xF0\xE8\xE2\xE5\xF2\n", R"({"a": "Привет"})"},
           // The second byte of this character is a '|'.
           {"cp932", "a|b\n\x83\x7C|x\ny|z\n", "{\"a\": \"ポ\", \"b\": \"x\"}\n{\"a\": \"y\", \"b\": \"z\"}"},
       }) {
    const reading got = read("a.csv", each.bytes, R"("encoding": ")" + each.encoding + '"');
    EXPECT_EQ(got.rows, compact(each.rows)) << each.bytes;
    EXPECT_EQ(got.rejections, "") << each.bytes;
    EXPECT_TRUE(drain(open(), 1, true) == drain(open(), 1)) << each.bytes;
  }
}

TEST_F(file_source, never_guesses_an_encoding) {
  const auto rejects_only_line_3 = [&](const std::string& bytes, const std::string& more = "") {
    const reading got = read("a.csv", bytes, more);
    EXPECT_EQ(got.places, (std::vector<std::uint64_t>{2, 4})) << bytes;
    EXPECT_TRUE(mentions(got.rejections, "`encoding")) << bytes;
    return got.rejections;
  };
  EXPECT_TRUE(mentions(rejects_only_line_3("a\nx\nK\xC3ln\ny\n"), "line 3: the record is not UTF-8"));
  EXPECT_TRUE(mentions(rejects_only_line_3("a\né\nK\xC3ln\ny\n"), "damaged"));
  rejects_only_line_3("a\nx\n\x81\ny\n", R"("encoding": "windows-1252")");
  rejects_only_line_3(utf16(u"\uFEFFa\nx\n\xD83C\ny\n", false));

  const auto refusal = [&](std::string_view bytes, const std::string& more = "") {
    return error_of<job_error>([&] { prepare("a.csv", bytes, more); });
  };
  EXPECT_TRUE(mentions(refusal("n,v\nx,1\n", R"("encoding": "utf-16le")"), "is `encoding` right"));
  EXPECT_TRUE(mentions(refusal("n\nC:\\tmp\n", R"("encoding": "shift_jis")"), "cp932"));
  EXPECT_TRUE(mentions(refusal("K\xF6ln\nx\n"), "line 1: the header is not UTF-8"));
  EXPECT_TRUE(mentions(refusal(utf16(u"a\nx\n", false)), "`encoding: utf-16le`"));
  EXPECT_TRUE(mentions(refusal("a\n", R"("encoding": "klingon")"), "'klingon' is not an encoding"));
  EXPECT_TRUE(mentions(refusal("a\n", R"("encoding": "ascii//IGNORE")"), "is not an encoding"));
}

TEST_F(file_source, goes_on_from_its_position_once_it_is_given_the_encoding) {
  // As in what version 0.1.0 saved, the position lies behind bytes that are not UTF-8.
  prepare("a.csv", "a\n\xE4\n\xF6\n\xFC\n");
  const std::string behind_two = drain(open(), 2).positions.at(1);
  plan_ = configure(file_source_type(), R"({"path": "a.csv", "encoding": "latin1"})", {}, &disk_);
  EXPECT_EQ(drain(open(behind_two, true)).rows, compact(R"({"a": "ü"})"));

  prepare("a.csv", utf16(u"a\nä\nö\nü\n", false), R"("encoding": "utf-16le")");
  const std::string in_utf16 = drain(open(), 2).positions.at(1);
  plan_ = configure(file_source_type(), R"({"path": "a.csv"})", {});
  EXPECT_TRUE(mentions(error_of([&] { open(in_utf16); }), "`encoding: utf-16le`"));
}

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

TEST_F(file_source, rejects_bad_rows_with_their_line_and_text) {
  const reading got = read("a.csv",
                           "t,x,note\n2017-01-01,1.5,\"two\nlines\"\n2017-01-02,oops,a\n2017-01-03,2\n"
                           "03/04/2017,3,b\n2017-01-04,4,\"open\n2017-01-05,5,c\n",
                           R"("time": "t")");
  EXPECT_EQ(got.places, (std::vector<std::uint64_t>{2, 8}));
  EXPECT_EQ(got.times, (std::vector<timestamp>{1'483'228'800'000, 1'483'574'400'000}));
  for (const char* part :
       {"a.csv line 4: 'oops' in column 'x'", "types", "<2017-01-02,oops,a>", "line 5: the row has 2 cells",
        "line 6: time field 't'", "line 7: a quote is never closed"}) {
    EXPECT_TRUE(mentions(got.rejections, part));
  }
  EXPECT_TRUE(mentions(read("a.csv", "a\n\xCF\xF0\xE8\xE2\xE5\xF2\n").rejections,
                       "not UTF-8; name the file's encoding, as in `encoding: windows-1252` <\\xCF"));
  EXPECT_TRUE(mentions(read("a.jsonl", "{}\n{\"a\":\n").rejections, "line 2: malformed JSON"));
  for (const char* thousands :
       {"a,b\n0.5,7\n0.5,\"1,500\"\n", "a;b\n0,5;7\n0,5;1.500\n", "a;b\n0,5;7\n0,5;1\u00a0500\n"}) {
    EXPECT_TRUE(mentions(read("a.csv", thousands).rejections, "`decimal: point`"));
  }
  EXPECT_TRUE(mentions(read("a.json", "[{}, 3]").rejections, "record 2: expected a JSON object"));
  EXPECT_TRUE(mentions(read("a.json", "[{},").rejections, "before its JSON array is closed"));
}

TEST_F(file_source, refuses_early_what_it_cannot_read) {
  const auto refusal = [&](std::string_view bytes, const std::string& more = "") {
    return error_of<job_error>([&] { prepare("gauges.csv", bytes, more); });
  };
  EXPECT_TRUE(mentions(refusal("date,x\n", R"("time": "dtae")"), "'date'"));
  EXPECT_TRUE(mentions(refusal("site,x\n", R"("types": {"sites": "text"})"), "'site'"));
  EXPECT_TRUE(mentions(refusal("a,1.5\nb,2.5\n"), "`columns`"));
  EXPECT_TRUE(mentions(refusal("\x1F\x8B\x08"), "gzip file whose end is missing"));
  EXPECT_TRUE(mentions(
      error_of<job_error>([&] { configure(file_source_type(), R"({"path": "gauge.csv"})", {}, &disk_); }),
      "'gauges.csv'"));
  EXPECT_TRUE(mentions(error_of([&] { read("a.csv", "date\n42740\n", R"("time": "date")"); }), "day counts"));
  EXPECT_TRUE(mentions(error_of([&] { read("a.csv", "a;b\n1.234;5\n"); }), "decimal"));
  EXPECT_EQ(plan_.fields, (std::vector<std::string>{"a", "b"}));
}

TEST_F(file_source, takes_neither_a_title_nor_data_for_the_header) {
  for (const auto& [csv, first_row] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Rainfall,,\nsite,2017,2018\nA,1,2\n", R"({"site": "A", "2017": 1, "2018": 2})"},
           {"site,,flow\nRhine,ok,NA\nMain,ok,3\n", R"({"site": "Rhine", "column_2": "ok", "flow": null})"},
           {"Exported,today,\nsite,name,flow\nA,b,3\n", R"({"site": "A", "name": "b", "flow": 3})"},
           {"River flows\n\nflow\n1\n2\n", R"({"flow": 1})"},
           {"Report, January\n\nsite,flow\nA,1\nB,2\n", R"({"site": "A", "flow": 1})"},
           {"# USGS, provisional\n# more\nsite,flow\nA,1\n", R"({"site": "A", "flow": 1})"},
           {"site,flow\nA,NA\nB,1\nC,2\n", R"({"site": "A", "flow": null})"},
           {"date,note\n2017-01-05,ice\n2017-01-06,1\n2017-01-07,2\n",
            R"({"date": "2017-01-05", "note": "ice"})"},
           {"site,2020,2010\nA,1,2\n", R"({"site": "A", "2020": 1, "2010": 2})"},
           {"site,1\nA,dry\n", R"({"site": "A", "1": "dry"})"},
           {",flow\nA,3\n", R"({"column_1": "A", "flow": 3})"},
           {"site,2017-01-05\nA,3\n", R"({"site": "A", "2017-01-05": 3})"},
       }) {
    EXPECT_TRUE(read("a.csv", csv).rows.starts_with(compact(first_row))) << csv;
  }
  for (const char* csv :
       {"Sites,\nname,city\nA,Bonn\n", "Rainfall,,\nsite,1,2\nA,1,2\n",
        "site,,flow\nRhine,ok,dry\nMain,ok,3\n", "2017-01-05,980\n2017-01-06,990\n",
        "03/04/2017,980\n04/04/2017,990\n", "Rhine;12,5\nMain;3,5\n",
        "Report, January 2017\nsite,flow\nA,1\nB,2\n", "River flows\nflow\n1\n2\n",
        "Flow, Virginia, 2017\ndate,site,flow\n2017-01-05,A,1\n2017-01-06,A,2\n",
        "1,Ann,980124\n2,Bob,819667\n", "Ann,1987\nBob,1990\n", "Ann,7\n", "Ann,1987,2001\nBob,1990,2012\n",
        "Ann,true\nBob,FALSE\n", "Station:,Dead Run\nNumber:,7\n\nsite,flow\nA,1\nB,2\n"}) {
    EXPECT_TRUE(mentions(error_of<job_error>([&] { prepare("a.csv", csv); }), "`header_line`")) << csv;
  }
  EXPECT_EQ(read("a.csv", "Sites,\nname,city\nA,Bonn\n", R"("header_line": 2)").rows,
            compact(R"({"name": "A", "city": "Bonn"})"));
}

TEST_F(file_source, tells_plain_tsv_from_quoted) {
  for (const auto& [tsv, titles] : std::initializer_list<std::pair<const char*, std::vector<std::string>>>{
           {"n\tt\n1\t\"Quiet\" Evenings\n", {R"(\"Quiet\" Evenings)"}},
           {"n\tt\n1\t\"Heroes\"\n2\tHeroes\n", {R"(\"Heroes\")", "Heroes"}},
           {"n\tt\n1\t\"open\n2\tb\n", {R"(\"open)", "b"}},
           {"n\tt\n1\t\"a, b\"\n2\tc\n", {"a, b", "c"}},
           {"n\tt\n1\t\"a\"\n2\t\"b\"\n", {"a", "b"}},
           {"\"n\"\t\"t\"\n1\t\"a\"\n2\tb\n", {"a", "b"}},
           {"n\tt\n1\t\"a\nb\"\n2\t\"\"\"c\"\"\"\n3\t\"d\"\n4\te\n", {R"(a\nb)", R"(\"c\")", "d", "e"}},
       }) {
    std::string expected;
    for (std::size_t row = 0; row < titles.size(); ++row)
      expected += R"({"n":)" + std::to_string(row + 1) + R"(,"t":")" + titles[row] + "\"}\n";
    const reading got = read("a.tsv", tsv);
    EXPECT_EQ(got.rows, expected) << tsv;
    EXPECT_EQ(got.rejections, "") << tsv;
    EXPECT_TRUE(drain(open(), 1, true) == drain(open(), 1)) << tsv;
  }
  EXPECT_EQ(read("a.tsv", "t\n\"Big\" Band\n").rows, compact(R"({"t": "\"Big\" Band"})"));
}

TEST_F(file_source, lets_the_first_quote_after_the_sample_settle_a_tsv_file) {
  const std::string start = "n\tt\n" + repeated("1\t" + std::string(4000, 'x') + "\n", 1100);
  prepare("a.tsv", start + "2\t\"Heroes\"\n3\t\"a, b\"\n");
  EXPECT_TRUE(drain(open(), 367, true).rows.ends_with(compact(R"({"n": 2, "t": "\"Heroes\""}
                                                                 {"n": 3, "t": "\"a, b\""})")));
  prepare("a.tsv", start + "2\t\"a\nb\"\n3\t\"c\"\n");
  EXPECT_TRUE(drain(open(), 367, true).rows.ends_with(compact(R"({"n": 2, "t": "a\nb"}
                                                                 {"n": 3, "t": "c"})")));
}

TEST_F(file_source, lets_no_quote_merge_tsv_rows_unnoticed) {
  const char* tsv = "n\tt\n1\t\"open\n2\tb\n3\t12\"\n";
  const reading got = read("a.tsv", tsv);
  EXPECT_TRUE(mentions(got.rejections, "line 2: a quote would join lines"));
  EXPECT_EQ(got.places, (std::vector<std::uint64_t>{3, 4}));
  EXPECT_EQ(read("a.tsv", tsv, R"("quote": "none")").places, (std::vector<std::uint64_t>{2, 3, 4}));
  EXPECT_EQ(read("a.tsv", tsv, R"("quote": "\"")").rows, compact(R"({"n": 1, "t": "open\n2\tb\n3\t12"})"));
}

TEST_F(file_source, spells_a_header_as_its_options_and_earlier_files_do) {
  const reading got =
      read("a.csv", "Day,SITE,x\n2017-01-05,16,1\n", R"("time": "day", "types": {"site": "text"})");
  EXPECT_EQ(got.rows, compact(R"({"day": "2017-01-05", "site": "16", "x": 1})"));
  EXPECT_EQ(plan_.fields, (std::vector<std::string>{"day", "site", "x"}));
  EXPECT_TRUE(mentions(error_of<job_error>([&] { prepare("a.csv", "Ab,AB\n", R"("types": {"ab": "int"})"); }),
                       "no column 'ab'"));

  disk_.put("in/1.csv", "site\n016\n");
  disk_.put("in/2.csv", "Site\n170\n");
  plan_ = configure(file_source_type(), R"({"path": "in/*.csv"})", {}, &disk_);
  EXPECT_EQ(plan_.fields, std::vector<std::string>{"site"});
  EXPECT_EQ(drain(open()).rows, compact("{\"site\": \"016\"}\n{\"site\": \"170\"}"));
}

TEST_F(file_source, finds_files_at_any_depth) {
  for (const std::string name : {"top", "a/one", "a/deep/two", ".hidden/three"})
    disk_.put("logs/" + name + ".log", name);
  plan_ = configure(file_source_type(), R"({"path": "logs/**/*.log"})", {}, &disk_);
  EXPECT_EQ(drain(open(), 1, true).rows, compact(R"({"line": "a/deep/two"}
                                                    {"line": "a/one"}
                                                    {"line": "top"})"));
  EXPECT_TRUE(
      mentions(error_of<job_error>([&] { configure(file_source_type(), R"({"path": "logs/**.log"})"); }),
               "logs/**/*.log"));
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
  EXPECT_EQ(read("a.csv", "t\n0\n1\n1483574400\n", R"("time": "t")").times,
            (std::vector<timestamp>{0, 1, 1483574400}));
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

TEST_F(file_source, goes_on_after_records_beyond_the_limits) {
  const std::string deep = "{\"a\":" + repeated("[", 2000) + repeated("]", 2000) + "}\n";
  prepare("a.jsonl", "{\"a\":1}\n" + std::string(20 << 20, 'x') + "\n" + deep + "{\"a\":2}\n",
          R"("max_record": "16MiB")");
  const reading got = drain(open(), 10, true);
  EXPECT_EQ(got.places, (std::vector<std::uint64_t>{1, 4}));
  EXPECT_TRUE(mentions(got.rejections, "line 2: the record is longer than 16 MiB"));
  EXPECT_TRUE(mentions(got.rejections, "line 3: "));
  EXPECT_TRUE(
      mentions(read("a.csv", "a,b\n1,2\n3,4\n" + std::string(20'000, ',')).rejections, "more than 16384"));
}

TEST_F(file_source, notices_a_changed_file_and_lets_it_be_mended) {
  const std::string start = "a,b\n" + repeated("1,2\n", 3000);
  prepare("a.csv", start + "3\n");
  const std::string position = drain(open(), 3000).positions.at(1);

  disk_.put("a.csv", start + "3\n");
  EXPECT_EQ(open(position)->position(), position);

  disk_.put("a.csv", "a,b\n9" + start.substr(5) + "3\n");
  EXPECT_TRUE(mentions(error_of([&] { open(position); }), "/job/a.csv has changed in the part"));
  EXPECT_TRUE(mentions(error_of([&] { open(position, true); }), "--fresh"));

  disk_.put("a.csv", start + "3,4\n");
  EXPECT_TRUE(mentions(error_of([&] { open(position); }), "--resume"));
  const reading rest = drain(open(open(position, true)->position()));
  EXPECT_EQ(rest.rows, compact(R"({"a": 3, "b": 4})"));
  EXPECT_EQ(rest.places, std::vector<std::uint64_t>{3002});

  ASSERT_TRUE(disk_.storage.remove("/job/a.csv"));
  EXPECT_TRUE(mentions(error_of([&] { open(position); }), "/job/a.csv is missing"));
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

TEST_F(file_source, resumes_inside_gzip_and_refuses_a_damaged_one) {
  std::string text = "n,pad\n";
  for (int n = 0; n < 1500; ++n) text += std::to_string(n) + "," + std::string(200, 'x') + "\n";
  prepare("a.csv", text);
  const std::string expected = drain(open()).rows;
  std::string packed = gzipped(text);
  prepare("a.csv.gz", packed);
  EXPECT_EQ(drain(open(), 400, true).rows, expected);

  disk_.put("a.csv.gz", packed.substr(0, packed.size() - 1));
  EXPECT_TRUE(mentions(error_of([&] { drain(open()); }), "end is missing"));
  packed[packed.size() - 6] ^= 1;
  disk_.put("a.csv.gz", packed);
  EXPECT_TRUE(mentions(error_of([&] { drain(open()); }), "damaged gzip file"));

  prepare("-", "");
  packed = gzipped("a\n1\n");
  disk_.standard_input = {packed.substr(0, 1), "", packed.substr(1, 12), "", packed.substr(13)};
  EXPECT_EQ(drain(open()).rows, compact(R"({"a": 1})"));
}

TEST_F(file_source, reads_the_files_of_a_pattern_in_name_order) {
  disk_.put("in/x/part-10.csv", "flow;site\n3;170\noops\n4,5;171\n");
  disk_.put("in/x/part-2.csv", "site,flow\n016,1.5\n017,2\n");
  disk_.put("in/x/part-3.csv", "");
  disk_.put("in/y/part-1.csv", gzipped("site,flow\n5,5\n"));
  disk_.put("in/y/.hidden.csv", "site,flow\n6,6\n");
  disk_.put("in/notes", "");
  plan_ = configure(file_source_type(), R"({"path": "in/*/*.csv"})", {}, &disk_);
  EXPECT_TRUE(plan_.repeatable);
  EXPECT_EQ(plan_.fields, (std::vector<std::string>{"site", "flow"}));

  const reading got = drain(open(), 2);
  // Later files keep the first one's types, though by themselves they would have others.
  EXPECT_EQ(got.rows, compact(R"({"site": "016", "flow": 1.5}
                                 {"site": "017", "flow": 2.0}
                                 {"flow": 3.0, "site": "170"}
                                 {"flow": 4.5, "site": "171"}
                                 {"site": "5", "flow": 5.0})"));
  EXPECT_EQ(got.places, (std::vector<std::uint64_t>{1, 2, 3, 5, 6}));
  EXPECT_TRUE(mentions(got.rejections, "x/part-10.csv line 3: the row has 1 cell"));
  EXPECT_TRUE(got == drain(open(), 2, true));

  disk_.remove("/job/in/x/part-2.csv");
  disk_.put("in/z/later.csv", "site,flow\n7,7\n");
  EXPECT_EQ(drain(open(got.positions.at(1))).places, (std::vector<std::uint64_t>{3, 5, 6}));
  disk_.remove("/job/in/x/part-10.csv");
  EXPECT_TRUE(mentions(error_of([&] { open(got.positions.at(1)); }), "3 files left to read"));
  EXPECT_EQ(drain(open(got.positions.at(1), true)).rows, compact(R"({"site": "5", "flow": 5.0})"));

  EXPECT_TRUE(mentions(
      error_of<job_error>([&] { configure(file_source_type(), R"({"path": "*.tsv"})", {}, &disk_); }),
      "no file matches /job/*.tsv"));
  EXPECT_EQ(read("flows[1].csv", "a\n1\n").rows, compact(R"({"a": 1})"));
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

TEST_F(file_source, reads_standard_input_as_it_arrives) {
  prepare("-", "");
  EXPECT_FALSE(plan_.repeatable);
  disk_.standard_input = {"a", "", ",b\n", "", "1,x\n2,\"y", "", "", "", "", "", "\nz\"\n"};
  const reading first = drain(open());
  EXPECT_EQ(first.rows, compact("{\"a\": 1, \"b\": \"x\"}\n{\"a\": 2, \"b\": \"y\\nz\"}"));

  disk_.standard_input = {"{\"c\": 1}\n"};
  const reading second = drain(open(first.positions.back()));
  EXPECT_EQ(second.rows, compact(R"({"c": 1})"));
  EXPECT_GT(second.places.at(0), first.places.at(0));
}

TEST_F(file_source, passes_the_public_format_suites) {
  const char* data = std::getenv("MEANDER_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
  node_files real(system_disk(), file_access::everything());
  const auto load = [&](const std::string& path) {
    std::string bytes(real.inspect(path)->size, '\0');
    real.open_to_read(path)->read(0, bytes);
    return bytes;
  };

  const std::string csv_folder = data + "/formats/csv/"s;
  for (const auto& name : real.list(csv_folder)) {
    if (!name.ends_with(".csv")) continue;
    const std::string expected =
        read("a.json", load(csv_folder + name.substr(0, name.size() - 3) + "json")).rows;
    ASSERT_NE(expected, "") << name;
    EXPECT_EQ(read(name, load(csv_folder + name)).rejections, "") << name;
    std::string all_text;
    for (const auto& field : plan_.fields.value())
      all_text += (all_text.empty() ? "\"" : ",\"") + field + R"(": "text")";
    EXPECT_EQ(read(name, load(csv_folder + name), "\"types\": {" + all_text + "}").rows, expected) << name;
  }

  const std::string json_folder = data + "/formats/json/"s;
  for (const auto& name : real.list(json_folder)) {
    std::string record = "{\"v\":" + load(json_folder + name) + "}";
    const std::string rows = read("a.json", "[" + record + "]").rows;
    std::ranges::replace(record, '\n', ' ');
    EXPECT_EQ(rows, compact(record)) << name;
    EXPECT_EQ(read("a.jsonl", record).rows, rows) << name;
  }
}

}  // namespace
}  // namespace meander::test
