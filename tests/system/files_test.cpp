// Files and pipes, as the real program meets them.

#include <fmt/core.h>

#include <fstream>

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

/// Runs a shell command that finds `meander` on its path.
ending shell(const workspace& here, const std::string& command) {
  child_process bash({"bash", "-o", "pipefail", "-c", "PATH=$0:$PATH\n" + command, build_folder() + "/bin"},
                     {.folder = here.path()});
  return end_of(bash);
}

struct shown_command {
  std::string command;
  std::string output;
};

/// The `console` blocks of a page, in which "$ " starts a command and other lines are its output.
std::vector<shown_command> commands_shown_in(const std::string& page) {
  std::istringstream text(manual_page(page));
  std::vector<shown_command> shown;
  bool in_block = false;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("```"))
      in_block = line == "```console";
    else if (in_block && line.starts_with("$ "))
      shown.push_back({line.substr(2)});
    else if (in_block)
      shown.back().output += line + "\n";
  }
  return shown;
}

TEST(manual, shows_what_the_file_components_do) {
  for (const char* page : {"files.md", "following.md"}) {
    const workspace here;
    const auto shown = commands_shown_in(page);
    EXPECT_GT(shown.size(), 2U) << page;
    for (const auto& [command, output] : shown) {
      // A page introduces a file by printing it.
      const bool prints_file = command.starts_with("cat ") && command.find(' ', 4) == std::string::npos;
      if (prints_file && !std::ifstream(here / command.substr(4))) here.write(command.substr(4), output);
      const ending actual = shell(here, command);
      ASSERT_TRUE(ended(actual, 0)) << command;
      EXPECT_EQ(actual.output, output) << command;
    }
  }
}

TEST(job_file_from_windows, is_refused_unless_it_is_unicode) {
  const workspace here;
  here.write("in.csv", "town\nKöln\nBonn\n");
  here.write("job.yaml",
             "job: towns\r\ncomponents:\r\n  in: {type: file_source, path: in.csv}\r\n"
             "  one: {type: filter, input: in, where: \"town = 'K\xF6ln'\"}\r\n  out: {type: file_sink, "
             "input: one, path: '-'}");
  EXPECT_TRUE(ended(here.meander({"run", "job.yaml"}), 2, {"job.yaml:4", "save it as UTF-8"}));
}

TEST(shell_pipeline, ends_when_its_reader_has_had_enough) {
  const workspace here;
  here.write("job.yaml",
             "job: pipe\ncomponents:\n  in: {type: file_source, path: '-'}\n  out: {type: file_sink, input: "
             "in, path: '-'}\n");
  const ending endless = shell(here, R"((yes '{"n": 1}' || true) | meander run job.yaml | head -n 2)");
  EXPECT_TRUE(ended(endless, 0, {"ended early"}));
  EXPECT_EQ(endless.output, "{\"n\":1}\n{\"n\":1}\n");

  // The job holds its own input open, so only the closed output can end it.
  const ending idle =
      shell(here, R"(mkfifo open; exec 3<>open; echo '{"n": 2}' >&3; meander run job.yaml <&3 | head -n 1)");
  EXPECT_TRUE(ended(idle, 0, {"ended early"}));
  EXPECT_EQ(idle.output, "{\"n\":2}\n") << "nothing is left over from the run before";

  const ending with_file = shell(
      here,
      R"((yes '{"n": 3}' || true) | meander run job.yaml --set 'in.on_error={dead_letter: bad.jsonl}' | head -n 1)");
  EXPECT_TRUE(ended(with_file, 1, {"standard output was closed"}));
}

TEST(shell_pipeline, scans_a_file_on_standard_input_from_where_it_stands) {
  const workspace here;
  here.write("in.csv", "read by the shell\nt\n2017-01-02\n2017-01-03\n2017-01-01\n2017-01-02\n");
  for (const char* times :
       {", time: t}\n  timed: {type: filter, input: in, where: 'true'",
        "}\n  timed: {type: map, input: in, time: t",
        "}\n  none: {type: filter, input: in, where: 'false'}\n  timed: {type: map, input: [in, none], time: "
        "t",
        "}\n  none: {type: filter, input: in, where: 'false'}\n  last: {type: aggregate, input: [in, none], "
        "compute: {t: last(t)}}\n  timed: {type: map, input: last, time: t"}) {
    here.write("job.yaml", fmt::format(R"x(
job: days
step_records: 1
components:
  in: {{type: file_source, path: '-', format: csv{}}}
  days: {{type: aggregate, input: timed, window: {{size: 1d}}, compute: {{n: "count(*)"}}}}
  counts: {{type: map, input: days, keep: [n]}}
  out: {{type: file_sink, input: counts, path: '-', format: csv}}
)x",
                                       times));
    EXPECT_TRUE(ended(shell(here, "{ read -r first; meander run job.yaml --fresh; } < in.csv > out.csv"), 0));
    EXPECT_EQ(here.read("out.csv"), "n\n1\n2\n1\n") << times;
  }
}

