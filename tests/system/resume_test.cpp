// `meander run` is cut short, and run again.

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <random>

#include "tests/system/process_cluster.hpp"

namespace meander {
namespace {

/// A paced file goes through two shuffles, and each record gives a line. The job cannot end before finish().
class resume : public testing::Test {
 protected:
  static constexpr std::uint64_t rate = 4000;

  explicit resume(std::uint64_t records = 8000, const std::string& checkpoint_interval = "50ms",
                  const std::string& another_component = "") {
    for (std::uint64_t n = 0; n < records; ++n) input += fmt::format("{},{}\n", n, n * n % 101);
    const std::string job =
        fmt::format(R"yaml(
job: sums
checkpoint_interval: {}
components:
  in:      {{type: file_source, path: {}, rate: {}}}
  held:    {{type: gate, input: in, at: {}, key_file: open}}
  first:   {{type: aggregate, input: held, key: key, compute: {{total: "sum(n)"}}, tasks: 3}}
  rekeyed: {{type: map, input: first, fields: {{bucket: "total % 7"}}}}
  second:  {{type: aggregate, input: rekeyed, key: bucket, compute: {{sum: "sum(total)"}}, tasks: 2}}
  out:     {{type: file_sink, input: second, path: out.jsonl}}
  {}
)yaml",
                    checkpoint_interval, here.write("in.csv", input), rate, records - 1, another_component);
    here.write("job.yaml", job);
    expected = undisturbed_output(job, {gate_plugin(), "--set=in.rate="});
    EXPECT_EQ(count_lines(expected), records);
  }

  ~resume() override {
    for (const char* node : {"n1", "n2", "n3"}) {
      const std::string log = here.read(fmt::format("data/{}.log", node));
      if (HasFailure() && !log.empty()) fmt::print(stderr, "--- node {}\n{}", node, log);
    }
  }

  ending run(const words& flags = {}, const words& launcher = {}) const {
    return here.meander(command + flags, launcher);
  }

  std::unique_ptr<child_process> run_until(std::uint64_t lines, const words& flags = {}) const {
    auto process = here.start(command + flags);
    here.await_lines(output, lines, *process);
    return process;
  }

  void interrupt_at(std::uint64_t lines, int signal = SIGINT, const words& flags = {}) const {
    const auto process = run_until(lines, flags);
    process->signal(signal);
    ASSERT_TRUE(ended(end_of(*process), 0, {"stopped at step"}));
  }

  testing::AssertionResult finish(const words& flags = {}) const {
    here.write("open", "");
    const auto done = ended(run(flags), 0, {"finished"});
    return done ? same_bytes(here.read(output), expected) : done;
  }

  /// The data folder's files whose names match, by name.
  std::map<std::string, std::string> stored(const std::string& pattern = "*") const {
    std::map<std::string, std::string> files;
    std::istringstream names(here.must({"find", "data", "-type", "f", "-name", pattern, "-size", "+0"}));
    for (std::string name; std::getline(names, name);) files[name] = here.read(name);
    return files;
  }

  const workspace here;
  words command{"run", "job.yaml", "--data=data", gate_plugin()};
  std::string output = "out.jsonl";
  std::string input = "n,key\n";
  std::string expected;
};

/// Standard output shows each record that is worked on, and so how far back a run begins.
class killed_run : public resume {
 protected:
  static constexpr std::uint64_t records = 48'000;
  static constexpr std::uint64_t records_per_interval = rate / 2;

  killed_run() : resume(records, "500ms", R"(shown: {type: file_sink, input: held, path: "-"})") {}

