#include "actors/engine/plan/plugins.hpp"

#include <gtest/gtest.h>

#include <meander/error.hpp>

#include "tests/support/operation_driver.hpp"

namespace meander::test {
namespace {

const std::string folder = MEANDER_TEST_PLUGINS;

std::string sample(const std::string& build) {
  return folder + "/" + build + "/libsample.so";
}

blueprint plan_of(const std::string& build, const std::string& type, std::string_view settings = "{}") {
  catalog types;
  if (const auto loaded = load_plugin(sample(build), types); !loaded)
    throw std::runtime_error(loaded.error().message);
  return configure(*types.find(type), settings);
}

TEST(plugins, load_once_into_a_catalog) {
  catalog types;
  const auto loaded = load_plugin(sample("first"), types);
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(loaded->name, "sample");
  EXPECT_EQ(loaded->types, types.names());
  EXPECT_EQ(loaded->types.size(), 10U);

  catalog other;
  EXPECT_NE(load_plugin(sample("upgraded"), other)->checksum, loaded->checksum);
  EXPECT_EQ(load_plugin(sample("first"), other).error().what, failure::kind::conflict);
  EXPECT_EQ(other.names().size(), 1U);
}

TEST(plugins, that_cannot_be_loaded_say_why) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {sample("absent"), "No such file"},
      {folder, "not a file"},
      {folder + "/cmake_install.cmake", "ELF"},
      {sample("unusable"), "build it again"},
  };
  for (const auto& [path, cause] : cases) {
    catalog types;
    const std::string message = load_plugin(path, types).error().message;
    EXPECT_NE(message.find(path), std::string::npos) << message;
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

TEST(plugins, are_found_by_name_and_never_by_path) {
  EXPECT_EQ(*find_plugin("sample", {folder, folder + "/first", folder + "/misfit"}), sample("first"));
  EXPECT_EQ(find_plugin("sample", {folder}).error().what, failure::kind::missing);
  for (const char* name : {"first/libsample", "../first/libsample", "libsample.so", ""}) {
    EXPECT_EQ(find_plugin(name, {folder}).error().what, failure::kind::invalid);
  }
  EXPECT_EQ(plugin_name("flood.so.1"), "flood");
}

TEST(plugins, keep_state_through_a_higher_class_version_only) {
  operation_driver first(plan_of("first", "new_peaks"));
  first.process(R"({"site":"a","cfs":5})");
  first.save();

  operation_driver upgraded(plan_of("upgraded", "new_peaks"));
  EXPECT_EQ(upgraded.plan().state_layout, first.plan().state_layout);
  upgraded.saved() = first.saved();
  upgraded.restart();
  const auto out = upgraded.process("{\"site\":\"a\",\"cfs\":4}\n{\"site\":\"a\",\"cfs\":6}");
  EXPECT_EQ(json_lines(out.rows), compact(R"({"site":"a","cfs":6.0,"count":1})"));
  upgraded.save();

  operation_driver misfit(plan_of("misfit", "new_peaks"));
  misfit.saved() = first.saved();
  EXPECT_THROW(misfit.restart(), fatal_error);
  first.saved() = upgraded.saved();
  EXPECT_THROW(first.restart(), fatal_error);
}

TEST(plugins, exchange_typed_records) {
  source_output read;
  plan_of("first", "live_counter", R"({"count": 4, "burst": 9, "keys": 2, "pause": "0ms"})")
      .make_source({})
      ->read(9, read);
  EXPECT_TRUE(read.finished);
  const auto passed =
      operation_driver(plan_of("first", "throw_on", R"({"at": 1})")).process({.rows = read.rows});
  EXPECT_EQ(passed.rejected.at(0).reason, "refusing record 1");
  operation_driver sums(plan_of("first", "timed_sum", R"({"after": "10ms"})"));
  EXPECT_EQ(json_lines(sums.process({.rows = passed.rows, .times = {0, 1, 2}, .watermark = 12}).rows),
            "{\"key\":0,\"end\":10,\"sum\":2}\n{\"key\":1,\"end\":12,\"sum\":3}\n");
}

TEST(plugins, keep_keyed_state_when_their_options_are_set) {
  operation_driver task(plan_of("first", "scaled_sum"));
  task.process(R"({"k":1,"v":5})");
  task.save();
  task.process(R"({"k":2,"v":7})");
  task.set(plan_of("first", "scaled_sum", R"({"factor": 10})"));
  EXPECT_EQ(json_lines(task.process(R"({"k":1,"v":1})").rows), compact(R"({"k":1,"sum":15})"));

  // What the earlier operation had not yet saved is in the next checkpoint.
  task.save();
  task.restart();
  EXPECT_EQ(json_lines(task.process(R"({"k":2,"v":1})").rows), compact(R"({"k":2,"sum":17})"));
}

TEST(plugins, keep_timers_when_their_options_are_set) {
  operation_driver task(plan_of("first", "timed_sum", R"({"after": "10ms", "on_clock": true})"));
  task.process(R"({"n":4,"key":1})");
  task.set(plan_of("first", "timed_sum", R"({"after": "20ms"})"));
  EXPECT_EQ(task.task().next_clock_timer(), 10);
  EXPECT_EQ(json_lines(task.process({.clock = 10}).rows), compact(R"({"key":1,"end":10,"sum":4})"));
}

TEST(plugins, ask_for_adaptations_and_refuse_them) {
  operation_driver asking(plan_of("first", "ask_split", R"({"at": 2, "into": 5})"));
  EXPECT_TRUE(asking.process(R"({"n":1,"key":1})").events.empty());
  const control_event asked = asking.process(R"({"n":2,"key":1})").events.at(0);
  EXPECT_EQ(asked.reason, "reached record 2");
  EXPECT_EQ(asked.changes.at(0).tasks, 5);

  EXPECT_NO_THROW(asking.task().prepare(asked.changes[0]));
  EXPECT_THROW(operation_driver(plan_of("first", "stubborn")).task().prepare(asked.changes[0]),
               std::runtime_error);
}

}  // namespace
}  // namespace meander::test
