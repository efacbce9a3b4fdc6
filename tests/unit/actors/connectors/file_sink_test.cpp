#include <random>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

class file_sink : public testing::Test {
 protected:
  /// Starts a new sink as the runtime does.
  operation_driver& open(std::string_view given, task_context context = {}) {
    context.files = &disk_;
    sink_.emplace(configure(file_sink_type(), given), context);
    sink_->save();
    return *sink_;
  }

  std::string write(const std::string& name, std::string_view rows, const std::string& more_options = "") {
    auto& sink = open(R"({"path": ")" + name + (more_options.empty() ? "\"" : "\", ") + more_options + "}");
    EXPECT_TRUE(sink.process(rows).rejected.empty());
    sink.finish();
    return disk_.get(name);
  }

  simulated_files disk_;
  std::optional<operation_driver> sink_;
};

TEST_F(file_sink, writes_each_format) {
  const char* rows = "{\"a\": 9223372036854775807, \"b\": 0.1}\n{\"b\": 2470.0}";
  EXPECT_EQ(write("a.jsonl", rows), compact(rows));
  EXPECT_EQ(write("dead.letters", rows), compact(rows));
  EXPECT_EQ(write("new/a.csv", rows), "a,b\n9223372036854775807,0.1\n,2470.0\n");
  EXPECT_EQ(write("a.tsv", rows, R"("columns": ["b", "a"])"), "b\ta\n0.1\t9223372036854775807\n2470.0\t\n");
  EXPECT_EQ(write("a.json", rows), "[\n{\"a\":9223372036854775807,\"b\":0.1},\n{\"b\":2470.0}\n]\n");
  EXPECT_EQ(write("a.txt", R"({"line": "a,\"b"})"), "a,\"b\n");
  EXPECT_EQ(write("empty.json", ""), "[]\n");
  EXPECT_EQ(write("empty.csv", ""), "");
  open(R"({"path": "-"})").process(rows);
  EXPECT_EQ(disk_.standard_output, compact(rows));
}

TEST_F(file_sink, keeps_csv_text_as_text) {
  const char* row =
      R"({"a": null, "b": "", "c": "x,\"y\"\n", "d": [1, {"e": true}], "e": "=1+1", "f": "-5", "g": -5})";
  const std::string start = "a,b,c,d,e,f,g\n,\"\",\"x,\"\"y\"\"\n\",\"[1,{\"\"e\"\":true}]\",";
  EXPECT_EQ(write("a.csv", row), start + "\"'=1+1\",-5,-5\n");
  EXPECT_EQ(write("b.csv", row, R"("escape_formulas": false)"), start + "=1+1,-5,-5\n");

  const auto out = open(R"({"path": "c.csv"})").process("{\"a\": 1}\n{\"a\": 2, \"b\": 3}\n{\"a\": 4}");
  ASSERT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(out.rejected[0].of, 1U);
  EXPECT_TRUE(mentions(out.rejected[0].reason, "'b' is not in the CSV header"));
  EXPECT_EQ(disk_.get("c.csv"), "a\n1\n4\n");
}

TEST_F(file_sink, treats_an_existing_file_as_told) {
  disk_.put("a.csv", "b;a\r\n1,5;x");
  EXPECT_TRUE(mentions(error_of([&] { open(R"({"path": "a.csv"})"); }), "if_exists"));
  open(R"({"path": "a.csv", "if_exists": "append"})");
  EXPECT_EQ(write("a.csv", R"({"a": "y", "b": 2.5})", R"("if_exists": "append")"),
            "b;a\r\n1,5;x\r\n2,5;y\r\n");
  EXPECT_EQ(write("a.csv", R"({"c": 1})", R"("if_exists": "replace")"), "c\n1\n");
}

TEST_F(file_sink, writes_the_quotes_that_it_is_told_or_finds) {
  const char* row = R"({"a": "\"x\", \\"})";
  EXPECT_EQ(write("a.tsv", row, R"("quote": "none")"), "a\n\"x\", \\\n");
  EXPECT_EQ(write("a.csv", row, R"("escape": "\\")"),
            "a\n"
            R"("\"x\", \\")"
            "\n");
  disk_.put("b.tsv", "a\tb\n\"Big\" Band\t1\n");
  const auto out = open(R"({"path": "b.tsv", "if_exists": "append"})").process(R"({"a": "x\ty"}
                                                                                  {"a": "5\" nail"})");
  EXPECT_EQ(out.rejected.size(), 1U);
  EXPECT_EQ(disk_.get("b.tsv"), "a\tb\n\"Big\" Band\t1\n5\" nail\t\n");
}

