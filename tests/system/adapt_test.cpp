// Running jobs are moved, split, merged and set through the command line.

#include <fmt/format.h>

#include <random>
#include <set>

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

class adapted_job : public testing::Test {
 protected:
  testing::AssertionResult commits(const words& command) {
    return ended(cluster.client(command), 0, {"committed"})
           << fmt::format("\nin: meander {}", fmt::join(command, " "));
  }
  words nodes_of(std::string_view component) { return nodes_of_tasks(cluster.job(job.name), component); }

  const sums_job job{.sink_moves = true};
  process_cluster cluster{{.flags = {sample_plugin()}}};
};

/// Commands for sums_job that are all valid, one after another.
class random_commands {
 public:
  words next() {
    const std::string component = pick({"numbers", "first", "first", "rekeyed", "second", "second", "out"});
    const auto known = parts_.find(component);
    if (known == parts_.end()) return migration(component);
    std::size_t& parts = known->second;
    if (copied_.erase(component) > 0) return resizing("merge", component, parts);
    const std::size_t choice = random_() % 8;
    if (choice < 3)
      return migration(choice == 0 ? component : fmt::format("{}/{}", component, random_() % parts));
    if (choice == 3) {
      copied_.insert(component);
      return resizing("split", component, parts * (2 + random_() % 2)) + words{"--mode=redundant"};
    }
    const std::size_t before = std::exchange(parts, 1 + (parts + random_() % 5) % 6);
    return resizing(parts > before ? "split" : "merge", component, parts);
  }

 private:
  std::string pick(const words& choices) { return choices[random_() % choices.size()]; }
  words migration(const std::string& subject) {
    return {"migrate", "sums/" + subject, "--to=" + pick({"a", "b", "c"}),
            "--protocol=" + pick({"rollforward", "rollforward", "rollback"})};
  }
  static words resizing(const std::string& verb, const std::string& component, std::size_t tasks) {
    return {verb, "sums/" + component, "--tasks=" + std::to_string(tasks)};
  }

  std::mt19937 random_{5};
  std::map<std::string, std::size_t> parts_{{"first", 2}, {"rekeyed", 1}, {"second", 2}};
  std::set<std::string> copied_;
};

TEST_F(adapted_job, writes_the_same_bytes_through_50_random_adaptations) {
  job.start(cluster);
  random_commands commands;
  for (int count = 0; count < 50; ++count) ASSERT_TRUE(commits(commands.next())) << "number " << count;
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST_F(adapted_job, goes_from_7_to_2_to_5_tasks_with_full_queues_and_then_crashes) {
  const std::string slow_end =
      "  items: {type: map, input: first, fields: {n: total}, node: a}\n"
      "  slow: {type: slow_sink, input: items, node: a}\n";
  cluster.submit(job.name, job.text() + slow_end,
                 {"--set=numbers.rate=", "--set=step_records=20", "--set=first.tasks=7",
                  "--set=first.node=[a, b, c, a, b, c, c]"});
  cluster.await_progress(job.name);

  ASSERT_TRUE(commits({"merge", "sums/first", "--tasks=2"}));
  EXPECT_EQ(nodes_of("first").size(), 2U);
  ASSERT_TRUE(commits({"split", "sums/first", "--tasks=5"}));
  cluster.destroy("c");
  cluster.await_node("c", false);
  EXPECT_TRUE(job.ends_unharmed(cluster));
  EXPECT_EQ(nodes_of("first").size(), 5U);
}

TEST_F(adapted_job, migrates_while_it_runs_flat_out) {
  const std::string windows = R"yaml(
job: sums
checkpoint_interval: 200ms
components:
  numbers: {type: generate, fields: {n: n, key: "n % 1000", t: n}, time: t, node: a}
  totals:  {type: aggregate, input: numbers, key: key, window: {size: 100s}, compute: {sum: "sum(n)"}, node: b}
  out:     {type: file_sink, input: totals, path: out.jsonl, node: a}
)yaml";
  cluster.submit(job.name, windows);
  cluster.await_progress(job.name);
  ASSERT_TRUE(commits({"migrate", "sums/totals", "--to=c"}));
  EXPECT_EQ(nodes_of("totals"), words{"c"});
  const std::uint64_t lines = cluster.lines("out.jsonl");
  await("another window ends", [&] { return cluster.lines("out.jsonl") > lines; });
  ASSERT_TRUE(ended(cluster.client({"stop", job.name}), 0));

  // A run that ends also puts out the window that the stop left open.
  const std::uint64_t records = component_of(cluster.job(job.name), "numbers").total().out;
  const std::string whole = undisturbed_output(windows, {"--set=numbers.count=" + std::to_string(records)});
  const std::string written = cluster.read("out.jsonl");
  EXPECT_TRUE(same_bytes(written, whole.substr(0, written.size())));
  EXPECT_LE(count_lines(whole) - count_lines(written), 1000U);
}

