#include <gmock/gmock.h>

#include "apps/cli/console/shutdown_drain.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/codec.hpp"
#include "tests/unit/apps/cli/transcript.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using fate = adaptation_entry::outcome;

class adapting_commands : public client_commands {
 protected:
  change asked_by(const std::vector<std::string>& words) {
    EXPECT_TRUE(ends(ask(words), exit_done, "committed"));
    return node.seen().asked.changes.at(0);
  }
  void let_it_fare(const std::vector<adaptation_entry>& course) {
    node.edit([&](auto& script) { script.course = course; });
  }
  void leave_on_c(const std::vector<std::string>& remaining, const std::vector<std::string>& stuck) {
    node.edit([&](auto& script) {
      script.cluster.nodes[2].remaining = remaining;
      script.cluster.nodes[2].stuck = stuck;
    });
  }
};

TEST_F(adapting_commands, send_the_change_that_their_words_name) {
  const std::pair<std::vector<std::string>, change> examples[] = {
      {{"migrate", "rivers/weekly", "--to=b"}, change::migrate("weekly", "b")},
      {{"migrate", "rivers/weekly/1", "--to=b", "--protocol=rollback"},
       {change::kind::migrate, "weekly", 1, "b", change::move_protocol::rollback}},
      {{"split", "rivers/weekly", "--tasks=4"}, change::split("weekly", 4)},
      {{"split", "rivers/weekly", "--tasks=3", "--mode=redundant"},
       change::split("weekly", 3, change::split_mode::redundant)},
      {{"merge", "rivers/weekly", "--tasks=1"}, change::merge("weekly", 1)},
      {{"merge", "rivers/weekly", "--mode=configuration"}, change::remove_branch("weekly")}};
  for (const auto& [words, wanted] : examples) EXPECT_EQ(encode(asked_by(words)), encode(wanted)) << words[0];
  EXPECT_EQ(node.seen().asked.who, user_name() + " by command line");
  EXPECT_NE(node.seen().asked.token, 0U);
}

TEST_F(adapting_commands, set_reads_values_as_an_override_does) {
  const options settings =
      asked_by({"set", "rivers/high", "where=a = '#x: y'", "keep=[a, b]", "fields.c="}).settings;
  EXPECT_EQ(settings["where"].text(), "a = '#x: y'");
  EXPECT_EQ(settings["keep"].items().size(), 2U);
  EXPECT_EQ(settings.entries().at(2).name(), "fields.c");
  EXPECT_FALSE(settings.entries().at(2));
}

TEST_F(adapting_commands, a_branch_keeps_its_places_and_finds_its_files_beside_it) {
  const std::string components =
      "\n  out: {type: file_sink, path: b.csv, on_error: {dead_letter: /bad.csv}}"
      "\n  web: {type: plugged_in, path: route}";
  for (const std::string head : {"components:", "# bare"}) {
    const std::string file = folder.write("branch.yaml", head + components);
    const options branch =
        asked_by({"split", "rivers/high", "--mode=configuration", "--branch", file}).settings;
    EXPECT_EQ(branch["out"]["path"].text(), *absolute_path(folder / "b.csv"));
    EXPECT_EQ(branch["out"]["on_error"]["dead_letter"].text(), "/bad.csv");
    EXPECT_EQ(branch["web"]["path"].text(), "route");
    EXPECT_EQ(branch["web"].place(), file + ":3");
  }
}

TEST_F(adapting_commands, adapt_sends_a_file_as_one_transaction) {
  folder.write("branch.yaml", "all: {type: discard}");
  const std::string file = folder.write("changes.yaml", R"(why: floods
changes:
  - {migrate: weekly/1}
  - {split: high, mode: configuration, branch: branch.yaml})");
  EXPECT_EQ(asked_by({"adapt", "rivers", file}).task, 1);
  EXPECT_EQ(node.seen().asked.changes.at(1).settings["all"]["type"].text(), "discard");
  EXPECT_EQ(node.seen().asked.why, "floods");

  folder.write("changes.yaml", "- {migrate: weekly}\n- {merge: weekly, task: 1}");
  EXPECT_TRUE(ends(ask({"adapt", "rivers", file}), exit_usage, "changes.yaml:2: "));
}