TEST_F(file_sink, refuses_an_extension_that_promises_another_format) {
  const auto refusal = [&](const std::string& rest) {
    return error_of<job_error>([&] { open(R"({"path": ")" + rest + "}"); });
  };
  for (const char* rest : {R"(a.parquet")", R"(a.XLSX", "format": "csv")", R"(a.xml")"})
    EXPECT_TRUE(mentions(refusal(rest), "it writes .csv")) << rest;
  for (const char* rest : {R"(a.csv.zst")", R"(a.csv.GZ")"})
    EXPECT_TRUE(mentions(refusal(rest), "does not compress")) << rest;
  EXPECT_EQ(write("a.xml", R"({"line": "<a/>"})", R"("format": "lines")"), "<a/>\n");
}

TEST_F(file_sink, keeps_a_file_that_no_checkpoint_vouches_for) {
  const auto start_over = [&](const std::string& content, const std::string& seal = "") {
    disk_.put("a.csv", content);
    return error_of([&] {
      auto& sink = open(R"({"path": "a.csv"})", {.owns_output = true, .earlier_seal = seal});
      sink.restart();
      sink.process("{\"n\": 1}\n{\"n\": 2}");
      sink.finish();
    });
  };
  for (const std::string theirs : {"n\n7\n", "no line end", "n\n1\n2\n3\n"}) {
    EXPECT_TRUE(mentions(start_over(theirs), "already exists"));
    EXPECT_EQ(disk_.get("a.csv"), theirs);
  }
  EXPECT_EQ(start_over("n\n1\n"), "nothing was thrown");
  EXPECT_EQ(disk_.get("a.csv"), "n\n1\n2\n");

  disk_.put("a.csv", "n\n7\n");
  const std::string after_appending =
      open(R"({"path": "a.csv", "if_exists": "append"})").task().output_seal();
  EXPECT_TRUE(mentions(start_over("n\n7\n", after_appending), "already exists"));
}

TEST_F(file_sink, leaves_nothing_stale_when_an_edited_job_writes_less) {
  for (const std::string rows : {"", "{\"n\":3}\n"}) {
    auto& sink = open(R"({"path": "a.jsonl", "if_exists": "replace"})", {.edited = true});
    sink.process("{\"n\": 1000}\n{\"n\": 3}");
    sink.restart();
    rows.empty() ? sink.save() : void(sink.process(rows));
    EXPECT_EQ(disk_.get("a.jsonl"), rows);
  }
}

TEST_F(file_sink, does_not_overwrite_what_another_program_appends) {
  auto& sink = open(R"({"path": "a.txt"})");
  sink.process(R"({"n": 1})");
  disk_.append("a.txt", "theirs\n");
  EXPECT_TRUE(mentions(error_of([&] { sink.process(R"({"n": 2})"); }), "the file was changed"));
  EXPECT_EQ(disk_.get("a.txt"), "1\ntheirs\n");
}

TEST_F(file_sink, goes_on_in_a_new_file_after_a_rotation) {
  for (const bool copies : {false, true}) {
    for (int crash_after = 0; crash_after <= 4; ++crash_after) {
      const std::string name = std::to_string(crash_after) + (copies ? "c/a.csv" : "r/a.csv");
      const auto row = [](int n) { return R"({"n": )" + std::to_string(n) + "}"; };
      auto& sink = open(R"({"path": ")" + name + "\"}");
      sink.process(row(0));
      sink.save();
      for (int n = 1; n <= 4; ++n) {
        sink.process(row(n));
        if (n == 2 && copies) disk_.put(name + ".1", disk_.get(name));
        if (n == 2) copies ? disk_.put(name, "") : disk_.rename(name, name + ".1");
        if (n != crash_after) continue;
        sink.restart();
        for (int again = 1; again <= n; ++again) sink.process(row(again));
      }
      sink.save();
      sink.restart();
      sink.finish();
      EXPECT_EQ(disk_.get(name + ".1"), "n\n0\n1\n2\n") << name;
      EXPECT_EQ(disk_.get(name), "n\n3\n4\n") << name;
    }
  }
}

TEST_F(file_sink, changes_over_at_the_same_line_however_a_replay_is_cut) {
  auto& sink = open(R"({"path": "a.csv"})");
  sink.process(R"({"n": 0})");
  sink.save();
  sink.process(R"({"n": 1})");
  disk_.rename("a.csv", "a.csv.1");
  sink.process(R"({"n": 2})");
  sink.restart();
  sink.process("{\"n\": 1}\n{\"n\": 2}\n{\"n\": 3}");
  sink.finish();
  EXPECT_EQ(disk_.get("a.csv.1"), "n\n0\n1\n");
  EXPECT_EQ(disk_.get("a.csv"), "n\n2\n3\n");
}

TEST_F(file_sink, writes_again_what_fell_between_a_copy_and_a_truncation) {
  auto& sink = open(R"({"path": "a.txt"})");
  sink.process(R"({"n": 1})");
  sink.save();
  disk_.put("a.txt.1", disk_.get("a.txt"));
  sink.process(R"({"n": 2})");
  sink.save();
  disk_.put("a.txt", "");
  sink.process(R"({"n": 3})");
  EXPECT_EQ(disk_.get("a.txt.1"), "1\n");
  EXPECT_EQ(disk_.get("a.txt"), "2\n3\n");

  const std::string long_row = R"({"n": ")" + std::string(3 << 20, 'x') + "\"}";
  sink.process(long_row);
  disk_.put("a.txt.2", disk_.get("a.txt"));
  for (int rows = 0; rows < 2; ++rows) sink.process(long_row);
  sink.save();
  disk_.put("a.txt", "");
  EXPECT_TRUE(mentions(error_of([&] { sink.save(); }), "a.txt.2 lacks are lost"));
}