TEST_F(adapted_job, moves_its_sources_and_its_shared_sink) {
  for (const sums_job& each : {job, sums_job{.name = "live", .sink_moves = true, .live = true}}) {
    each.start(cluster);
    ASSERT_TRUE(commits({"migrate", each.name + "/numbers", "--to=c"}));
    ASSERT_TRUE(commits({"migrate", each.name + "/out", "--to=b"}));
    const job_status moved = cluster.job(each.name);
    EXPECT_EQ(nodes_of_tasks(moved, "numbers"), words{"c"});
    EXPECT_EQ(nodes_of_tasks(moved, "out"), words{"b"});
    EXPECT_TRUE(each.ends_unharmed(cluster));
  }
}

/// The parameter is the job's `replicas`.
class redundant_job : public adapted_job, public testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(with_replicas, redundant_job, testing::Values(1, 2),
                         testing::PrintToStringParamName());

TEST_P(redundant_job, goes_on_when_one_of_two_copies_is_killed) {
  const sums_job copied{.source = "a", .first_sums = {"c"}, .second_sums = {"a"}, .replicas = GetParam()};
  cluster.submit(job.name, copied.text(), {"--set=rekeyed.node=a"});
  cluster.await_progress(job.name);
  ASSERT_TRUE(commits({"split", "sums/first", "--tasks=2", "--mode=redundant"}));
  EXPECT_EQ(component_of(cluster.job(job.name), "first").copies, 2);
  const words nodes = nodes_of("first");
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_NE(nodes[0], nodes[1]);

  cluster.kill("c");
  copied.await_output(cluster);
  cluster.await_node("c", false);
  ASSERT_TRUE(commits({"merge", "sums/first", "--tasks=1"}));
  EXPECT_EQ(component_of(cluster.job(job.name), "first").copies, 1);
  EXPECT_TRUE(copied.ends_unharmed(cluster));
}

TEST_F(adapted_job, takes_a_new_condition_at_one_step_and_a_new_rate) {
  constexpr int count = 100'000;  // At the first rate they would outlast the test's patience.
  cluster.submit(job.name, R"yaml(
job: sums
components:
  numbers: {type: generate, count: 100000, rate: 1000, fields: {n: n}}
  chosen:  {type: filter, input: numbers, where: "n % 2 = 0", tasks: 3}
  out:     {type: file_sink, input: chosen, path: sums.jsonl}
)yaml");
  job.await_output(cluster);
  ASSERT_TRUE(commits({"set", "sums/chosen", "where=n % 2 = 1"}));
  ASSERT_TRUE(ended(cluster.client({"set", "sums/numbers", "rate=200000"}), 0));
  cluster.await_state(job.name, job_state::finished);

  const std::string written = cluster.read(job.output());
  const auto line = [](int n) { return fmt::format("{{\"n\":{}}}\n", n); };
  std::string expected;
  int n = 0;
  for (; written.compare(expected.size(), line(n).size(), line(n)) == 0; n += 2) expected += line(n);
  ASSERT_GT(n, 0);
  ASSERT_LT(n, count);
  // The change came before or after the odd number that follows the last even one.
  n += written.compare(expected.size(), line(n - 1).size(), line(n - 1)) == 0 ? -1 : 1;
  for (; n < count; n += 2) expected += line(n);
  EXPECT_TRUE(same_bytes(written, expected));
}

TEST_F(adapted_job, grows_a_branch_and_loses_it_again) {
  const job_status before = job.start(cluster);
  cluster.must({"mkdir", "side"});
  cluster.write("side/branch.yaml", R"yaml(
counts: {compute: {records: "count(*)"}, tasks: 1}
tally:  {type: file_sink, input: counts, path: tally.jsonl}
)yaml");
  ASSERT_TRUE(commits({"split", "sums/first", "--mode=configuration", "--branch=side/branch.yaml"}));
  await("the branch writes", [&] { return cluster.lines("side/tally.jsonl") > 0; });
  const std::string tally = cluster.read("side/tally.jsonl");
  EXPECT_TRUE(mentions(tally.substr(0, tally.find('\n')), {R"("records":1})"})) << "it starts empty";

  ASSERT_TRUE(commits({"merge", "sums/first", "--mode=configuration"}));
  const job_status after = cluster.job(job.name);
  EXPECT_EQ(after.components.size(), before.components.size());
  EXPECT_TRUE(restarted_only({}, before, after));
  const std::string kept = cluster.read("side/tally.jsonl");
  EXPECT_TRUE(job.ends_unharmed(cluster));
  EXPECT_TRUE(same_bytes(cluster.read("side/tally.jsonl"), kept));
}