  /// Kills the run, and checks what it did against what the one before had left.
  void kill_and_check(child_process& process) {
    process.kill();
    ASSERT_EQ(process.wait(), 128 + SIGKILL) << process.errors();
    const std::string_view before_n = R"({"n":)";
    if (const std::string shown = process.output(); shown.starts_with(before_n)) {
      ++measured_runs;
      EXPECT_LE(count_lines(written), std::stoull(shown.substr(before_n.size())) + 2 * records_per_interval)
          << "too much is redone";
    }
    const std::string now = here.read(output);
    ASSERT_TRUE(now.starts_with(written)) << "the output has shrunk or changed";
    ASSERT_TRUE(same_bytes(now, expected.substr(0, now.size())));
    written = now;
  }

  std::string written;
  std::uint64_t measured_runs = 0;
};

TEST_F(killed_run, writes_the_same_bytes_and_redoes_little) {
  constexpr std::uint64_t rounds = 20;
  std::mt19937_64 random(2017);
  for (std::uint64_t round = 0; round < rounds && !HasFatalFailure(); ++round) {
    SCOPED_TRACE("round " + std::to_string(round));
    // While it opens its folder, restores or replays.
    const auto starting = here.start(command);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 100'000));
    kill_and_check(*starting);

    const std::uint64_t lines = (round * records + random() % records) / (rounds + 1);
    const auto working = here.start(command);
    await("the output is long enough", [&] {
      const std::string now = here.read(output);
      if (!now.starts_with(written)) throw std::runtime_error("the output has shrunk or changed");
      return !working->running() || count_lines(now) >= lines;
    });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 5'000));
    kill_and_check(*working);
  }
  EXPECT_GE(measured_runs, rounds / 2);
  EXPECT_TRUE(finish());
}

TEST_F(killed_run, again_and_again_within_an_interval_still_makes_checkpoints) {
  for (std::uint64_t round = 1; round <= 8; ++round)
    kill_and_check(*run_until(round * records_per_interval / 2));
  EXPECT_GE(measured_runs, 4U);
}

TEST_F(resume, after_a_kill_before_the_first_checkpoint_of_any_record) {
  command.emplace_back("--set=checkpoint_interval=1h");
  run_until(500)->kill();
  here.write("open", "");
  // Every job begins with an empty step, which is stable before any record is read.
  EXPECT_TRUE(ended(run(), 0, {"resuming from step 1,"}));
  EXPECT_TRUE(same_bytes(here.read(output), expected));
}

TEST_F(resume, after_a_signal_and_not_after_the_end) {
  interrupt_at(300, SIGINT);
  interrupt_at(here.lines(output) + 300, SIGTERM);
  EXPECT_TRUE(finish());

  EXPECT_TRUE(ended(run(), 0, {"already finished"}));
  EXPECT_TRUE(same_bytes(here.read(output), expected));
}

TEST_F(resume, of_an_edited_job_needs_to_be_asked_for) {
  interrupt_at(500);
  const std::string written = here.read(output);
  const words edits{"--set=first.tasks=1", "--set=second.tasks=5"};
  EXPECT_TRUE(ended(run(edits), 1, {"edited", "--resume", "--fresh"}));
  EXPECT_TRUE(ended(run({"--set=first.key=n", "--resume"}), 1, {"'first' does not fit"}));
  EXPECT_EQ(here.read(output), written);
  EXPECT_TRUE(finish(edits + words{"--resume"}));
}

TEST_F(resume, is_declined_with_fresh_which_replaces_only_the_jobs_own_files) {
  interrupt_at(500, SIGINT, {"--set=rekeyed.fields.bucket=0"});
  here.write("theirs.jsonl", "someone else's\n");
  here.write("data/notes.txt", "someone else's\n");

  EXPECT_TRUE(ended(run({"--fresh", "--set=out.path=theirs.jsonl"}), 1, {"theirs.jsonl already exists"}));
  EXPECT_TRUE(finish({"--fresh"}));
  EXPECT_EQ(here.read("theirs.jsonl"), "someone else's\n");
  EXPECT_EQ(here.read("data/notes.txt"), "someone else's\n");
}

TEST_F(resume, is_refused_while_another_process_has_the_data_folder) {
  const auto first = run_until(100);
  EXPECT_TRUE(ended(run(), 1, {here / "data", "another process"}));
  EXPECT_TRUE(ended(run({"--fresh"}), 1, {here / "data", "another process"}));
  here.write("open", "");
  EXPECT_TRUE(ended(end_of(*first), 0));
  EXPECT_TRUE(same_bytes(here.read(output), expected));
}

TEST_F(resume, waits_until_a_changed_input_is_put_back) {
  interrupt_at(500);
  run_until(here.lines(output) + 100)->kill();
  const std::string written = here.read(output);

  std::string edited = input;
  edited[input.find("\n1,1\n") + 3] = '2';
  for (const std::string& changed : {edited, input.substr(0, 100), input + "1,1\n"}) {
    here.write("in.csv", changed);
    EXPECT_TRUE(ended(run(), 1, {"in.csv has changed", "--fresh"}));
  }
  here.write("in.csv", edited);
  EXPECT_TRUE(ended(run({"--resume"}), 1, {"in.csv has changed"}));
  here.remove("in.csv");
  EXPECT_NE(run().status, 0);
  EXPECT_EQ(here.read(output), written);

  here.write("in.csv", input);
  EXPECT_TRUE(finish());
}

TEST_F(resume, waits_until_a_removed_output_is_put_back) {
  interrupt_at(500);
  here.must({"mv", output, "aside"});
  EXPECT_TRUE(ended(run(), 1, {"out.jsonl is missing"}));
  here.must({"mv", "aside", output});
  EXPECT_TRUE(finish());
}

TEST_F(resume, waits_until_a_damaged_log_is_restored) {
  run_until(1000)->kill();
  const auto logs = stored("*.log");
  ASSERT_FALSE(logs.empty());
  for (auto [name, bytes] : logs) {
    bytes[bytes.size() / 2] ^= 4;
    here.write(name, bytes);
  }
  const auto damaged = stored();
  const std::string written = here.read(output);

  EXPECT_TRUE(ended(run(), 1, {here / "data", "damaged"}));
  EXPECT_TRUE(stored() == damaged) << "the data folder was changed";
  EXPECT_EQ(here.read(output), written);

  for (const auto& [name, bytes] : logs) here.write(name, bytes);
  EXPECT_TRUE(finish());
}

TEST_F(resume, waits_until_a_damaged_checkpoint_is_restored) {
  interrupt_at(1000);
  // Opening the folder again moves the checkpoint from the write-ahead log into a blob file.
  ASSERT_TRUE(ended(run({"--set=first.tasks=1"}), 1, {"edited"}));
  auto blobs = stored("*.blob");
  std::erase_if(blobs, [](const auto& blob) { return !blob.first.starts_with("data/bulk/"); });
  ASSERT_FALSE(blobs.empty());
  const std::string written = here.read(output);
  for (auto [name, bytes] : blobs) {
    // Each segment of a checkpoint has its component's name in its key, which its value follows.
    for (auto at = bytes.find("second"); at != std::string::npos; at = bytes.find("second", at + 1)) {
      if (bytes.compare(at - 14, 2, "vc") == 0) bytes.at(at + 50) ^= 4;
    }
    ASSERT_NE(bytes, blobs.at(name));
    here.write(name, bytes);
  }

  EXPECT_TRUE(ended(run(), 1, {"'second'", "checkpoint", "damaged"}));
  EXPECT_EQ(here.read(output), written);

  for (const auto& [name, bytes] : blobs) here.write(name, bytes);
  EXPECT_TRUE(finish());
}

TEST_F(resume, after_files_could_not_grow) {
  for (const char* limit : {"--fsize=20000", "--fsize=50000"}) {
    EXPECT_TRUE(ended(run({}, {"prlimit", limit}), 1, {"File too large"})) << limit;
    EXPECT_TRUE(expected.starts_with(here.read(output)));
  }
  EXPECT_TRUE(finish());
}

TEST_F(resume, on_local_nodes_after_one_of_them_and_then_all_are_killed) {
  command = command + words{"--nodes=3"};
  const auto first = run_until(300);
  const std::string said = first->errors();
  const auto listed = said.find("n2 (pid ");
  ASSERT_NE(listed, std::string::npos) << said;
  // Its parent has not waited for it, so the id is still that node's.
  ASSERT_EQ(::kill(std::stoi(said.substr(listed + 8)), SIGKILL), 0);
  ASSERT_TRUE(first->wait_for_text("restarting it")) << first->errors();
  here.await_lines(output, std::min<std::uint64_t>(here.lines(output) + 500, 7900), *first);
  first->kill();

  EXPECT_TRUE(finish());
}

/// The folder small/ is a file system that only this test sees.
class full_disk : public resume {
 protected:
  void SetUp() override {
    if (::unshare(CLONE_NEWNS) != 0) GTEST_SKIP() << "mounting a small file system needs root";
    ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    here.must({"mkdir", "small"});
    ASSERT_EQ(::mount("tmpfs", (here / "small").c_str(), "tmpfs", 0, "size=48m"), 0);
  }
  ~full_disk() override { ::umount2((here / "small").c_str(), MNT_DETACH); }