TEST_F(file_sink, takes_no_other_file_with_the_same_text_for_its_own) {
  auto& sink = open(R"({"path": "a.txt"})");
  sink.process(R"({"n": 1})");
  sink.save();
  disk_.put("old/app.log.1", "1\n2\n");
  disk_.remove("/job/a.txt");
  EXPECT_TRUE(mentions(error_of([&] { sink.restart(); }), "is missing"));
}

TEST_F(file_sink, begins_a_removed_file_anew_or_says_why_not) {
  auto& sink = open(R"({"path": "a.txt"})");
  sink.process(R"({"n": 1})");
  disk_.remove("/job/a.txt");
  sink.process(R"({"n": 2})");
  EXPECT_EQ(disk_.get("a.txt"), "2\n");
  disk_.put("draft", "2\n");
  disk_.rename("draft", "a.txt");
  sink.process(R"({"n": 3})");
  EXPECT_EQ(disk_.get("a.txt"), "2\n3\n");
  disk_.put("draft", "theirs\n");
  disk_.rename("draft", "a.txt");
  EXPECT_TRUE(mentions(error_of([&] { sink.process(R"({"n": 4})"); }), "replaced"));
  EXPECT_EQ(disk_.get("a.txt"), "theirs\n");

  for (const auto& [given, name] :
       {std::pair(R"({"path": "b.json"})", "/job/b.json"),
        std::pair(R"({"path": "c.txt", "shared": true})", "/job/c.txt"),
        std::pair(R"({"path": "d.txt", "roll": {"size": 99}})", "/job/d-000001.txt")}) {
    open(given, {.edited = true}).process(R"({"n": 1})");
    sink_->save();
    disk_.remove(name);
    EXPECT_TRUE(mentions(error_of([&] { sink_->process(R"({"n": 2})"); }), "while the job was writing it"));
    sink_->restart();
    sink_->process(R"({"n": 2})");
    sink_->finish();
  }
  EXPECT_EQ(disk_.get("b.json") + disk_.get("c.txt") + disk_.get("d-000002.txt"), "[\n{\"n\":2}\n]\n2\n2\n");
}

TEST_F(file_sink, does_not_empty_a_shared_file_when_its_node_thaws) {
  for (const std::string roll : {"", R"(, "roll": {"size": "1MB"})"}) {
    const std::string name = roll.empty() ? "a.txt" : "a-000001.txt";
    disk_.put(name, "1\n2\n");
    auto& frozen = open(R"({"path": "a.txt", "shared": true, "if_exists": "replace")" + roll + "}");
    operation_driver successor(frozen.plan(), {.files = &disk_});
    for (const char* row : {R"({"n": 1})", R"({"n": 2})"}) successor.process(row);
    frozen.process(R"({"n": 1})");
    operation_driver frozen_before_its_start(frozen.plan(), {.files = &disk_});
    frozen_before_its_start.process(test_step{});
    frozen_before_its_start.save();
    EXPECT_EQ(disk_.get(name), "1\n2\n");

    disk_.put(name, "older\n");
    open(R"({"path": "a.txt", "shared": true, "if_exists": "replace")" + roll + "}").restart();
    sink_->process(R"({"n": 3})");
    EXPECT_EQ(disk_.get(name), "3\n");
  }
}