TEST_F(adapting_commands, return_with_the_outcome) {
  const std::vector<std::string> split{"split", "rivers/weekly", "--tasks=4"};
  let_it_fare({{.aid = 7},
               {.aid = 7, .state = fate::running},
               {.aid = 7, .what = "a split", .state = fate::committed, .took = 120ms, .pause = 8500us}});
  node.edit([](auto& script) { script.elections = 2; });
  EXPECT_TRUE(ends(ask(split), exit_done,
                   "rivers: adaptation 7, a split: committed in 120 ms, with a pause of 8.5 ms"));

  let_it_fare({{.aid = 7, .state = fate::aborted, .detail = "node b was lost"}});
  EXPECT_TRUE(ends(ask(split), exit_failed, "aborted: node b was lost"));

  let_it_fare({{.aid = 7, .state = fate::running}});
  EXPECT_TRUE(ends(ask({"split", "rivers/weekly", "--tasks=4", "--timeout=1ms"}), exit_failed,
                   "meander abort rivers 7"));
  EXPECT_EQ(ask({"split", "rivers/weekly", "--tasks=4", "--no-wait", "--json"}).out, "{\"aid\":7}\n");
  put_job_in(job_state::failed, "a bad record");
  EXPECT_TRUE(ends(ask(split), exit_failed, "failed: a bad record"));

  node.edit([](auto& script) { script.refusal = failure{failure::kind::invalid, "it is sequential"}; });
  EXPECT_TRUE(ends(ask(split), exit_failed, "it is sequential"));
}

TEST_F(adapting_commands, abort_finds_the_adaptation_under_way) {
  EXPECT_TRUE(ends(ask({"abort", "rivers"}), exit_failed, "no adaptation under way"));
  let_it_fare({{.aid = 7, .state = fate::running}, {.aid = 7, .state = fate::aborted}});
  ask({"split", "rivers/weekly", "--tasks=4", "--no-wait"});
  EXPECT_TRUE(ends(ask({"abort", "rivers"}), exit_done, "aborted"));
  EXPECT_THAT(node.seen().calls, Contains("abort rivers 7"));
  EXPECT_TRUE(ends(ask({"abort", "rivers", "6"}), exit_failed, "committed"));
}

TEST_F(adapting_commands, history_and_status_are_readable) {
  EXPECT_THAT(
      ask({"history", "rivers"}).out,
      HasSubstr("  6  2017-07-14T02:40:00Z  split weekly from 1 to 2 tasks  committed    1.25 s  8.51 ms  "
                "ann by HTTP  it lags\n"));
  const std::string status = ask({"status"}).out;
  for (const char* part :
       {"c     draining", "Stuck on c: rivers/out", "high: 2 copies", "replicas 2, copies 1"}) {
    EXPECT_THAT(status, HasSubstr(part));
  }
  put_job_in(job_state::finished);
  EXPECT_THAT(ask({"status"}).out, HasSubstr("replicas 2\n"));
}

TEST_F(adapting_commands, drain_succeeds_only_for_an_empty_node) {
  EXPECT_TRUE(ends(ask({"drain", "c", "--timeout=1ms"}), exit_failed, "Yet to leave c: rivers/high/1"));
  EXPECT_TRUE(ends(ask({"drain", "c", "--no-wait"}), exit_done, "c is draining"));
  leave_on_c({}, {"rivers/out is pinned"});
  EXPECT_TRUE(ends(ask({"drain", "c"}), exit_failed, "Stuck on c: rivers/out is pinned"));
  leave_on_c({}, {});
  EXPECT_TRUE(ends(ask({"drain", "c"}), exit_done, "c is drained"));
}

TEST_F(adapting_commands, an_ending_node_drains_only_if_that_can_help) {
  node.edit([](auto& script) { script.cluster.store_trouble.clear(); });
  drain_before_ending(node, "a", 1h);  // b is down, and c draining.
  drain_before_ending(node, "c", 1ms);
  node.edit([](auto& script) { script.elections = 1; });
  drain_before_ending(node, "b", 1h);
  EXPECT_THAT(node.seen().calls, Not(Contains(HasSubstr("drain"))));
  drain_before_ending(node, "b", 1h);
  EXPECT_THAT(node.seen().calls, Contains("drain until restart b"));
}

}  // namespace
}  // namespace meander
