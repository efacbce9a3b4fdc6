// `meander explain`: where it cuts a job, and that records have the types that it says.

#include <nlohmann/json.hpp>

#include "tests/system/program.hpp"

namespace meander {
namespace {

const std::string explained_job = R"yaml(
job: j
components:
  gauges: {type: file_source, path: gauges.csv, time: date, types: {fee: decimal}}
  high:   {type: filter, input: gauges, where: "cfs > 1"}
  metric: {type: map, input: high, fields: {m3s: "cfs * 0.03", big: "cfs > 9"}, drop: cfs}
  named:  {type: lookup, input: metric, table: sites.csv, key: site}
  weekly:
    type: aggregate
    input: named
    key: [site, named_fee]
    window: {size: 7d}
    tasks: 2
    compute: {days: "count(*)", peak: "max(m3s)", fees: "sum(fee)", mean: "avg(height)"}
  out:    {type: file_sink, input: weekly, path: out.jsonl}
)yaml";

class explain : public testing::Test {
 protected:
  explain() {
    here.write("gauges.csv", "site,date,cfs,fee\nA,2017-01-05,2.5,1.50\nA,2017-01-06,12,2.25\n");
    here.write("sites.csv", "site,height,fee\nA,120,low\n");
    here.write("notes.jsonl", R"({"site":"A","at":"2017-01-05","note":{"by":"me"},"height":1})"
                              "\n");
    here.write("job.yaml", explained_job);
  }

  nlohmann::json plan(const words& flags = {}) const {
    const ending told = here.meander(words{"explain", "job.yaml", "--json"} + flags);
    EXPECT_TRUE(ended(told, 0));
    return nlohmann::json::parse(told.output);
  }

  /// As in "a b (source), c (new key)".
  std::string stages(const words& flags = {}) const {
    std::string text;
    const nlohmann::json whole = plan(flags);
    for (const auto& stage : whole["stages"]) {
      if (!text.empty()) text += ", ";
      for (const auto& component : stage["components"]) text += component["name"].get<std::string>() + " ";
      text += "(" + stage["cause"].get<std::string>() + ")";
    }
    return text;
  }

  /// As in "site:text cfs:float", with " ..." if there may be more.
  std::string columns(const std::string& name, const words& flags = {}) const {
    std::string text;
    const nlohmann::json whole = plan(flags);
    for (const auto& stage : whole["stages"]) {
      for (const auto& component : stage["components"]) {
        if (component["name"] != name) continue;
        text += component.value("record", "");
        for (const auto& column : component["columns"])
          text += " " + column["name"].get<std::string>() + ":" + column["type"].get<std::string>();
        if (component["open"]) text += " ...";
      }
    }
    return text.starts_with(' ') ? text.substr(1) : text;
  }

  workspace here;
};

TEST_F(explain, prints_stages_with_their_components_and_columns) {
  const ending told = here.meander({"explain", "job.yaml"});
  EXPECT_TRUE(ended(told, 0));
  EXPECT_TRUE(mentions(told.output,
                       {"j: 6 components in 4 stages\n\nstage 1: 1 task (source)\n  gauges: file_source\n",
                        "  high: filter of gauges\n    site  text\n    date  text\n    cfs   float\n",
                        "\nstage 3: 2 tasks (new key)\n  weekly: aggregate of named\n"}));
  EXPECT_EQ(here.read("out.jsonl"), "");
  EXPECT_TRUE(
      ended(here.meander({"explain", "job.yaml", "--set", "high.where=cvs > 1"}), 2, {"did you mean 'cfs'"}));
}

TEST_F(explain, cuts_where_records_change_task) {
  const std::string rest = ", named (new key), weekly (new key), out (task count)";
  EXPECT_EQ(stages(), "gauges high metric (source)" + rest);
  EXPECT_EQ(stages({"--set=high.tasks=2"}), "gauges (source), high (task count), metric (task count)" + rest);
  EXPECT_EQ(stages({"--set=high.node=b"}), "gauges (source), high metric (another node)" + rest);
  EXPECT_EQ(stages({"--set=gauges.node=b", "--set=metric.node=b"}), "gauges high metric (source)" + rest);
  EXPECT_EQ(
      stages({"--set=gauges.follow=true", "--set=weekly.tasks=1"}),
      "gauges (source), high metric (input may block), named (new key), weekly (new key), out (may block)");
}

TEST_F(explain, types_pass_through_maps_lookups_and_aggregates) {
  EXPECT_EQ(columns("named"), "site:text date:text fee:decimal m3s:float big:bool height:int named_fee:text");
  EXPECT_EQ(columns("weekly"),
            "site:text named_fee:text window_start:timestamp window_end:timestamp days:int peak:float "
            "fees:decimal mean:float");
}

TEST_F(explain, json_has_variants_unless_types_are_declared) {
  here.write("job.yaml", R"(
job: j
components:
  gauges: {type: file_source, path: gauges.csv, time: date}
  notes:  {type: file_source, path: notes.jsonl, time: at, types: {height: float}}
  posts:  {type: http_source, listen: "127.0.0.1:1", types: {cfs: int}}
  pairs:  {type: join, input: [notes, gauges], key: site, within: 1d}
  both:   {type: map, input: [gauges, posts], keep: [cfs, site]}
  peaks:  {type: new_peaks, input: gauges}
  out:    {type: discard, input: [pairs, both, peaks]}
)");
  const words flags{sample_plugin()};
  EXPECT_EQ(columns("posts", flags), "cfs:int ...");
  EXPECT_EQ(columns("pairs", flags),
            "site:variant at:variant note:variant height:float date:text cfs:float fee:float ...");
  EXPECT_EQ(columns("both", flags), "cfs:number site:variant");
  EXPECT_EQ(columns("peaks", flags), "reading site:text cfs:float");
}

TEST_F(explain, agrees_with_what_every_aggregate_function_gives) {
  words formulas{"count(DISTINCT i)"};
  for (const char* field : {"i", "x", "d"}) {
    for (const char* function : {"count", "sum", "avg", "min", "max", "first", "last", "stddev", "var_pop"})
      formulas.push_back(std::string(function) + "(" + field + ")");
    formulas.push_back(std::string("approx_percentile(") + field + ", 0.5)");
  }
  std::string computed;
  std::string typed = R"x(window_start: "typeof(window_start)")x";
  for (std::size_t index = 0; index < formulas.size(); ++index) {
    const std::string name = "f" + std::to_string(index);
    computed.append(name).append(": \"").append(formulas[index]).append("\", ");
    typed.append(", ").append(name).append(": \"typeof(").append(name).append(")\"");
  }
  here.write("job.yaml", R"x(
job: j
components:
  in: {type: generate, count: 4, fields: {i: n, x: n * 0.5, d: n}, types: {d: decimal}, time: i}
  all: {type: aggregate, input: in, window: {size: 1d}, compute: {)x" +
                             computed + R"x(}}
  types: {type: map, input: all, fields: {)x" +
                             typed + R"x(}}
  out: {type: file_sink, input: types, path: out.jsonl}
)x");
  ASSERT_TRUE(ended(here.meander({"run", "job.yaml"}), 0));
  const auto found = nlohmann::json::parse(here.read("out.jsonl"));
  const nlohmann::json told = plan()["stages"][1]["components"][0]["columns"];
  ASSERT_EQ(told.size(), formulas.size() + 2);
  for (const auto& column : told) {
    if (column["name"] == "window_end") continue;
    EXPECT_EQ(column["type"], found[column["name"].get<std::string>()]) << column["name"];
  }
}

}  // namespace
}  // namespace meander
