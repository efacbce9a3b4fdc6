// build_graph(), on jobs written as YAML and with stand-ins for the component types.

#include <stdexcept>

#include <gtest/gtest.h>
#include <meander/error.hpp>
#include <meander/table.hpp>

#include "actors/engine/plan/job_graph.hpp"
#include "apps/forms/job_file.hpp"
#include "tests/support/messages.hpp"

namespace meander {
namespace {

using names = std::vector<std::string>;

component_type stand_in(const std::string& name, structure kind, bool is_sink = false) {
  const auto configure = [=](const component_setup& setup) {
    if (setup.options["throws"]) throw std::runtime_error("out of order");
    blueprint made{.structure = kind, .output = is_sink ? nullptr : &table::table_type()};
    made.fields = setup.inputs.empty() ? names{"n"} : setup.input_fields();
    if (setup.options["time"]) made.event_time.emplace();
    if (const options path = setup.options["path"]) (is_sink ? made.writes : made.reads) = {setup.path(path)};
    if (const options format = setup.options["format"]) made.state_layout = format.text();
    made.pinned = !setup.options["shared"];
    return made;
  };
  return {.name = name, .options = {{"path"}, {"time"}, {"where"}, {"throws"}}, .configure = configure};
}

job_graph build(const std::string& text) {
  catalog types;
  types.add(stand_in("source", structure::source));
  types.add(stand_in("filter", structure::stateless));
  types.add(stand_in("keyed", structure::keyed));
  types.add(stand_in("file_sink", structure::sequential, true));
  return build_graph(parse_job(text, "j.yaml", "/jobs"), types, nullptr);
}

/// The first component stands on line 3.
std::string job_of(const names& components) {
  std::string text = "job: j\ncomponents:\n";
  for (const std::string& line : components) text += "  " + line + "\n";
  return text;
}

/// As in "a b(a) c(a,b!)", where ! marks a rejected port, ~ a late one and ^ feedback.
std::string wiring(const job_graph& graph) {
  std::string text;
  for (const graph_component& component : graph.components) {
    text += (text.empty() ? "" : " ") + component.name;
    for (const graph_input& input : component.inputs) {
      text += (&input == component.inputs.data() ? "(" : ",") + graph.components.at(input.component).name;
      text += names{"", "!", "~"}[static_cast<std::size_t>(input.port)];
      if (input.feedback) text += "^";
    }
    if (!component.inputs.empty()) text += ")";
  }
  return text;
}

void expect_job_refused(const std::string& text, const std::string& start) {
  EXPECT_TRUE(test::begins(test::error_of<job_error>([&] { build(text); }), start)) << text;
}

TEST(job_graph, puts_sources_first_and_components_after_their_inputs) {
  const job_graph graph = build(
      job_of({"out: {type: file_sink, input: [g, b]}", "a: {type: source}", "g: {type: filter, input: f}",
              "f: {type: filter, input: a}", "h: {type: filter, input: a}", "b: {type: source}"}));
  EXPECT_EQ(wiring(graph), "a b f(a) g(f) out(g,b) h(a)");
  EXPECT_EQ(graph.components[3].blueprint.fields, names{"n"});
}

TEST(job_graph, marks_as_feedback_only_the_inputs_that_close_a_cycle) {
  const std::pair<names, std::string> cases[] = {
      {{"a: [s, a]"}, "s a(s,a^)"},
      {{"b: a", "a: [b, s]"}, "s a(b^,s) b(a)"},
      {{"after: [s, b]", "a: [s, b]", "b: a"}, "s a(s,b^) b(a) after(s,b)"},
      {{"c: [s, b, c]", "a: [s, b]", "b: a"}, "s a(s,b^) b(a) c(s,b,c^)"},
      {{"a: [s, c]", "b: [a, c]", "c: b"}, "s a(s,c^) b(a,c^) c(b)"},
      {{"a: [s, b]", "b: [s, a]"}, "s a(s,b^) b(s,a)"},
  };
  for (const auto& [inputs, expected] : cases) {
    names lines{"s: {type: source}"};
    for (std::string line : inputs)
      lines.push_back(line.insert(line.find(' '), " {type: filter, input:") + "}");
    EXPECT_EQ(wiring(build(job_of(lines))), expected);
  }
}

TEST(job_graph, feedback_has_unknown_fields_and_the_time_of_the_other_inputs) {
  const std::string loop = job_of({"s: {type: source, time: t}", "untimed: {type: source}",
                                   "a: {type: keyed, input: [s, b], on_late: {dead_letter: late.jsonl}}"});
  const job_graph graph = build(loop + "  b: {type: filter, input: a}");
  EXPECT_EQ(wiring(graph), "s untimed a(s,b^) b(a) a.late(a~)");
  EXPECT_FALSE(graph.components[2].blueprint.fields);
  expect_job_refused(loop + "  b: {type: filter, input: [a, untimed]}",
                     "j.yaml:5: component 'a': option 'input': 'b' feeds back records without event time");
}

TEST(job_graph, reads_settings_and_common_options) {
  const job_graph graph =
      build(job_of({"a: {type: source, rate: 2.5, requires: [gpu, zone=east]}",
                    "b: {type: keyed, input: a, tasks: 2, node: x, on_error: skip, requires: {zone: west}}",
                    "c: {type: filter, input: b, tasks: 2, node: [x, y]}"}) +
            "replicas: 3\ncheckpoint_interval: 250ms\nrecovery: regenerate\nplugins: [flood]\npolicies: []");
  using labels = std::map<std::string, std::string>;
  EXPECT_EQ(graph.name, "j");
  EXPECT_EQ(graph.replicas, 3);
  EXPECT_EQ(graph.checkpoint_interval.count(), 250);
  EXPECT_TRUE(graph.regenerate);
  EXPECT_EQ(graph.plugins, names{"flood"});
  EXPECT_EQ(graph.components[0].rate, 2.5);
  EXPECT_EQ(graph.components[0].required_labels, (labels{{"gpu", ""}, {"zone", "east"}}));
  EXPECT_EQ(graph.components[1].required_labels, (labels{{"zone", "west"}}));
  EXPECT_EQ(graph.components[1].on_error, error_policy::skip);
  EXPECT_EQ(graph.components[1].nodes, (names{"x", "x"}));
  EXPECT_EQ(graph.components[2].nodes, (names{"x", "y"}));
}

TEST(job_graph, makes_one_sink_for_each_dead_letter_file) {
  const job_graph graph =
      build(job_of({"a: {type: source, node: x, on_error: {dead_letter: bad.csv}}",
                    "b: {type: filter, input: a, on_error: {dead_letter: ./bad.csv}}",
                    "c: {type: filter, input: b, on_error: {dead_letter: bad.txt, shared: true}}"}));
  ASSERT_EQ(wiring(graph), "a b(a) c(b) a.dead_letter(a!,b!) c.dead_letter(c!)");
  const graph_component& first = graph.components[3];
  EXPECT_EQ(first.blueprint.writes, names{"/jobs/bad.csv"});
  EXPECT_EQ(first.blueprint.state_layout, "csv");
  EXPECT_EQ(first.nodes, names{"x"});
  EXPECT_TRUE(first.blueprint.pinned);
  EXPECT_EQ(graph.components[4].blueprint.state_layout, "jsonl");
  EXPECT_FALSE(graph.components[4].blueprint.pinned);
}

TEST(job_graph, on_late_is_inherited_from_the_component_that_assigns_time) {
  const job_graph graph =
      build(job_of({"a: {type: source, time: t, on_late: {dead_letter: all.jsonl}}",
                    "untimed: {type: source}", "b: {type: keyed, input: a, on_late: {dead_letter: b.jsonl}}",
                    "c: {type: keyed, input: b}", "d: {type: keyed, input: [a, untimed]}"}));
  EXPECT_EQ(wiring(graph), "a untimed b(a) c(b) d(a,untimed) a.late(c~) b.late(b~)");
  for (const graph_component& each : graph.components) {
    EXPECT_EQ(each.on_late == late_policy::dead_letter, each.name == "b" || each.name == "c") << each.name;
  }
}

TEST(job_graph, on_error_and_on_late_of_the_job_are_defaults) {
  const job_graph graph = build(
      "on_error: {dead_letter: bad.jsonl}\non_late: drop\n" +
      job_of({"a: {type: source, time: t}", "careful: {type: source, time: t, on_late: keep, on_error: fail}",
              "b: {type: keyed, input: a, on_error: skip}", "c: {type: keyed, input: [a, careful]}"}));
  EXPECT_EQ(wiring(graph), "a careful b(a) c(a,careful) a.dead_letter(a!,c!)");
  EXPECT_EQ(graph.components[2].on_late, late_policy::drop);
  EXPECT_EQ(graph.components[3].on_late, late_policy::keep) << "not all of its inputs say drop";
  for (const std::string option : {"on_error", "on_late"}) {
    expect_job_refused(option + ": never\n" + job_of({"a: {type: source, on_error: skip}"}),
                       "j.yaml:1: option '" + option + "': unknown value 'never'");
  }
}

TEST(job_graph, refuses_a_wrong_component) {
  const std::pair<std::string, std::string> cases[] = {
      {"type: filter, input: a, wher: x", "unknown option 'wher'; did you mean 'where'?"},
      {"type: fitler, input: a", "unknown type 'fitler'; did you mean 'filter'?"},
      {"input: a", "option 'type' is missing"},
      {"type: filter, input: otu", "option 'input': unknown component 'otu'; did you mean 'out'?"},
      {"type: filter, input: out", "option 'input': 'out' is a sink"},
      {"type: filter, input: [a, a]", "option 'input': 'a' is listed twice"},
      {"type: filter, input: b",
       "option 'input': the components form a cycle: b -> b; no source leads into it"},
      {"type: file_sink, input: [a, b]", "option 'input': 'b' is a sink"},
      {"type: filter, input: [a, b], repeatable: false", "option 'repeatable': a component that is not"},
      {"type: source, input: a", "option 'input': 'source' is a source"},
      {"type: filter", "option 'input' is missing"},
      {"type: keyed, input: a, tasks: 129", "option 'tasks': expected a number from 1 to 128, not '129'"},
      {"type: source, tasks: 2", "option 'tasks': a source runs as one task"},
      {"type: file_sink, input: a, tasks: 2", "option 'tasks': with these options 'file_sink' is sequential"},
      {"type: keyed, input: a, tasks: 3, node: [x, y]", "option 'node': the list has a length of 2"},
      {"type: source, requires: [=x]", "option 'requires': a label needs a name"},
      {"type: source, rate: 0", "option 'rate': expected records per second"},
      {"type: filter, input: a, rate: 5", "option 'rate': only a source has a rate"},
      {"type: source, on_error: skp", "option 'on_error': unknown value 'skp'; did you mean 'skip'?"},
      {"type: source, on_error: dead_letter", "option 'on_error': name the file"},
      {"type: source, on_error: {deadletter: x}", "unknown option 'deadletter' in 'on_error'; did you mean"},
      {"type: keyed, input: a, on_late: {dead_letter: x}", "option 'on_late': records without event time"},
      {"type: filter, input: a, max_ahead: 1h", "option 'max_ahead': needs `time`"},
      {"type: source, throws: yes", "out of order"},
      {"type: file_sink, input: a, path: x/../out.csv", "/jobs/out.csv is also written by 'out' (j.yaml:4)"},
      {"type: file_sink, input: a, path: in/1.csv", "/jobs/in/1.csv is read by 'a' (j.yaml:3)"},
  };
  for (const auto& [entry, message] : cases) {
    expect_job_refused(job_of({"a: {type: source, path: in/*.csv}",
                               "out: {type: file_sink, input: a, path: out.csv}", "b: {" + entry + "}"}),
                       "j.yaml:5: component 'b': " + message);
  }
}

TEST(job_graph, refuses_a_wrong_job) {
  const std::string valid = job_of({"a: {type: source, path: '-'}"});
  const std::pair<std::string, std::string> cases[] = {
      {valid + "replica: 2", "4: unknown option 'replica'; did you mean 'replicas'?"},
      {valid + "replicas: 0", "4: option 'replicas': expected a number from 1 to 9"},
      {valid + "checkpoint_interval: 0s", "4: option 'checkpoint_interval': must be at least 1ms"},
      {valid + "plugins: [lib/x.so]", "4: option 'plugins': 'lib/x.so' is a path"},
      {valid + "  b.c: {type: source}", "4: component 'b.c': 'b.c' is not a valid name"},
      {valid + "  b: {type: source, path: '-'}", "4: component 'b': standard input is also read by 'a'"},
      {"job: ../up", "1: option 'job': '../up' is not a valid name"},
      {"components: {}", "1: option 'job' is missing"},
      {"job: j\ncomponents:", "2: option 'components': the job has no components"},
      {job_of({"a: {type: filter, input: c}", "b: {type: filter, input: a}", "c: {type: filter, input: b}"}),
       "3: component 'a': option 'input': the components form a cycle: a -> b -> c -> a; the job has no "
       "source"},
  };
  for (const auto& [text, message] : cases) expect_job_refused(text, "j.yaml:" + message);
  EXPECT_EQ(wiring(build(valid + "  out: {type: file_sink, input: a, path: '-'}")), "a out(a)");
}

TEST(job_graph, the_fingerprint_ignores_layout_but_not_meaning) {
  const auto of = [](const std::string& text, const std::string& folder = "/jobs") {
    return parse_job(text, "j.yaml", folder).fingerprint();
  };
  const std::string job = job_of({"a: {type: generate, fields: {x: n, y: n}}"});
  EXPECT_EQ(of(job), of("# new\ncomponents:\n a:\n  fields: {x: 'n', y: n}\n  type: generate\njob: j"));
  EXPECT_NE(of(job), of(job_of({"a: {type: generate, fields: {y: n, x: n}}"})));
  EXPECT_NE(of(job), of(job_of({"a: {type: generate, fields: {x: n, y: 1}}"})));
  EXPECT_NE(of(job), of(job, "/elsewhere"));
}

}  // namespace
}  // namespace meander
