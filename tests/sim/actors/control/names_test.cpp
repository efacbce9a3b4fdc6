// Names and keys that do not fit the files of a cluster's job.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::HasSubstr;
using verdict = adaptation_entry::outcome;

const std::string gauge_job = R"(
components:
  gauges: {type: file_source, path: in.csv, rate: 100, node: n2}
  high: {type: filter, input: gauges, where: "level > 3", node: n3}
  out: {type: file_sink, input: high, path: out.jsonl, node: n1}
)";

void write_gauges(rig& it) {
  std::string rows = "gauge,level\n";
  for (int level = 0; level < 500; ++level) rows += "a," + std::to_string(level) + "\n";
  write_test_file(it.cluster.machine("n2")->files(), "in.csv", rows);
}

TEST(a_change, that_names_a_column_which_the_input_lacks_is_refused) {
  for (const std::string path : {"in.csv", "i*.csv"}) {
    rig it;
    write_gauges(it);
    it.submit(gauge_job, {"gauges.path=" + path});
    const adaptation_entry misspelt = it.attempt({change::set("high", "where", "levle > 3")});
    EXPECT_EQ(misspelt.state, verdict::refused) << path;
    EXPECT_THAT(misspelt.detail, HasSubstr("'levle'"));
    it.adapt({change::set("high", "where", "level >= 4")});
    EXPECT_EQ(std::ranges::count(it.finish(), '\n'), 496);
  }
}

TEST(a_change, that_names_a_field_which_no_record_has_is_refused) {
  rig it;
  std::string records;
  for (int level = 0; level < 500; ++level) records += R"({"level":)" + std::to_string(level) + "}\n";
  write_test_file(it.cluster.machine("n2")->files(), "in.jsonl", records + R"({"alarm":true})");
  it.submit(gauge_job, {"gauges.path=in.jsonl"});
  EXPECT_THAT(it.attempt({change::set("high", "where", "levle > 3")}).detail,
              HasSubstr("did you mean 'level'"));
  it.adapt({change::set("high", "where", "level > 3 OR alarm")});
  EXPECT_EQ(std::ranges::count(it.finish(), '\n'), 497);
}

TEST(a_change, keeps_the_letter_case_that_the_job_gave_a_header) {
  rig it;
  write_gauges(it);
  write_test_file(it.cluster.machine("n2")->files(), "zones.csv", "gauge,zone\na,1\n");
  it.submit(gauge_job +
                "  zoned: {type: lookup, input: high, table: zones.csv, key: gauge, node: n2}\n"
                "  near: {type: filter, input: zoned, where: Zone = 1}\n",
            {"high.where=Level > 3", "out.input=near"});
  EXPECT_THAT(it.attempt({change::set("high", "where", "level > 3")}).detail,
              HasSubstr("did you mean 'Level'"));
  EXPECT_THAT(it.attempt({change::set("near", "where", "true")}).detail, HasSubstr("letter case"));
  it.adapt({change::set("near", "where", "Zone > 0 AND gauge = 'a'")});
  EXPECT_THAT(it.finish(), testing::EndsWith("{\"gauge\":\"a\",\"Level\":499,\"Zone\":1}\n"));
}

TEST(a_change, may_name_a_column_that_a_lookup_has_loaded_and_its_file_has_lost) {
  rig it;
  write_gauges(it);
  write_test_file(it.cluster.machine("n2")->files(), "zones.csv", "gauge,zone\na,1\n");
  it.submit(gauge_job + "  zoned: {type: lookup, input: gauges, table: zones.csv, key: gauge, node: n2}\n",
            {"high.input=zoned"});
  it.until_checkpoint();
  write_test_file(it.cluster.machine("n2")->files(), "zones.csv", "gauge,area\na,1\n");
  EXPECT_THAT(it.attempt({change::set("high", "where", "area = 1")}).detail,
              HasSubstr("unknown field 'area'"));
  EXPECT_THAT(it.attempt({change::set("high", "where", "levle = 1")}).detail,
              HasSubstr("did you mean 'level'"));
  it.adapt({change::set("high", "where", "level > 3 AND zone = 1")});
  EXPECT_EQ(std::ranges::count(it.finish(), '\n'), 496);
}

TEST(a_change, of_a_lookups_key_is_refused_together_with_a_split) {
  rig it;
  write_gauges(it);
  write_test_file(it.cluster.machine("n2")->files(), "zones.csv", "gauge,level,zone\na,1,1\n");
  it.submit(
      gauge_job + "  zoned: {type: lookup, input: gauges, table: zones.csv, key: gauge, shared: true}\n",
      {"high.input=zoned"});
  EXPECT_THAT(it.attempt({change::split("zoned", 3), change::set("zoned", "key", "level")}).detail,
              HasSubstr("in one adaptation"));
}

