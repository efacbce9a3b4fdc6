#include <random>

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

class followed_source : public testing::Test {
 protected:
  void follow(const std::string& path, const std::string& more_options = "") {
    plan_ = configure(file_source_type(),
                      R"({"follow": true, "poll": "0ms", "path": ")" + path + "\"" + more_options + "}", {},
                      &disk_);
    source_ = plan_.make_source({.files = &disk_});
    source_->start();
    logged_ = source_->position();
  }

  /// The next read starts a new source, from the position that was last logged with a record.
  void crash() { source_.reset(); }

  /// One call. The rows' values and the rejections, each followed by a space.
  std::string read_once(std::size_t limit) {
    if (!source_) {
      source_ = plan_.make_source({.files = &disk_, .edited = edited_});
      source_->restore(logged_);
      source_->start();
    }
    source_output out;
    source_->read(limit, out);
    EXPECT_FALSE(out.finished);
    std::string text;
    for (std::size_t row = 0; row < out.places.size(); ++row) {
      EXPECT_LT(std::exchange(last_place_, out.places[row]), out.places[row]);
      for (const value cell : out.rows->to_table()->cells(row)) {
        plan_.fields ? void(text += cell.as_text()) : append_json(text, cell);
        text += ',';
      }
      text.back() = ' ';
    }
    for (const auto& bad : out.rejected) text += "<" + bad.where + ": " + bad.reason + "> ";
    if (!out.rejected.empty() && fails_) {
      crash();
    } else if (!text.empty() || out.rows) {
      logged_ = source_->position();
      source_->durable(logged_);
    }
    return text;
  }

  /// Reads until there have been enough scans to settle anything.
  std::string news() {
    std::string text;
    for (int silent = 0; silent < 5;) {
      const std::string more = read_once(100);
      silent = more.empty() ? silent + 1 : 0;
      text += more;
      if (!source_) break;
    }
    return text;
  }

  void copy(const std::string& from, const std::string& to) { disk_.put(to, disk_.get(from)); }

  simulated_files disk_;
  blueprint plan_;
  std::unique_ptr<source_operation> source_;
  std::string logged_;
  std::uint64_t last_place_ = 0;
  bool edited_ = false;
  /// As with `on_error: fail`, a chunk with a rejection is not logged.
  bool fails_ = false;
};

TEST_F(followed_source, waits_for_the_file_and_for_the_ends_of_lines) {
  follow("logs/a.csv");
  EXPECT_FALSE(plan_.repeatable);
  EXPECT_EQ(news(), "");
  std::string all;
  for (const char byte : std::string("\xEF\xBB\xBFn;text\r\n12;\"é\n\"\r\n34;x\r\n56;y")) {
    disk_.append("logs/a.csv", {&byte, 1});
    all += news();
    crash();
  }
  EXPECT_EQ(all, "12,\"é\\n\" 34,\"x\" ");
}

TEST_F(followed_source, waits_for_the_rest_of_a_character) {
  follow("a.csv");
  std::string all;
  for (const char byte : std::string("\xFF\xFEn\0\n\0\x3C\xD8\x0A\xDF\n\0\xE9\0\n\0", 16)) {
    disk_.append("a.csv", {&byte, 1});
    all += news();
    crash();
  }
  EXPECT_EQ(all, "\"🌊\" \"é\" ");
}

TEST_F(followed_source, knows_the_header_of_a_rotated_file_in_its_encoding) {
  disk_.put("a.csv", "\xE4\n\xF6\n");
  follow("a.csv", R"(, "encoding": "latin1")");
  EXPECT_EQ(news(), "\"ö\" ");
  disk_.append("a.csv", "\xDF\n");
  copy("a.csv", "a.csv.1");
  disk_.put("a.csv", "\xE4\n\xFC\n");
  EXPECT_EQ(news(), "\"ß\" \"ü\" ");
}

TEST_F(followed_source, never_rests_for_so_long_that_it_would_pass_for_idle) {
  plan_ = configure(file_source_type(),
                    R"({"follow": true, "poll": "1h", "path": "a.csv", "time": "t", "idle_after": "200ms"})",
                    {}, &disk_);
  source_ = plan_.make_source({.files = &disk_});
  source_->start();
  disk_.put("a.csv", "t\n1704067200000\n");
  EXPECT_EQ(news(), "1704067200000 ");
}

TEST_F(followed_source, reads_a_last_line_without_an_end_if_told_to) {
  disk_.put("a.csv", "n\n1\n2");
  follow("*.csv", R"(, "last_line_after": "0ms")");
  EXPECT_EQ(news(), "1 2 ");
  disk_.put("b.csv", "n\n3");
  disk_.append("a.csv", "\n4\n");
  EXPECT_EQ(news(), "4 3 ");
}

