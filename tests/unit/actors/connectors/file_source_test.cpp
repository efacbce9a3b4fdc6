// How a file source finds its input, rejects bad rows, and resumes.

#include "tests/unit/actors/connectors/file_source_fixture.hpp"

namespace meander::test {
namespace {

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

}  // namespace
}  // namespace meander::test