TEST_F(file_sink, keeps_its_successors_output_wherever_its_node_freezes) {
  for (const std::string roll : {"", R"(, "roll": {"size": "1MB"})"}) {
    const std::string name = roll.empty() ? "a.txt" : "a-000001.txt";
    for (int freeze_at = 1, calls = 1; freeze_at <= calls; ++freeze_at) {
      disk_.put(name, "older\n");
      auto& frozen = open(R"({"path": "a.txt", "shared": true, "if_exists": "replace")" + roll + "}");
      const auto take_over = [&] {
        const auto successor = frozen.plan().make({.files = &disk_});
        frozen.saved().restore_into(*successor);
        successor->start();
        step_output out;
        successor->process({.rows = table_of("{\"n\": 1}\n{\"n\": 2}")}, out);
      };
      frozen.save();
      calls = 0;
      bool waits = false;
      disk_.meanwhile = [&] {
        try {
          if (++calls == freeze_at) take_over();
        } catch (const unavailable&) {
          waits = true;
        }
      };
      frozen.process(R"({"n": 1})");
      disk_.meanwhile = nullptr;
      if (waits || calls < freeze_at) take_over();
      EXPECT_EQ(disk_.get(name), "1\n2\n") << roll << freeze_at;
    }
  }
}

TEST_F(file_sink, writes_the_same_bytes_through_crashes_power_cuts_and_a_full_disk) {
  constexpr int steps = 12;
  const auto rows_of = [](int step) { return R"({"n": )" + std::to_string(step) + R"(, "text": "é,\n"})"; };
  std::string all_rows;
  for (int step = 0; step < steps; ++step) all_rows += rows_of(step) + "\n";

  for (const std::string format : {"csv", "jsonl", "json"}) {
    const std::string expected = write("expected." + format, all_rows);
    for (unsigned seed = 0; seed < 40; ++seed) {
      std::mt19937 random(seed);
      const std::string name = std::to_string(seed) + "." + format;
      auto& sink = open(R"({"path": ")" + name + "\"}");
      for (int step = 0, saved = 0; step <= steps;) {
        const auto fate = random() % 12;
        try {
          if (fate == 0) disk_.storage.fill(random() % 8);
          step < steps ? sink.process(rows_of(step)) : sink.finish();
          ++step;
          if (fate >= 9 && step <= steps) {
            sink.save();
            saved = step;
          }
          if (fate > 2) continue;
        } catch (const unavailable&) {
          EXPECT_EQ(fate, 0U);
        }
        disk_.storage.heal();
        if (fate == 1) disk_.storage.power_cut(random(), memory_disk::unsynced::torn);
        sink.restart();
        step = saved;
        ASSERT_TRUE(expected.starts_with(disk_.get(name))) << name;
      }
      sink.save();
      disk_.storage.power_cut();
      ASSERT_EQ(disk_.get(name), expected) << name;
    }
  }
}

TEST_F(file_sink, mends_a_torn_tail_but_not_other_output) {
  const std::string first = "{\"n\":1}\n";
  const std::string second = "{\"n\":2}\n";
  const auto replay_over = [&](const std::string& content, bool edited = false) {
    auto& sink = open(R"({"path": "a.jsonl", "if_exists": "replace"})", {.edited = edited});
    sink.process(first);
    sink.save();
    disk_.put("a.jsonl", content);
    sink.restart();
    sink.process(second);
    EXPECT_TRUE(content.starts_with(first + second) || disk_.get("a.jsonl") == first + second);
    sink.save();
    sink.restart();
    sink.finish();
    return disk_.get("a.jsonl");
  };
  for (const std::string& tail :
       {std::string("{\"n"), std::string(5000, '\0') + second, std::string("{\"n\":\x01\xFE junk\nmore\n"),
        std::string("half a line of junk"), second + "{\""}) {
    EXPECT_EQ(replay_over(first + tail), first + second);
  }
  for (const std::string& tail : {std::string("{\"n\":3}\n{\"n\":4}\n"), second + second}) {
    EXPECT_TRUE(mentions(error_of([&] { replay_over(first + tail); }), "the replay differs"));
    EXPECT_EQ(disk_.get("a.jsonl"), first + tail);
    EXPECT_EQ(replay_over(first + tail, true), first + second);
  }
  EXPECT_TRUE(mentions(error_of([&] { replay_over("{"); }), "the 8 bytes that the job had written"));
  ASSERT_TRUE(disk_.storage.remove("/job/a.jsonl"));
  EXPECT_TRUE(mentions(error_of([&] { sink_->restart(); }), "is missing"));
}