TEST_F(followed_source, takes_up_new_files_each_with_its_own_header) {
  disk_.put("in/b.csv", "site,n\n016,1\n");
  follow("in/*.csv");
  EXPECT_EQ(news(), "\"016\",1 ");
  disk_.put("in/a.csv", "n;site\n2;170\noops\n");
  disk_.put("in/c.csv", "site,n\n016,1\n");
  disk_.append("in/b.csv", "017,3\n");
  EXPECT_EQ(news(),
            "\"017\",3 2,\"170\" <a.csv line 3: the row has 1 cell, but the header has 2> \"016\",1 ");
  disk_.rename("in/a.csv", "in/d.csv");
  disk_.remove("/job/in/c.csv");
  crash();
  EXPECT_EQ(news(), "");
}

TEST_F(followed_source, finishes_a_renamed_file_before_its_successor) {
  disk_.put("a.log.1", "old\n");
  disk_.put("a.log", "1\n");
  follow("a.log");
  EXPECT_EQ(news(), "1 ");
  disk_.append("a.log", "2\n");
  disk_.rename("a.log.1", "a.log.2");
  disk_.rename("a.log", "any name");
  disk_.put("a.log", "1\n3\n");
  EXPECT_EQ(news(), "2 1 3 ");
  disk_.append("any name", "4\n");
  EXPECT_EQ(news(), "4 ");
}

TEST_F(followed_source, reads_a_removed_file_to_its_end) {
  disk_.put("a.log", "1\n");
  follow("a.log");
  EXPECT_EQ(news(), "1 ");
  const auto writer = disk_.open_to_write("/job/a.log");
  writer->write(2, "2\n");
  disk_.remove("/job/a.log");
  disk_.put("a.log", "3\n");
  EXPECT_EQ(news(), "2 3 ");
  writer->write(4, "4\n");
  EXPECT_EQ(news(), "4 ");
}

TEST_F(followed_source, starts_a_truncated_file_again) {
  disk_.put("a.csv", "n,m\n1,1\n2,2\n");
  follow("a.csv");
  EXPECT_EQ(news(), "1,1 2,2 ");
  disk_.put("a.csv", "n,m\n3,3\n");
  EXPECT_EQ(news(), "3,3 ");
  disk_.put("a.csv", "m,n\n4,4\n5,5\n6,6\n");
  EXPECT_EQ(news(), "4,4 5,5 6,6 ") << "it has outgrown its former size";
  disk_.put("a.csv", "");
  EXPECT_EQ(news(), "");
  disk_.append("a.csv", "7,7\n");
  EXPECT_EQ(news(), "7,7 ") << "the header is not written again";
  disk_.put("a.csv", std::string(5000, '\0') + "8,8\n");
  EXPECT_EQ(news(), "8,8 ") << "the writer does not append";
  crash();
  disk_.append("a.csv", "9,9\n");
  EXPECT_EQ(news(), "9,9 ");
}

TEST_F(followed_source, does_not_repeat_what_a_copy_holds) {
  const std::string long_line(2000, 'x');
  disk_.put("a.log", long_line + "\n");
  follow("a.log*");
  EXPECT_EQ(news(), long_line + " ");
  copy("a.log", "a.log.1");
  disk_.append("a.log", "1\n");
  EXPECT_EQ(news(), "1 ");
  disk_.put("a.log", "2\n");
  EXPECT_EQ(news(), "2 ");

  disk_.put("draft", "2\n3\n");
  disk_.rename("draft", "a.log");
  EXPECT_EQ(news(), "3 ") << "an editor has saved it";
}

TEST_F(followed_source, lets_go_of_files_that_an_edited_path_leaves_out) {
  disk_.put("a.log", "1\n");
  disk_.put("b.log", "2\n");
  follow("*.log");
  EXPECT_EQ(news(), "1 2 ");
  const std::string before = logged_;
  follow("b*.log");
  logged_ = before;
  crash();
  disk_.append("a.log", "3\n");
  disk_.append("b.log", "4\n");
  EXPECT_EQ(news(), "4 ");
}

TEST_F(followed_source, reports_a_file_that_went_before_it_was_read) {
  disk_.put("a.log", "1\n2\n");
  follow("*.log");
  EXPECT_EQ(read_once(1), "1 ");
  crash();
  disk_.remove("/job/a.log");
  edited_ = fails_ = true;
  EXPECT_TRUE(mentions(news(), "<a.log: the file was removed or truncated before all of it had been read"))
      << "--resume passes over nothing that has not been reported";
  EXPECT_EQ(news(), "");
  edited_ = false;
  crash();
  EXPECT_EQ(news(), "");
}

