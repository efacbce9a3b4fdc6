#include <meander/options.hpp>

#include <gtest/gtest.h>
#include <meander/blueprint.hpp>
#include <meander/catalog.hpp>
#include <meander/error.hpp>

#include "tests/support/messages.hpp"

namespace meander {
namespace {

TEST(options, reads_numbers) {
  const std::pair<const char*, std::int64_t> cases[] = {
      {"-3", -3}, {"+3", 3}, {"1_000", 1000}, {"1e6", 1'000'000}, {"9223372036854775807", INT64_MAX}};
  for (const auto& [text, whole] : cases) EXPECT_EQ(options::scalar(text).integer(), whole);
  for (const char* text : {"", "1.5", "4x", "_1", "+-1", "9223372036854775808", "nan"}) {
    EXPECT_THROW(options::scalar(text).integer(), job_error) << text;
  }
  EXPECT_EQ(options::scalar("0.25").number(), 0.25);
  EXPECT_THROW(options::scalar("inf").number(), job_error);
}

TEST(options, reads_durations) {
  const std::pair<const char*, std::int64_t> cases[] = {
      {"0", 0}, {"250ms", 250}, {"1.1s", 1100}, {"10 m", 600'000}, {"2h", 7'200'000}, {"7d", 604'800'000}};
  for (const auto& [text, ms] : cases) EXPECT_EQ(options::scalar(text).duration().count(), ms);
  for (const char* text : {"5", "s", "-1s", "0.5ms", "1y", "1e30d"}) {
    EXPECT_THROW(options::scalar(text).duration(), job_error) << text;
  }
}

TEST(options, messages_name_place_owner_and_option) {
  options window = options::map().placed_at("rivers.yaml:8");
  window.set("size", options::scalar("week").placed_at("rivers.yaml:9"));
  options entry = options::map().placed_at("rivers.yaml:7");
  entry.set("window", window).belonging_to("component 'weekly'");

  EXPECT_EQ(test::error_of<job_error>([&] { entry["window"]["size"].boolean(); }),
            "rivers.yaml:9: component 'weekly': option 'window.size': expected true or false, not 'week'");
  EXPECT_EQ(test::error_of<job_error>([&] { entry["key"].text(); }),
            "rivers.yaml:7: component 'weekly': option 'key' is missing");
  EXPECT_EQ(test::error_of<job_error>([&] { entry["window"].allow_only({"sizes"}); }),
            "rivers.yaml:9: component 'weekly': unknown option 'size' in 'window'; did you mean 'sizes'?");
}

TEST(options, suggests_only_what_is_near) {
  const std::vector<std::string> valid{"type", "input", "tasks", "where", "checkpoint_interval"};
  EXPECT_EQ(suggest("wher", valid), "did you mean 'where'?");
  EXPECT_EQ(suggest("TPYE", valid), "did you mean 'type'?");
  EXPECT_EQ(suggest("checkpoint", valid), "did you mean 'checkpoint_interval'?");
  EXPECT_EQ(suggest("colour", valid), "expected 'type', 'input', 'tasks', 'where' or 'checkpoint_interval'");
  EXPECT_EQ(suggest("skp", {"fail", "skip"}), "did you mean 'skip'? (expected 'fail' or 'skip')");
}

TEST(component_setup, resolves_paths_and_merges_fields) {
  component_setup setup{.folder = "/jobs/rivers"};
  EXPECT_EQ(setup.path(options::scalar("../in/./a.csv")), "/jobs/in/a.csv");
  EXPECT_EQ(setup.path(options::scalar("/data/a.csv")), "/data/a.csv");
  EXPECT_EQ(setup.path(options::scalar("-")), "-");
  EXPECT_THROW(setup.path(options::scalar("")), job_error);

  using names = std::vector<std::string>;
  setup.inputs = {{.fields = names{"a", "b"}}, {.fields = names{"c", "a"}}};
  EXPECT_EQ(setup.input_fields(), (names{"a", "b", "c"}));
  setup.inputs.emplace_back();
  EXPECT_FALSE(setup.input_fields());
}

TEST(catalog, refuses_a_name_that_is_taken) {
  catalog types;
  types.add({.name = "filter", .summary = "first"});
  EXPECT_THROW(types.add({.name = "filter"}), job_error);
  EXPECT_EQ(types.find("filter")->summary, "first");
  EXPECT_EQ(types.find("map"), nullptr);
}

}  // namespace
}  // namespace meander