TEST_F(file_sink, replaces_earlier_output_only_if_it_is_as_the_job_left_it) {
  for (const std::string roll : {"", R"(, "roll": {"size": "1MB"})"}) {
    const std::string given = R"({"path": "a.csv")" + roll + "}";
    const std::string name = roll.empty() ? "a.csv" : "a-000001.csv";
    auto& first = open(given);
    first.process(R"({"n": 1})");
    first.save();
    const std::string midway = first.task().output_seal();
    first.process(R"({"n": 2})");
    first.finish();
    first.save();
    const std::string at_end = first.task().output_seal();
    const auto start_over = [&](const std::string& content, const std::string& seal) {
      disk_.put(name, content);
      return error_of([&] { open(given, {.owns_output = true, .earlier_seal = seal}); });
    };

    for (const std::string theirs : {"n\n1\n3\n", "n\n1\n2\n3\n", "n\n"}) {
      EXPECT_TRUE(mentions(start_over(theirs, at_end), "is not as this job left it"));
      EXPECT_EQ(disk_.get(name), theirs);
    }
    EXPECT_TRUE(mentions(start_over("m\n1\n2\n", midway), "is not as this job left it"));
    EXPECT_EQ(start_over("n\n1\n2\n", midway), "nothing was thrown");
    EXPECT_EQ(start_over("n\n1\n2\n", at_end), "nothing was thrown");
  }
}

TEST_F(file_sink, keeps_parts_that_its_last_checkpoint_does_not_vouch_for) {
  const std::string given = R"({"path": "a.csv", "roll": {"size": 4}})";
  auto& first = open(given);
  first.process("{\"n\": 1}\n{\"n\": 2}");
  first.save();
  const std::string seal = first.task().output_seal();
  for (const std::string theirs : {"a-000003.csv", "a-000001.csv"}) {
    disk_.put(theirs, "n\n7\n");
    EXPECT_TRUE(mentions(error_of([&] { open(given, {.owns_output = true, .earlier_seal = seal}); }),
                         theirs + " already exists"));
    EXPECT_EQ(disk_.get(theirs), "n\n7\n");
    disk_.remove("/job/" + theirs);
  }
}

class rolling_sink : public file_sink {
 protected:
  using texts = std::vector<std::string>;

  texts parts(const std::string& folder) {
    texts contents;
    for (const std::string& name : disk_.list("/job/" + folder))
      contents.push_back(disk_.get(folder + "/" + name));
    return contents;
  }
};

TEST_F(rolling_sink, fills_whole_files_up_to_the_size) {
  const char* rows = "{\"n\": 1}\n{\"n\": 2}\n{\"n\": \"longer than a part\"}\n{\"n\": 3}";
  open(R"({"path": "csv/out.csv", "roll": {"size": 6}})").process(rows);
  EXPECT_EQ(parts("csv"), (texts{"n\n1\n2\n", "n\nlonger than a part\n", "n\n3\n"}));
  EXPECT_EQ(disk_.list("/job/csv").back(), "out-000003.csv");

  open(R"({"path": "json/out.json", "roll": {"size": "20B"}})").process("{\"n\": 1}\n{\"n\": 2}");
  sink_->finish();
  EXPECT_EQ(parts("json"), (texts{"[\n{\"n\":1}\n]\n", "[\n{\"n\":2}\n]\n"}));

  open(R"({"path": "none/out.json", "roll": {"size": "1kB"}})").finish();
  EXPECT_EQ(parts("none"), texts{"[]\n"});
  EXPECT_TRUE(
      mentions(error_of<job_error>([&] { open(R"({"path": "a", "roll": {"size": "1 mile"}})"); }), "100MB"));
}

