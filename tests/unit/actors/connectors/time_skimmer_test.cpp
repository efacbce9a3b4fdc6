// The scan of a file's times must agree with the reading of its records.

#include <map>

#include <meander/catalog.hpp>
#include <meander/finite.hpp>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

struct times_read {
  std::map<std::uint64_t, timestamp> by_place;
  std::size_t rows_built = 0;
};

times_read read_times(source_operation& source) {
  times_read all;
  source.start();
  for (bool finished = false; !finished;) {
    source_output out;
    source.read(3, out);
    for (std::size_t row = 0; row < out.times.size(); ++row)
      all.by_place[out.places.at(row)] = out.times[row];
    all.rows_built += out.rows ? out.rows->size() : 0;
    finished = out.finished;
  }
  return all;
}

struct skim_case {
  std::string name;
  std::string text;
  std::size_t accepted;
  /// Of those, how many are too unusual to be skimmed.
  std::size_t built;
  std::string options = R"("time": "t")";
};

TEST(skimming, gives_each_accepted_record_its_place_and_time) {
  const std::vector<skim_case> cases{
      {"a.csv", "a,t\r\n1,50\r\n\r\n,\r\n2,40\r\n3,\r\n5,-7\r\n6, 30\r\n7,20", 5, 3},
      {"a.csv", "a,t\n\"x,9\",5\n\"y\n1,2\n\",4\nz,\"3\"\n\"bad\"x,2\nw,1\n", 4, 1},
      {"a.csv", "t,a\n2024-01-02,1\n2024-01-01T10:00:00+02:00,2\nsoon,3\n2023-01-01\n2022-01-01,4\n", 3, 0},
      {"a.csv", "t,a\n01/02/2024,1\n13/01/2024\n01/13/2024,2\n03/04/2024,3\n", 3, 1},
      {"a.csv", "t,a\n2023-10-29 01:00,1\n2023-10-29 02:00,1\n2023-10-29 02:00,1\n2023-10-29 03:00,1\n", 4, 0,
       R"("time": "t", "timezone": "Europe/Paris")"},
      {"a.csv", "t,a\n2024-01-02 10:00:00,1\n2024-01-01T10:00:00+02:00,2\nNA,3\n2022-01-01,4\n", 3, 1,
       R"("time": "t", "types": {"t": "timestamp"})"},
      {"a.tsv", "a\tt\nx\t3\n\"y\tz\"\t2\nw\t1\n", 3, 0},
      {"a.jsonl", R"({"at":1,"t":90}
{"t": "2024-01-01", "u": "t"}
{"in":{"t":1},"t":80}
{"t":1,"t":70}
{"in":{"t":1},"\u0074":60}
{"s":"\"t\":1","t":50}
{"t" : 40}

{"t":30.5}
{"t":null}
{"t":"2024-01-02"}
)",
       9, 4},
      {"a.jsonl", "{\"p\":{\"t\":5}}\n{\"p.t\":4,\"t\":9}\n{\"p.t\":3}\n", 3, 1, R"("time": "p.t")"},
      {"a.json", R"([{"t": 2}, {"t": 1}])", 2, 2}};
  for (const skim_case& each : cases) {
    // A pattern counts its records, where a single file goes by lines.
    for (const std::string& path : {each.name, "*" + each.name}) {
      SCOPED_TRACE(path + ": " + each.text);
      simulated_files disk;
      disk.put(each.name, each.text);
      const blueprint design =
          configure(file_source_type(), "{" + each.options + R"(, "path": ")" + path + "\"}", {}, &disk);
      ASSERT_TRUE(design.finite);
      const times_read whole = read_times(*design.make_source({.files = &disk}));
      const times_read skimmed = read_times(*design.make_skimmer({.files = &disk}, {}));
      EXPECT_EQ(whole.by_place.size(), each.accepted);
      EXPECT_TRUE(std::ranges::includes(skimmed.by_place, whole.by_place));
      EXPECT_EQ(skimmed.rows_built, each.built);
    }
  }
}

}  // namespace
}  // namespace meander::test
