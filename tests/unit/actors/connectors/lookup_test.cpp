#include "tests/unit/actors/connectors/file_fixture.hpp"

#include <meander/catalog.hpp>
#include <meander/detail/columns.hpp>

namespace meander::test {
namespace {

struct lookup_test : testing::Test {
  lookup_test() {
    add_builtins(types);
    disk.put("sites.csv", "id,name,v\n01,Dead Run,1\n02,Goose Creek,2\n");
  }

  blueprint design(const std::string& more = "", const std::string& table = "sites.csv") {
    return configure(*types.find("lookup"),
                     R"({"key": "site", "table_key": "id", "table": ")" + table + '"' + more + "}");
  }
  task_context context(group_range groups = {}) {
    return {.job = "test", .component = "it", .groups = groups, .files = &disk};
  }
  static std::string name_in(operation_driver& task) {
    return json_lines(task.process(R"({"site": "01"})").rows);
  }

  catalog types;
  simulated_files disk;
};

TEST_F(lookup_test, adds_columns_and_follows_missing) {
  const std::string records = "{\"site\": \"02\", \"v\": 7}\n{\"site\": \"03\"}\n{}";
  const std::string found = compact(R"({"site": "02", "v": 7, "name": "Goose Creek", "it_v": 2})");
  operation_driver keeps(design(), context());
  EXPECT_EQ(
      json_lines(keeps.process(records).rows),
      found + compact("{\"site\": \"03\", \"name\": null, \"v\": null}\n{\"name\": null, \"v\": null}"));
  operation_driver drops(design(R"(, "missing": "drop")"), context());
  EXPECT_EQ(json_lines(drops.process(records).rows), found);
  operation_driver refuses(design(R"(, "missing": "error")"), context());
  EXPECT_EQ(refuses.process(records).rejected.at(0).reason, "the table has no row with the key \"03\"");
}

TEST_F(lookup_test, gives_columns_what_it_gives_rows_and_shares_them) {
  std::string lines;
  for (int row = 0; row < 200; ++row)
    lines += "{\"n\": " + std::to_string(row) +
             ", \"site\": " + std::array{"\"01\"", "\"02\"", "\"03\"", "[]"}[row % 7 % 4] + "}\n";
  const auto columns = detail::column_batch::from(table_of(lines));
  for (const std::string missing : {"keep", "drop", "error"}) {
    operation_driver task(design(R"(, "missing": ")" + missing + '"'), context());
    const step_output expected = task.process(lines);
    const step_output actual = task.process({.rows = columns});
    EXPECT_EQ(json_lines(actual.rows), json_lines(expected.rows)) << missing;
    EXPECT_EQ(actual.causes, expected.causes) << missing;
    EXPECT_EQ(actual.rejected.size(), expected.rejected.size()) << missing;
    ASSERT_NE(detail::column_batch::of(*actual.rows), nullptr);
    EXPECT_EQ(detail::column_batch::of(*actual.rows)->columns()[0].data<std::int64_t>(),
              columns->columns()[0].data<std::int64_t>());
  }
}

TEST_F(lookup_test, refuses_another_key_while_it_has_several_tasks) {
  operation_driver half(design(), context({0, 64}));
  EXPECT_THROW(half.task().prepare(change::set("it", "key", "other")), fatal_error);
  EXPECT_NO_THROW(half.task().prepare(change::set("it", "key", "site")));
  EXPECT_NO_THROW(operation_driver(design(), context()).task().prepare(change::set("it", "key", "other")));
}

TEST_F(lookup_test, has_the_columns_of_all_rows_of_a_json_table) {
  disk.put("t.jsonl", "{\"id\": \"01\", \"a\": 1}\n{\"b\": [2], \"id\": \"02\"}\n");
  operation_driver task(design("", "t.jsonl"), context());
  EXPECT_EQ(
      json_lines(task.process("{\"site\": \"01\"}\n{\"site\": \"02\"}").rows),
      compact("{\"site\": \"01\", \"a\": 1, \"b\": null}\n{\"site\": \"02\", \"a\": null, \"b\": [2]}"));
}

TEST_F(lookup_test, a_replay_sees_the_tables_that_the_first_run_saw) {
  operation_driver task(design(), context());
  task.save();
  disk.put("sites.csv", "id,name\n01,second\n");
  task.restart();
  EXPECT_TRUE(mentions(name_in(task), "Dead Run"));

  task.task().prepare(change::set("it", "version", "2"));
  task.save();
  disk.put("sites.csv", "id,name\n01,third\n");
  for (int attempt = 0; attempt < 2; ++attempt) {
    task.set(design());
    task.restart();
    EXPECT_TRUE(mentions(name_in(task), "Dead Run"));
    task.set(design(R"(, "version": 2)"));
    EXPECT_TRUE(mentions(name_in(task), "second"));
  }
  task.save();
  task.restart();
  EXPECT_TRUE(mentions(name_in(task), "second"));
}

TEST_F(lookup_test, rejects_a_key_that_was_read_as_another_type_than_the_tables) {
  disk.put("mixed.csv", "id,name\n0161,a\n1421,b\n");
  operation_driver texts(design("", "mixed.csv"), context());
  texts.save();
  texts.restart();
  EXPECT_TRUE(mentions(texts.process(R"({"site": 1421})").rejected.at(0).reason, "keys are text"));
  disk.put("whole.csv", "id,name\n1421,b\n");
  operation_driver numbers(design("", "whole.csv"), context());
  EXPECT_TRUE(mentions(numbers.process(R"({"site": "1421"})").rejected.at(0).reason, "`types`"));
  EXPECT_TRUE(numbers.process("{\"site\": \"unknown\"}\n{\"site\": 7}\n{}").rejected.empty());
  EXPECT_TRUE(mentions(numbers.process(R"({"site": "01421"})").rejected.at(0).reason, "keys are numbers"));
  operation_driver codes(design(), context());
  EXPECT_TRUE(mentions(codes.process(R"({"site": 1})").rejected.at(0).reason, "keys are text"));
  disk.put("flags.csv", "id,name\ntrue,a\nmaybe,b\n");
  operation_driver flags(design("", "flags.csv"), context());
  EXPECT_TRUE(mentions(flags.process(R"({"site": true})").rejected.at(0).reason, "is a boolean"));
}

TEST_F(lookup_test, fails_if_its_keys_are_only_words_and_the_tables_only_numbers) {
  disk.put("whole.csv", "id,name\n1421,b\n");
  operation_driver words(design("", "whole.csv"), context());
  words.process(R"({"site": "S1"})");
  words.save();
  words.restart();
  EXPECT_TRUE(mentions(error_of<fatal_error>([&] { words.finish(); }), "nothing can match"));
  operation_driver stray(design("", "whole.csv"), context());
  stray.process(R"({"site": "S1"})");
  stray.process(R"({"site": 7})");
  stray.save();
  stray.restart();
  for (std::uint64_t count = 0; count < 10'000; ++count) stray.process(R"({"site": "S1"})");
  EXPECT_NO_THROW(stray.finish());
}

TEST_F(lookup_test, needs_the_file_only_if_it_has_no_saved_table) {
  const auto previewed = [&] {
    return configure(*types.find("lookup"), R"({"key": "site", "table_key": "id", "table": "sites.csv"})",
                     {stream_facts{}}, &disk);
  };
  operation_driver task(previewed(), context());
  task.save();
  disk.remove("/job/sites.csv");
  task.set(previewed());
  task.restart();
  EXPECT_TRUE(mentions(name_in(task), "Dead Run"));
  EXPECT_TRUE(mentions(error_of([&] { operation_driver fresh(previewed(), context()); }), "does not exist"));
}

TEST_F(lookup_test, reads_its_table_again_when_it_is_given_another_encoding) {
  disk.put("sites.csv", "id,name\n01,\xE4\n");
  EXPECT_TRUE(mentions(error_of([&] { operation_driver task(design(), context()); }), "`encoding"));
  const blueprint greek = design(R"(, "encoding": "cp1253")");
  EXPECT_EQ(greek.state_layout, design().state_layout);
  operation_driver task(design(R"(, "encoding": "latin1")"), context());
  EXPECT_TRUE(mentions(name_in(task), "ä"));
  task.set(greek);
  EXPECT_TRUE(mentions(name_in(task), "δ"));
}

TEST_F(lookup_test, refuses_a_bad_table_and_keeps_the_old_one) {
  operation_driver task(design(), context());
  const auto refusal = [&](const std::string& content, const std::string& option, const std::string& to) {
    disk.put("sites.csv", content);
    return error_of([&] { task.task().prepare(change::set("it", option, to)); });
  };
  EXPECT_TRUE(mentions(refusal("id,name\n01,a\n01,a\n01,b\n", "version", "2"),
                       "sites.csv line 4: an earlier row has the key \"01\""));
  EXPECT_TRUE(mentions(refusal("code,name\n01,a\n", "version", "2"), "check `table_key`"));
  EXPECT_TRUE(mentions(refusal("id,name\n01,a\n", "table", "sites.csv"), "set a new `version`"));
  EXPECT_TRUE(mentions(refusal("", "table", "none.csv"), "does not exist"));
  EXPECT_TRUE(mentions(name_in(task), "Dead Run"));
}

}  // namespace
}  // namespace meander::test