TEST_F(adapted_job, is_untouched_by_what_it_refuses) {
  const sums_job pinned;
  const job_status before = pinned.start(cluster);
  cluster.write("both.yaml", "[{split: first, tasks: 4}, {migrate: out, to: b}]");
  cluster.write("branch.yaml", "more: {type: filtre}");
  const std::pair<words, std::string> refusals[] = {
      {{"migrate", "sum/first", "--to=b"}, "sum"},
      {{"migrate", "sums/frist", "--to=b"}, "frist"},
      {{"migrate", "sums/first/2", "--to=b"}, "task"},
      {{"migrate", "sums/first", "--to=nowhere"}, "nowhere"},
      {{"migrate", "sums/out", "--to=b"}, "out"},
      {{"split", "sums/numbers", "--tasks=2"}, "numbers"},
      {{"split", "sums/out", "--tasks=2", "--mode=redundant"}, "out"},
      {{"split", "sums/first", "--tasks=1"}, "first"},
      {{"split", "sums/first", "--mode=configuration", "--branch=branch.yaml"}, "branch.yaml:1"},
      {{"merge", "sums/first", "--tasks=3"}, "first"},
      {{"merge", "sums/first", "--mode=configuration"}, "branch"},
      {{"set", "sums/numbers", "rate=fast"}, "fast"},
      {{"set", "sums/first", "key=n"}, "key"},
      {{"adapt", "sums", "both.yaml"}, "out"}};
  for (const auto& [command, cause] : refusals) {
    EXPECT_TRUE(ended(cluster.client(command), 1, {cause})) << fmt::format("{}", fmt::join(command, " "));
  }
  EXPECT_TRUE(commits({"migrate", "sums/first/1", "--to=c"})) << "where it is already";

  const job_status after = cluster.job(job.name);
  EXPECT_EQ(nodes_of_tasks(after, "first"), pinned.first_sums);
  EXPECT_TRUE(restarted_only({}, before, after));
  EXPECT_TRUE(pinned.ends_unharmed(cluster));
}

TEST_F(adapted_job, queues_requests_and_keeps_their_history) {
  job.start(cluster);
  cluster.write("both.yaml", "[{split: second, tasks: 3}, {migrate: rekeyed, to: b}]");
  ASSERT_TRUE(ended(cluster.client({"split", "sums/first", "--tasks=4", "--why=it lags", "--no-wait"}), 0));
  ASSERT_TRUE(ended(cluster.client({"adapt", "sums", "both.yaml", "--no-wait"}, "b"), 0));
  ASSERT_TRUE(commits({"merge", "sums/first", "--tasks=3"}));
  EXPECT_EQ(nodes_of("first").size(), 3U);
  EXPECT_EQ(nodes_of("second").size(), 3U);
  EXPECT_EQ(nodes_of("rekeyed"), words{"b"});

  cluster.start_node("a");  // With the controller and the store.
  const auto history = cluster.await_progress(job.name).history;
  ASSERT_EQ(history.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(history, {}, &adaptation_entry::aid));
  for (const adaptation_entry& entry : history) EXPECT_EQ(entry.state, adaptation_entry::outcome::committed);
  EXPECT_GT(history[0].took.count(), 0);
  EXPECT_GT(history[0].pause.count(), 0);
  EXPECT_TRUE(mentions(cluster.client({"history", "sums"}).output,
                       {"split first", "by command line", "it lags", " ms"}));
  EXPECT_TRUE(mentions(cluster.client({"history", "sums", "--json"}).output,
                       {R"("why":"it lags","outcome":"committed")"}));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(adaptation_abort, comes_by_command_by_interrupt_or_by_the_loss_of_the_target) {
  // A frozen target holds a move up for as long as it is taken to be alive.
  process_cluster cluster({.flags = {"--heartbeat-timeout=10m"}});
  const sums_job job{.first_sums = {"a", "b"}, .second_sums = {"a"}, .replicas = 1};
  const job_status before = job.start(cluster);
  cluster.freeze("c");
  const auto start_move = [&] {
    const std::size_t earlier = cluster.job(job.name).history.size();
    auto move = cluster.start({"migrate", "sums/first/1", "--to=c", "--at=" + cluster.http_address("a")});
    cluster.await_job(job.name, "is adapting", [&](const job_status& seen) {
      return seen.history.size() > earlier && seen.history.back().state == adaptation_entry::outcome::running;
    });
    return move;
  };

  auto move = start_move();
  EXPECT_TRUE(ended(cluster.client({"abort", job.name}), 0, {"aborted"}));
  EXPECT_TRUE(ended(end_of(*move), 1, {"aborted"}));
  move = start_move();
  move->signal(SIGINT);
  EXPECT_TRUE(ended(end_of(*move), 1, {"aborted"}));
  move = start_move();
  cluster.kill("c");
  EXPECT_TRUE(ended(end_of(*move), 1, {"aborted"}));

  EXPECT_TRUE(restarted_only({}, before, cluster.job(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

}  // namespace
}  // namespace meander