  void fill_under_the_job_and_then_make_room(const std::string& named) {
    interrupt_at(300);
    const auto process = run_until(here.lines(output) + 100);
    process->freeze();
    // This job writes so little that it could reach its gate on what the reserves have to spare.
    here.must({"find", "small", "-name", "reserve", "-exec", "truncate", "--size=0", "{}", "+"});
    std::ofstream ballast(here / "small/ballast");
    for (const std::string block(4096, 'x'); ballast << block << std::flush;) {
    }
    ballast.close();
    process->thaw();
    EXPECT_TRUE(ended(end_of(*process), 1, {"No space left on device", named}));
    EXPECT_TRUE(ended(run(), 1, {"No space left on device", named}));
    EXPECT_TRUE(expected.starts_with(here.read(output)));

    here.remove("small/ballast");
    EXPECT_TRUE(finish());
  }
};

TEST_F(full_disk, under_the_data_folder_loses_nothing) {
  command = {"run", "job.yaml", "--data=small/data", gate_plugin()};
  fill_under_the_job_and_then_make_room("small/data");
}

TEST_F(full_disk, of_a_lone_node_is_freed_by_cancelling_the_job_after_a_restart) {
  process_cluster cluster({.nodes = {}});
  cluster.must({"ln", "--symbolic", here / "small", "a.data"});
  cluster.start_node("a");
  const auto job_of = [](const std::string& name, int records) {
    return fmt::format(R"yaml(
job: {}
checkpoint_interval: 100ms
components:
  in:   {{type: generate, count: {}, rate: 2000, fields: {{n: n, text: "rpad('x', 20000, 'y') || n"}}}}
  kept: {{type: aggregate, input: in, key: n, window: all, compute: {{text: "last(text)"}}}}
  out:  {{type: discard, input: kept}}
)yaml",
                       name, records);
  };
  cluster.submit("big", job_of("big", 6000));
  const auto is_full = [](const job_status& job) { return mentions(job.reason, {"No space left"}); };
  cluster.await_job("big", "has filled the disk", is_full);
  cluster.start_node("a");
  cluster.await_job("big", "has filled the disk again", is_full);

  ASSERT_TRUE(ended(cluster.client({"cancel", "big"}), 0));
  cluster.submit("small", job_of("small", 200));
  cluster.await_state("small", job_state::finished);
  await("the disk has room", [&] {
    struct statvfs disk {};
    return ::statvfs((here / "small").c_str(), &disk) == 0 && disk.f_bavail > disk.f_blocks / 2;
  });
}

TEST_F(full_disk, under_the_sink_loses_nothing) {
  output = "small/out.jsonl";
  command.push_back("--set=out.path=" + output);
  fill_under_the_job_and_then_make_room(output);
}

}  // namespace
}  // namespace meander
