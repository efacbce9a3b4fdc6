#include "actors/engine/plan/amendment.hpp"

#include <gtest/gtest.h>
#include <meander/error.hpp>

#include "tests/support/messages.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::test {
namespace {

/// The components "in" and "sum", then `more`.
job_description job_with(const std::string& sum_options, const std::string& more = "") {
  return {options_of(R"({"job": "j", "components": {"in": {"type": "source"},
                         "sum": {"type": "keyed", "input": "in", "node": "a", )" +
                     sum_options + "}" + more + "}}"),
          "/jobs"};
}

job_graph graph_of(const job_description& job) {
  catalog types;
  types.add({.name = "source", .configure = [](const component_setup&) {
               return blueprint{.structure = structure::source, .output = &table::table_type()};
             }});
  types.add(
      {.name = "keyed", .options = {{"key"}, {"window"}}, .configure = [](const component_setup& setup) {
         if (const options size = setup.options["window"]["size"]) size.duration();
         return blueprint{.structure = structure::keyed, .output = &table::table_type()};
       }});
  return build_graph(job, types, nullptr);
}

void expect_amendment_refused(const auto& amend, const std::string& start) {
  EXPECT_TRUE(begins(error_of<job_error>([&] { graph_of(amend()); }), start));
}

const std::string sum_as_written = R"("key": "k", "window": {"size": "1s", "every": "1ms"})";

TEST(amendment, sets_and_removes_options) {
  const job_description job = job_with(sum_as_written);
  const auto set = [&](const options& settings) { return with_settings(job, "sum", settings).fingerprint(); };
  EXPECT_EQ(set(options_of(R"({"window.size": "2s", "key": ["k", "l"]})")),
            job_with(R"("key": ["k", "l"], "window": {"size": "2s", "every": "1ms"})").fingerprint());
  EXPECT_EQ(set(options::map().set("window.every", {}).set("key", {}).set("on_error.dead_letter", {})),
            job_with(R"("window": {"size": "1s"})").fingerprint());
  EXPECT_EQ(
      with_settings(job_with(R"("key": "k")"), "sum", options_of(R"({"window.size": "1s"})")).fingerprint(),
      job_with(R"("key": "k", "window": {"size": "1s"})").fingerprint());
}

TEST(amendment, says_which_setting_is_wrong) {
  const job_description job = job_with(sum_as_written);
  const std::pair<options, std::string> cases[] = {
      {options_of(R"({"tasks": 2})"),
       "set sum.tasks: 'tasks' cannot be set while the job runs; use 'meander split'"},
      {options_of(R"({"requires.zone": "a"})"), "set sum.requires.zone: 'requires' cannot be set"},
      {options_of(R"({"window.size": "x"})"),
       "set sum.window.size: component 'sum': option 'window.size': expected"},
      {options_of(R"({"window": {"size": "x"}})"),
       "set sum.window: component 'sum': option 'window.size': expected"},
      {options_of(R"({"key.a": "x"})"), "set sum.key.a: 'key' is not a map"},
      {options_of(R"({"window.": "x"})"), "set sum.window.: expected an option"},
      {options::map().set("kye", {}), "set sum.kye: component 'sum': unknown option 'kye'"},
      {options(), "set sum: name at least one option"},
  };
  for (const auto& each : cases) {
    expect_amendment_refused([&] { return with_settings(job, "sum", each.first); }, each.second);
  }
  expect_amendment_refused([&] { return with_settings(job, "sums", cases[0].first); },
                           "unknown component 'sums'; did you mean 'sum'?");
}

TEST(amendment, grows_a_branch_and_removes_it) {
  const job_description job = job_with(sum_as_written);
  const job_description grown = with_branch(job, "sum", options_of(R"({"copy": {"window.size": "5s"},
      "next": {"type": "keyed"}, "last": {"type": "keyed", "input": "copy"}})"));
  EXPECT_EQ(grown.fingerprint(), job_with(sum_as_written, R"(,
      "copy": {"type": "keyed", "input": "in", "key": "k", "window": {"size": "5s", "every": "1ms"}},
      "next": {"type": "keyed", "input": "sum"}, "last": {"type": "keyed", "input": "copy"})")
                                     .fingerprint());
  EXPECT_EQ(without_components(grown, {"copy", "copy.late", "next", "last"}).fingerprint(),
            job.fingerprint());

  const std::pair<std::string, std::string> cases[] = {
      {"{}", "the branch of 'sum' has no components"},
      {R"({"in": {}})", "branch of sum: the job already has a component 'in'"},
      {R"({"b": "keyed"})", "branch of sum: component 'b': expected its options"},
      {R"({"b": {"kye": 1}})", "branch of sum: component 'b': unknown option 'kye'"},
  };
  for (const auto& each : cases) {
    expect_amendment_refused([&] { return with_branch(job, "sum", options_of(each.first)); }, each.second);
  }
}

TEST(amendment, changes_the_fingerprint_of_options_only_where_their_meaning_changes) {
  const auto of = [](const job_description& job) {
    const job_graph graph = graph_of(job);
    return std::pair(graph.components[0].options_fingerprint, graph.components[1].options_fingerprint);
  };
  const job_description job = job_with(sum_as_written);
  EXPECT_EQ(of(job), of(with_settings(job, "in", options_of(R"({"rate": 5})"))));
  EXPECT_EQ(of(job), of(with_settings(job, "sum", options_of(R"({"key": "k"})").set("on_error", {}))));
  EXPECT_EQ(of(job), of(job_with(R"("tasks": 3, "node": "b", )" + sum_as_written)));
  const auto changed = of(with_settings(job, "sum", options_of(R"({"window.size": "2s"})")));
  EXPECT_EQ(changed.first, of(job).first);
  EXPECT_NE(changed.second, of(job).second);
}

}  // namespace
}  // namespace meander::test