TEST(shell_pipeline, takes_a_closed_pipe_for_no_failure_but_a_full_disk_for_one) {
  const workspace here;
  // The pipe's only reader has gone before the command starts.
  EXPECT_TRUE(ended(shell(here, "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; meander man >&4"), 0));
  EXPECT_TRUE(ended(shell(here, "meander man > /dev/full"), 1, {"cannot write to standard output"}));
}

TEST(job_output, is_never_its_input_under_another_name) {
  const workspace here;
  here.must(
      {"sh", "-c",
       "mkdir in; echo v > in/a.csv; echo 1 >> in/a.csv; ln -s in/a.csv soft.csv; ln in/a.csv hard.csv; "
       "ln -s in alias; cp in/a.csv part-000007.csv; cp in/a.csv other.csv"});
  for (const auto& [in, out] : std::initializer_list<std::pair<const char*, const char*>>{
           {"in/a.csv", "soft.csv"},
           {"in/*.csv", "hard.csv"},
           {"in/*.csv", "alias/new.csv"},
           {"in/**/*.csv", "in/x/y/new.csv"},
           {"'-'", "in/a.csv"},
           {"part-000007.csv", "part.csv, roll: {size: 1kB}"},
           {"in/a.csv", "other.csv"}}) {
    here.write("job.yaml", fmt::format(R"(
job: copy
components:
  in:    {{type: file_source, path: {}}}
  named: {{type: lookup, input: in, table: other.csv, key: v}}
  out:   {{type: file_sink, input: named, if_exists: replace, path: {}}}
)",
                                       in, out));
    EXPECT_TRUE(ended(shell(here, "meander run job.yaml < in/a.csv"), 2, {"so the job cannot write it"}))
        << out;
  }
  EXPECT_EQ(here.read("in/a.csv"), "v\n1\n");
}

TEST(followed_log, reaches_rolled_parts_exactly_once_through_rotations_and_kills) {
  const workspace here;
  here.write("job.yaml", R"(
job: tail
checkpoint_interval: 100ms
components:
  in:  {type: file_source, path: app.log, follow: true, poll: 5ms}
  out: {type: file_sink, input: in, path: parts/out.txt, roll: {size: 500B, every: 50ms}}
)");
  std::string expected;
  int n = 0;
  const auto write_lines = [&] {
    std::ofstream log(here / "app.log", std::ios::app);
    for (const int last = n + 100; n < last; ++n) {
      log << "line " << std::flush << n << std::endl;
      expected += fmt::format("line {}\n", n);
    }
  };
  const auto output = [&] {
    std::string all;
    for (int part = 1; std::ifstream(here / fmt::format("parts/out-{:06}.txt", part)); ++part)
      all += here.read(fmt::format("parts/out-{:06}.txt", part));
    return all;
  };
  const words rotations{"mv app.log $0", "cp app.log $0 && truncate -s 0 app.log",
                        "mv app.log $0 && gzip $0"};
  int rotated = 0;
  const auto rotate = [&](int way) {
    here.must({"sh", "-c", rotations[way % 3], fmt::format("app.log-{}", ++rotated)});
  };

  write_lines();
  for (int round = 0; round < 4; ++round) {
    const auto running = here.start({"run", "job.yaml"});
    const std::size_t due = expected.size();
    await("the output has caught up", [&] { return output().size() >= due || !running->running(); });
    ASSERT_TRUE(running->running()) << running->errors();
    write_lines();
    rotate(round);
    write_lines();
    running->kill();
    rotate(round + 1);
    write_lines();
  }
  const auto last = here.start({"run", "job.yaml"});
  await("the output is complete", [&] { return output().size() >= expected.size() || !last->running(); });
  last->signal(SIGINT);
  EXPECT_TRUE(ended(end_of(*last), 0, {"stopped"}));
  EXPECT_TRUE(same_bytes(output(), expected));
}

