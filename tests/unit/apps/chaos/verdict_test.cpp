#include "apps/chaos/verdict.hpp"

#include <gtest/gtest.h>

#include <array>

#include "tests/support/scratch_folder.hpp"

namespace meander {
namespace {

TEST(comparison, tells_lost_repeated_reordered_and_changed_apart) {
  using counts = std::array<std::uint64_t, 4>;
  const std::tuple<std::string, counts, std::string> cases[] = {
      {"a\nb\na\nc\n", {0, 0, 0, 0}, ""},
      {"a\na\nc\n", {1, 0, 0, 0}, "lost, line 2: b"},
      {"", {4, 0, 0, 0}, "lost, line 1: a"},
      {"a\nb\nb\na\nc\n", {0, 1, 0, 0}, "repeated, at line 3: b"},
      {"c\na\nb\na\n", {0, 0, 1, 0}, "reordered: line 1 came after line 4: a"},
      {"a\nB\na\nc\n", {0, 0, 0, 1}, "changed, at line 2: B instead of b"},
      {"a\nb\na\nc\nd\n", {0, 0, 0, 1}, "changed, at line 5: d instead of nothing"},
      {"a\nb\na\nc", {0, 0, 0, 1}, "changed, at line 4: c (no line end) instead of c"}};
  for (const auto& [actual, expected, example] : cases) {
    const output_difference found = compare_outputs("a\nb\na\nc\n", actual);
    EXPECT_EQ((counts{found.lost, found.repeated, found.reordered, found.changed}), expected) << actual;
    EXPECT_EQ(found.examples.empty() ? "" : found.examples.front(), example);
  }
}

/// Two runs that agree, the second under one fault.
struct judged_runs : testing::Test {
  judged_runs() {
    first_folder.write("out", "a\nb\n");
    second_folder.write("out", "a\nb\n");
    for (const char* name : {"in", "middle", "end"}) {
      calm.job.components.push_back({.name = name, .tasks = {{.counts = {.in = 2, .out = 2, .digest = 7}}}});
    }
    rough = calm;
    calm.output_folder = first_folder.path();
    rough.output_folder = second_folder.path();
    rough.sabotage.faults = {{.planned = {.strike = {.what = fault::kind::kill}}, .struck_at = duration(1)}};
  }

  verdict found() const { return judge({.outputs = {{"end", "out"}}}, calm, rough); }

  scratch_folder first_folder;
  scratch_folder second_folder;
  trial_result calm;
  trial_result rough;
};

TEST_F(judged_runs, pass_only_if_a_fault_struck) {
  EXPECT_TRUE(found().passed());
  rough.sabotage.faults[0].planned.strike.what = fault::kind::heal;
  EXPECT_FALSE(found().passed());
}

TEST_F(judged_runs, fail_on_a_different_file_though_the_digests_agree) {
  second_folder.write("out", "a\na\nb\n");
  EXPECT_FALSE(found().passed());
  EXPECT_EQ(found().not_repeatable, "");
}

TEST_F(judged_runs, blame_the_first_component_whose_digest_differs) {
  rough.job.components[1].tasks[0].counts.digest = rough.job.components[2].tasks[0].counts.digest = 8;
  EXPECT_FALSE(found().passed());
  EXPECT_EQ(found().not_repeatable, "middle");
}

TEST_F(judged_runs, check_what_may_vary_by_what_was_sent_and_taken) {
  trial_job job{.outputs = {{"end", "out"}}, .varying = {"middle", "end"}};
  job.graph.components = {
      {.name = "in"}, {.name = "middle", .inputs = {{0}}}, {.name = "end", .inputs = {{1}}}};
  record_counts& middle = rough.job.components[1].tasks[0].counts;
  record_counts& end = rough.job.components[2].tasks[0].counts;
  middle.input_digest = 7;
  middle.digest = end.input_digest = 8;
  second_folder.write("out", "x\ny\n");
  EXPECT_TRUE(judge(job, calm, rough).passed());

  second_folder.write("out", "x\nx\ny\n");
  EXPECT_EQ(judge(job, calm, rough).outputs.at(0).difference.repeated, 1U);
  second_folder.write("out", "x\ny\n");
  end.input_digest = 9;
  EXPECT_FALSE(judge(job, calm, rough).passed());
}

TEST_F(judged_runs, need_each_acknowledged_event_once_and_in_its_publishers_order) {
  const auto probes = [](std::size_t publisher, const std::vector<std::uint64_t>& numbers) {
    std::string lines;
    for (const std::uint64_t number : numbers) lines += probe_event(publisher, number);
    return lines;
  };
  const std::pair<std::vector<std::uint64_t>, bool> cases[] = {
      {{1, 2, 3}, true},  {{1, 2, 3, 4}, true},  {{1, 2}, false},          {{1, 2, 4}, false},
      {{1, 3, 2}, false}, {{1, 2, 2, 3}, false}, {{1, 2, 3, 4, 4}, false}, {{1, 2, 3, 5}, false}};
  const received_events right{.probes = {probes(1, {1}), probes(2, {1, 2, 3})}};
  for (const auto& [numbers, passes] : cases) {
    const received_events got{.probes = {probes(1, {1}), probes(2, numbers)}};
    rough.events = {.acknowledged = {1, 3}, .live = got, .afterwards = right};
    EXPECT_EQ(found().passed(), passes) << got.probes[1];
    std::swap(rough.events.live, rough.events.afterwards);
    EXPECT_EQ(found().passed(), passes) << got.probes[1];
  }
}

TEST_F(judged_runs, need_the_jobs_events_in_order_only_if_it_has_one_publisher) {
  trial_job job;
  job.graph.components = {{.name = "end", .type = "publish"}};
  calm.events.live.others = "a\nb\n";
  rough.events = {.acknowledged = {0}, .live = {.others = "a\nb\n"}, .afterwards = {.others = "b\na\n"}};
  EXPECT_FALSE(judge(job, calm, rough).passed());
  job.events = {"b"};
  EXPECT_TRUE(judge(job, calm, rough).passed());
  rough.events.live.others = "a\n";
  EXPECT_FALSE(judge(job, calm, rough).passed());
}

TEST_F(judged_runs, excuse_a_stop_only_over_a_flipped_bit_and_with_right_output) {
  rough.job.state = job_state::failed;
  rough.unfinished = rough.job.reason = "the checkpoint does not match its checksum";
  second_folder.write("out", "a\n");
  EXPECT_FALSE(found().passed());
  rough.sabotage.flipped_a_bit = true;
  EXPECT_TRUE(found().passed());
  second_folder.write("out", "b\n");
  EXPECT_FALSE(found().passed());
}

}  // namespace
}  // namespace meander
