// How a file source finds a file's encoding, header, delimiter and quoting.

#include <cstdlib>

#include "tests/unit/actors/connectors/file_source_fixture.hpp"

namespace meander::test {
namespace {

using namespace std::string_literals;

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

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