TEST_F(followed_source, finds_the_generations_that_were_rotated_while_it_was_down) {
  int round = 0;
  for (const std::string read_before : {"1\n", ""}) {
    for (const bool copies : {false, true}) {
      for (const auto& [older, newer] :
           {std::pair("old/a.log.2.gz", "old/a.log.1"), std::pair("old/a.log-20170105", "old/a.log-20170106"),
            std::pair("a-2017-01-09.log", "a-2017-01-10.log")}) {
        // Nothing tells the copy of an empty file from another log of a similar name.
        if (read_before.empty() && copies && older[0] == 'a') continue;
        const std::string folder = std::to_string(++round) + "/";
        const std::string log = folder + "a.log";
        const auto rotate = [&](const std::string& name) {
          if (name.ends_with(".gz") || copies) {
            disk_.put(folder + name, name.ends_with(".gz") ? gzipped(disk_.get(log)) : disk_.get(log));
            copies ? disk_.put(log, "") : disk_.remove("/job/" + log);
          } else {
            disk_.rename(log, folder + name);
          }
        };
        disk_.put(folder + "old/a.log.9", "from before the job\n");
        disk_.put(log, read_before);
        last_place_ = 0;
        follow(log);
        std::string got = news();
        crash();
        disk_.append(log, read_before.empty() ? "1\n2\n" : "2\n");
        rotate(older);
        disk_.append(log, "3\n");
        rotate(newer);
        disk_.append(log, "4\n");
        for (const char* name : {"other/a.log.1", "other/a.log", "ab-2017-01-10.log"})
          disk_.put(folder + name, "another log\n");
        got += news();
        crash();
        EXPECT_EQ(got + news(), "1 2 3 4 ") << round;
      }
    }
  }
}

TEST_F(followed_source, says_what_it_cannot_find_after_it_was_down) {
  fails_ = true;
  for (const std::string read_before : {"1\n", ""}) {
    const std::string log = read_before.empty() ? "empty/a.log" : "a.log";
    disk_.put(log, read_before);
    last_place_ = 0;
    follow(log);
    news();
    crash();
    disk_.put(log + ".1.xz", "packed");
    disk_.put(log, "3\n");
    for (int run = 0; run < 2; ++run)
      EXPECT_TRUE(mentions(news(), "<a.log: the file was rotated or removed"));
    disk_.remove("/job/" + log + ".1.xz");
    disk_.put(log + ".1", read_before + "2\n");
    EXPECT_EQ(news(), "2 3 ");
  }
}

TEST_F(followed_source, does_not_take_the_output_of_its_job_for_a_rotation) {
  disk_.put("a.log", "1\n");
  follow("a.log");
  EXPECT_EQ(news(), "1 ");
  for (const char* name : {"a.txt", "out/a.log"}) disk_.put(name, "1\n");
  disk_.put("a.log.1", "1\n2\n");
  disk_.put("a.log", "3\n");
  EXPECT_EQ(news(), "2 3 ");
}

TEST_F(followed_source, misses_nothing_that_it_saw_go) {
  disk_.put("a.log", "1\n");
  follow("a.log");
  EXPECT_EQ(news(), "1 ");
  disk_.put("a.log", "");
  EXPECT_EQ(news(), "");
  crash();
  EXPECT_EQ(news(), "");
}

TEST_F(followed_source, finishes_and_forgets_files_that_are_filed_away) {
  disk_.put("in/done/earlier.log", "0\n");
  for (const char* name : {"in/a.log", "in/b.log"}) disk_.put(name, "1\n");
  follow("in/*.log");
  EXPECT_EQ(news(), "1 1 ");
  crash();
  disk_.append("in/b.log", "2\n");
  for (const std::string name : {"a.log", "b.log"}) disk_.rename("in/" + name, "in/done/" + name);
  EXPECT_EQ(news(), "2 ");
  EXPECT_EQ(logged_.find("a.log"), std::string::npos);
}