TEST_F(rolling_sink, closes_a_part_on_the_hour_and_begins_none_while_idle) {
  constexpr timestamp hour = 3'600'000;
  auto& sink = open(R"({"path": "parts/out.json", "roll": {"every": "1h"}})");
  EXPECT_EQ(sink.task().next_clock_timer(), end_of_time);
  sink.process({.rows = table_of(R"({"n": 1})"), .clock = 5 * hour + 10});
  sink.process({.rows = table_of(R"({"n": 2})"), .clock = 6 * hour - 1});
  EXPECT_EQ(sink.task().next_clock_timer(), 6 * hour);
  sink.process({.clock = 6 * hour});
  EXPECT_EQ(parts("parts"), texts{"[\n{\"n\":1},\n{\"n\":2}\n]\n"});
  EXPECT_EQ(sink.task().next_clock_timer(), end_of_time);

  sink.save();
  disk_.remove("/job/parts/out-000001.json");
  sink.restart();
  sink.process({.rows = table_of(R"({"n": 3})"), .clock = 9 * hour});
  sink.finish();
  EXPECT_EQ(disk_.list("/job/parts"), texts{"out-000002.json"});
}

TEST_F(rolling_sink, treats_existing_parts_as_told) {
  const std::string start = R"({"path": "parts/out.txt", "roll": {"size": 2})";
  disk_.put("parts/out-000007.txt", "old\n");
  disk_.put("parts/out-7.txt", "other\n");
  EXPECT_TRUE(mentions(error_of([&] { open(start + "}"); }), "out-000007.txt already exists"));
  open(start + R"(, "if_exists": "append"})").process(R"({"n": 1})");
  EXPECT_EQ(parts("parts"), (texts{"old\n", "1\n", "other\n"}));

  open(start + R"(, "if_exists": "replace"})", {.edited = true}).process(R"({"n": 2})");
  sink_->save();
  sink_->process("{\"n\": 3}\n{\"n\": 4}");
  EXPECT_EQ(parts("parts"), (texts{"2\n", "3\n", "4\n", "other\n"}));
  sink_->restart();
  sink_->process(R"({"n": 5})");
  EXPECT_EQ(parts("parts"), (texts{"2\n", "5\n", "other\n"}));
}

TEST_F(rolling_sink, writes_the_same_parts_through_crashes_and_power_cuts) {
  constexpr int steps = 14;
  const auto run = [&](const std::string& folder, unsigned seed) {
    std::mt19937 random(seed);
    auto& sink = open(R"({"path": ")" + folder + R"(/out.json", "roll": {"size": 35, "every": "5ms"}})");
    for (int step = 0, saved = 0; step <= steps;) {
      const std::string row = R"({"n": )" + std::to_string(step) + "}\n";
      step < steps ? sink.process({.rows = table_of(step % 3 == 0 ? row + row : row), .clock = step})
                   : sink.finish();
      ++step;
      const auto fate = seed == 0 ? 5 : random() % 10;
      if (fate >= 7 && step <= steps) {
        sink.save();
        saved = step;
      }
      if (fate > 1) continue;
      if (fate == 1) disk_.storage.power_cut(random(), memory_disk::unsynced::torn);
      sink.restart();
      step = saved;
    }
    sink.save();
    disk_.storage.power_cut();
    return parts(folder);
  };
  const texts expected = run("0", 0);
  ASSERT_GT(expected.size(), 5U);
  for (unsigned seed = 1; seed < 30; ++seed) EXPECT_EQ(run(std::to_string(seed), seed), expected) << seed;
}

TEST_F(file_sink, is_not_harmed_by_a_frozen_copy_that_wakes) {
  auto& frozen = open(R"({"path": "a.csv"})");
  operation_driver successor(frozen.plan(), {.files = &disk_});
  for (const char* row : {R"({"n": 1})", R"({"n": 2})"}) successor.process(row);
  frozen.process(R"({"n": 1})");
  successor.finish();
  EXPECT_EQ(disk_.get("a.csv"), "n\n1\n2\n");
}

TEST_F(file_sink, goes_on_when_its_options_are_set) {
  auto& sink = open(R"({"path": "a.csv"})", {.component = "it"});
  const change new_delimiter = change::set("it", "delimiter", ";");
  sink.task().prepare(new_delimiter);
  sink.set(configure(file_sink_type(), R"({"path": "a.csv", "delimiter": ";"})"));
  sink.process(R"({"a": 1, "b": "=x"})");
  EXPECT_THROW(sink.task().prepare(new_delimiter), job_error);
  sink.set(configure(file_sink_type(), R"({"path": "a.csv", "delimiter": ";", "escape_formulas": false})"));
  sink.process(R"({"a": 2, "b": "=x"})");
  sink.finish();
  EXPECT_EQ(disk_.get("a.csv"), "a;b\n1;\"'=x\"\n2;=x\n");
}

}  // namespace
}  // namespace meander::test