TEST(a_change, is_held_against_files_of_different_nodes_where_they_meet) {
  rig it;
  write_gauges(it);
  write_test_file(it.cluster.machine("n3")->files(), "more.jsonl", "{\"level\":0}\n{\"alarm\":true}\n");
  it.submit(gauge_job + "  more: {type: file_source, path: more.jsonl, node: n3}\n",
            {"high.input=[gauges, more]"});
  EXPECT_THAT(it.attempt({change::set("high", "where", "alram")}).detail, HasSubstr("did you mean 'alarm'"));
  it.adapt({change::set("high", "where", "gauge = 'a' AND level > 3 AND alarm IS NULL")});
  EXPECT_EQ(std::ranges::count(it.finish(), '\n'), 496);
}

TEST(a_new_job, is_held_against_a_file_that_another_node_has) {
  rig it;
  write_test_file(it.cluster.machine("n3")->files(), "levels.jsonl", "{\"level\":7}\n");
  it.submit(R"(
components:
  levels: {type: file_source, path: levels.jsonl, node: n3}
  high: {type: filter, input: levels, where: levle > 3}
  out: {type: file_sink, input: high, path: out.jsonl, shared: true}
)");
  EXPECT_THAT(it.until_end().reason, HasSubstr("did you mean 'level'"));
}

TEST(a_new_job, fails_for_a_wrong_name_where_the_files_of_several_nodes_meet) {
  for (const auto& [input, meant] : {std::pair("[gauges, more]", "alarm"), std::pair("zoned", "zone")}) {
    for (const bool is_right : {true, false}) {
      rig it;
      write_gauges(it);
      write_test_file(it.cluster.machine("n3")->files(), "more.jsonl", "{\"level\":0}\n{\"alarm\":true}\n");
      write_test_file(it.cluster.machine("n3")->files(), "zones.csv", "gauge,zone\na,1\n");
      it.submit(gauge_job + "  more: {type: file_source, path: more.jsonl, node: n3}\n" +
                    "  zoned: {type: lookup, input: gauges, table: zones.csv, key: gauge, node: n3}\n",
                {std::string("high.input=") + input,
                 std::string("high.where=") + meant + (is_right ? "" : "s") + " IS NOT NULL"});
      // What has been seen before a crash stays seen.
      it.until_checkpoint();
      it.cluster.run_for(2s);
      it.kill("n3", 300ms);
      const job_status last = it.until_end();
      EXPECT_EQ(last.state, is_right ? job_state::finished : job_state::failed) << input << last.reason;
      EXPECT_EQ(last.reason.find(std::string("unknown field '") + meant + "s'") == std::string::npos,
                is_right);
    }
  }
}

const std::string unlike_keys_job = R"yaml(
checkpoint_interval: 100ms
components:
  numbers: {type: generate, count: 100, rate: 100, fields: {k: "1", t: "n"}, time: t, node: n1}
  counter: {type: generate, count: 600, rate: 100, fields: {t: "n"}, time: t, node: n2}
  last: {type: filter, input: counter, where: t = 599, node: n2}
  texts: {type: map, input: last, fields: {k: "'1'"}, node: n2}
  out: {type: file_sink, input: keyed, path: out.jsonl, shared: true}
)yaml";

// One key of each type. With several tasks they have different owners.
TEST(keys_of_unlike_types, fail_the_job_whatever_comes_between_them) {
  const std::vector<std::function<void(rig&)>> interludes{
      [](rig&) {}, [](rig& it) { it.kill("n3", 300ms); },
      [](rig& it) { it.adapt({change::split("keyed", 8)}); },
      [](rig& it) { it.adapt({change::set("keyed", "on_error", "skip")}); }};
  for (const std::string keyed : {"type: aggregate, compute: {n: count(*)}", "type: join, within: 1h"}) {
    const std::string job =
        unlike_keys_job + "  keyed: {" + keyed + ", input: [numbers, texts], key: k, node: n3}\n";
    for (const auto& interlude : interludes) {
      rig it;
      it.submit(job);
      it.cluster.run_for(2s);
      interlude(it);
      EXPECT_THAT(it.until_end().reason, HasSubstr("unlike types"))
          << keyed << ", " << &interlude - interludes.data();
    }
    rig apart;
    apart.submit(job, {"keyed.tasks=3", "keyed.node=[n1, n2, n3]"});
    EXPECT_THAT(apart.until_end().reason, HasSubstr("unlike types")) << keyed;
  }
}

}  // namespace
}  // namespace meander::test