TEST_F(followed_source, reads_every_line_once_and_in_order_through_rotations_and_crashes) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const std::string log = std::to_string(seed) + "/app.csv";
    const auto generation = [&](int age) { return log + "." + std::to_string(age); };
    std::vector<std::string> endings;  // Of the rotated files, the newest first.
    const auto make_room = [&] {
      for (auto age = static_cast<int>(endings.size()); age > 0; --age)
        disk_.rename(generation(age) + endings[age - 1], generation(age + 1) + endings[age - 1]);
      endings.insert(endings.begin(), "");
    };
    std::string expected;
    std::string got;
    int n = 0;
    const auto write_line = [&] {
      disk_.append(log, std::to_string(++n) + "\n");
      expected += std::to_string(n) + " ";
    };

    disk_.put(log, "n\n");
    last_place_ = 0;
    follow(seed % 2 == 0 ? log : log + "*");
    for (int turn = 0; turn < 60; ++turn) {
      const auto fate = random() % 16;
      if (fate < 5) {
        write_line();
      } else if (fate < 7) {
        make_room();
        fate == 5 ? disk_.rename(log, generation(1)) : copy(log, generation(1));
        if (random() % 2 == 0) got += read_once(2);
        disk_.put(log, "n\n");
        write_line();
      } else if (fate == 7 && !endings.empty() && endings[0].empty()) {
        disk_.put(generation(1) + ".gz", gzipped(disk_.get(generation(1))));
        disk_.open_to_write("/job/" + log)
            ->write(0, "n");  // gzip keeps a file's time, so the log stays newer.
        if (random() % 2 == 0) got += read_once(2);
        disk_.remove("/job/" + generation(1));
        endings[0] = ".gz";
      } else if (fate == 8) {
        crash();
      } else {
        got += read_once(2);
      }
    }
    ASSERT_EQ(got + news(), expected) << "seed " << seed;
  }
}

TEST_F(followed_source, reads_every_line_once_although_files_rotate_during_its_scans) {
  fails_ = true;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const std::string log = std::to_string(seed) + "/app.log";
    std::deque<std::function<void()>> script;
    std::string expected;
    int n = 0;
    const auto write_lines = [&] {
      for (const int last = n + 2; n < last; expected += std::to_string(n) + " ") {
        script.emplace_back([&, text = std::to_string(++n)] { disk_.append(log, text); });
        script.emplace_back([&] { disk_.append(log, "\n"); });
      }
    };
    write_lines();
    for (int generation = 1; generation <= 4; ++generation) {
      const std::string moved = log + "-" + std::to_string(generation);
      const auto way = random() % 3;
      if (way == 0) {
        script.emplace_back([&, moved] { disk_.put(moved, ""); });
        script.emplace_back([&, moved] { copy(log, moved); });
        script.emplace_back([&] { disk_.put(log, ""); });
      } else {
        script.emplace_back([&, moved] { disk_.rename(log, moved); });
      }
      if (way == 2) {
        script.emplace_back([&, moved] { disk_.put(moved + ".gz", ""); });
        script.emplace_back([&, moved] { disk_.put(moved + ".gz", gzipped(disk_.get(moved))); });
        script.emplace_back([&, moved] {
          disk_.set_times[disk_.inspect("/job/" + moved + ".gz")->identity] =
              disk_.inspect("/job/" + moved)->modified_ns;
        });
        script.emplace_back([&, moved] { disk_.remove("/job/" + moved); });
      }
      write_lines();
    }
    const auto act = [&](unsigned count) {
      for (; count > 0 && !script.empty(); --count, script.pop_front()) script.front()();
    };

    disk_.put(log, "");
    last_place_ = 0;
    follow(log);
    // The source may be kept from its processor for any time.
    const unsigned calm = 2 + random() % 20;
    disk_.meanwhile = [&] { act(random() % calm == 0 ? 1 + random() % 8 : 0); };
    std::string got;
    while (!script.empty()) {
      got += read_once(2);
      if (random() % 8 == 0) crash();
    }
    disk_.meanwhile = nullptr;
    EXPECT_EQ(got + news(), expected) << "seed " << seed;
  }
}

TEST_F(followed_source, goes_on_with_other_files_while_one_never_stops_rotating) {
  disk_.put("steady.log", "1\n");
  disk_.put("busy.log", "");
  follow("*.log");
  EXPECT_EQ(news(), "1 ");
  disk_.meanwhile = [&] {
    disk_.rename("busy.log", "busy.log.1");
    disk_.put("busy.log", "");
  };
  disk_.append("steady.log", "2\n");
  disk_.put("new.log", "3\n");
  EXPECT_EQ(news(), "2 3 ");
}

TEST_F(followed_source, finishes_any_of_many_files_that_is_removed) {
  for (int n = 0; n < 100; ++n) disk_.put(std::to_string(n) + ".log", "old\n");
  follow("*.log");
  news();
  for (const std::string name : {"0.log", "1.log"}) {
    disk_.append(name, "new\n");
    disk_.remove("/job/" + name);
    EXPECT_EQ(news(), "new ");
    crash();
    EXPECT_EQ(news(), "");
  }
}

}  // namespace
}  // namespace meander::test