TEST(followed_log, is_found_behind_a_link_after_rotations_while_the_job_was_stopped) {
  for (const char* rotate : {"mv real/a-1.log real/a-1.log.$0", "ln -sf real/a-$0.log app.log",
                             "mkdir -p real/old; gzip -c app.log > real/old/a-1.log.$0.gz; : > app.log"}) {
    const workspace here;
    here.write("job.yaml", R"(
job: tail
components:
  in:  {type: file_source, path: app.log, follow: true}
  out: {type: file_sink, input: in, path: out.txt}
)");
    const auto run_until = [&](const std::string& expected) {
      const auto running = here.start({"run", "job.yaml"});
      await("the last line is out", [&] {
        return here.read("out.txt").ends_with(expected.substr(expected.size() - 2)) || !running->running();
      });
      running->signal(SIGINT);
      EXPECT_TRUE(ended(end_of(*running), 0)) << rotate;
      EXPECT_EQ(here.read("out.txt"), expected) << rotate;
    };
    here.must({"sh", "-c", "mkdir real; echo 1 > real/a-1.log; ln -s real/a-1.log app.log"});
    run_until("1\n");
    for (const char* n : {"2", "3"}) {
      // Generations go by their age, so each must be written at a later tick of the file system's clock.
      here.must({"sh", "-c",
                 fmt::format("echo $0 >> app.log; {}; touch mark; "
                             "until touch now; [ now -nt mark ]; do :; done",
                             rotate),
                 n});
    }
    here.must({"sh", "-c", "echo 4 >> app.log"});
    run_until("1\n2\n3\n4\n");
  }
}

TEST(followed_log, is_missed_once_before_a_resumed_job_goes_on_without_it) {
  const workspace here;
  here.write("job.yaml", R"(
job: tail
components:
  in:  {type: file_source, path: app.log, follow: true}
  out: {type: file_sink, input: in, path: out.txt}
)");
  const auto run_until = [&](const words& flags, const std::string& expected) {
    const auto running = here.start(words{"run", "job.yaml"} + flags);
    await("the lines are out", [&] { return here.read("out.txt") == expected || !running->running(); });
    running->signal(SIGINT);
    return end_of(*running);
  };
  here.write("app.log", "1\n");
  EXPECT_TRUE(ended(run_until({}, "1\n"), 0));
  here.write("app.log", "3\n");
  EXPECT_TRUE(ended(run_until({"--resume"}, "1\n3\n"), 1, {"app.log", "cannot be found"}));
  EXPECT_TRUE(ended(run_until({"--resume"}, "1\n3\n"), 0));
  EXPECT_EQ(here.read("out.txt"), "1\n3\n");
}

TEST(finished_job, keeps_its_output_until_it_is_started_over) {
  process_cluster cluster({.nodes = {"a"}});
  cluster.submit("three", R"(
job: three
components:
  numbers: {type: generate, count: 3, fields: {n: n}}
  out:     {type: file_sink, input: numbers, path: out.csv}
)");
  const auto submit = [&](const words& flags) {
    return cluster.client(words{"submit", "three.yaml"} + flags);
  };
  ASSERT_TRUE(ended(cluster.client({"wait", "three"}), 0));
  EXPECT_TRUE(ended(submit({}), 0, {"finished"}));
  EXPECT_TRUE(ended(submit({"--set=numbers.count=2"}), 1, {"--fresh"}));
  EXPECT_EQ(cluster.read("out.csv"), "n\n0\n1\n2\n");

  cluster.write("out.csv", "someone else's\n");
  EXPECT_TRUE(ended(submit({"--fresh"}), 1, {"out.csv already exists, and is not as this job left it"}));
  EXPECT_EQ(cluster.read("out.csv"), "someone else's\n");

  cluster.write("out.csv", "n\n0\n1\n2\n");
  EXPECT_TRUE(ended(submit({"--fresh", "--set=numbers.count=2"}), 0));
  ASSERT_TRUE(ended(cluster.client({"wait", "three"}), 0));
  EXPECT_EQ(cluster.read("out.csv"), "n\n0\n1\n");
}

}  // namespace
}  // namespace meander
