#include "apps/chaos/scenario.hpp"

#include <gtest/gtest.h>

#include <set>

#include <meander/error.hpp>

#include "apps/chaos/random_schedule.hpp"
#include "apps/forms/job_file.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

job_graph two_component_graph(const std::string& settings = "") {
  catalog types;
  add_builtins(types);
  const std::string text = settings + R"(
job: j
components:
  in:  {type: generate, count: 10}
  out: {type: filter, input: in, where: "n > 0", tasks: 2}
  end: {type: discard, input: out})";
  return build_graph(parse_job(text, "j.yaml", "/"), types, nullptr);
}

TEST(scenario, reads_its_settings_and_sorts_faults_by_time) {
  const scenario plan = parse_scenario(R"(
description: "all: of it"
nodes: 4
store: etcd
job: ../jobs/j.yaml
set: [a.tasks=2]
duration: 4s
faults:
  - {at: 2s, heal: all}
  - {at: 500ms, kill: controller, for: 200ms, wipe: true}
  - {at: 1s, delay: a/1, peer: n4, by: 5ms, bandwidth: 1000, one_way: true})",
                                       "s.yaml", "/home/scenarios");

  EXPECT_EQ(plan.nodes, 4U);
  EXPECT_EQ(plan.store, scenario::store_kind::etcd);
  EXPECT_EQ(plan.job, "/home/jobs/j.yaml");
  const fault_schedule expected{
      {500ms, {.what = fault::kind::kill, .node = "controller", .length = 200ms, .wipe = true}},
      {1s,
       {.what = fault::kind::delay,
        .node = "a/1",
        .peer = "n4",
        .one_way = true,
        .added_delay = 5ms,
        .bytes_per_second = 1000}},
      {2s, {.what = fault::kind::heal}}};
  EXPECT_EQ(plan.faults, expected);

  const scenario again = parse_scenario(to_yaml(plan), "again.yaml", "/elsewhere");
  EXPECT_EQ(
      std::tie(again.description, again.nodes, again.store, again.job, again.set, again.length, again.faults),
      std::tie(plan.description, plan.nodes, plan.store, plan.job, plan.set, plan.length, plan.faults));
}

TEST(scenario, a_mistake_names_its_line_and_what_is_valid) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"fautls: []", "description, nodes, store, job, set, duration, faults"},
      {"faults: [{at: 1s, kil: n1}]",
       "kill, pause, partition, delay, half-open, disk, crash-at, load, snapshot, restore, stranger, heal"},
      {"faults: [{at: 1s, kill: n1, pause: n2}]", "one kind"},
      {"faults: [{at: 1s, kill: n3}]", "n1, n2, controller"},
      {"faults: [{at: 1s, partition: n1, peer: n9}]", "n1, n2, controller"},
      {"faults: [{at: 1s, partition: n1, peer: n1}]", "no link to itself"},
      {"faults: [{at: 1s, kill: n1, by: 1s}]", "at, kill, for, wipe"},
      {"faults: [{kill: n1}]", "at' is missing"},
      {"faults: [{at: 1s, crash-at: n1, point: nowhere}]", "node.job-erased"},
      {"faults: [{at: 1s, disk: n1}]", "full, slow, failing, corrupt, lose-unsynced, tear-unsynced"},
      {"faults: [{at: 1s, disk: n1, mode: slow}]", "needs 'by'"},
      {"faults: [{at: 1s, delay: n1}]", "'bandwidth'"},
      {"faults: [{at: 1s, load: n1, for: 0s}]", "from 1ms"},
      {"adaptations: [{split: a, tasks: 2}]", "at' is missing"},
      {"adaptations: [{at: 1s, migrate: a, to: n3}]", "n3"},
      {"adaptations: [{at: 1s, set: a, options: {rate: 1}}]", "leave the output as it is"},
      {"faults: [{at: 1s, restore: n1}, {at: 2s, snapshot: n1}]", "needs an earlier `snapshot: n1`"},
      {"faults: [{at: 1s, kill: store}]", "unknown node 'store'"},
      {"faults: [kill]", "is a map"}};
  for (const auto& [line, phrase] : mistakes) {
    try {
      parse_scenario("nodes: 2\n" + line, "s.yaml", "/");
      ADD_FAILURE() << "accepted: " << line;
    } catch (const job_error& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with("s.yaml:2: ")) << message;
      EXPECT_NE(message.find(phrase), std::string::npos) << message;
    }
  }
}

TEST(random_schedule, follows_its_seed_and_survives_being_written) {
  const job_graph job = two_component_graph();
  std::set<fault::kind> kinds;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    scenario plan{.nodes = 1 + seed % 4};
    plan.faults = random_schedule(seed, plan, job, 2500ms);
    EXPECT_EQ(plan.faults, random_schedule(seed, plan, job, 2500ms));
    EXPECT_NE(plan.faults, random_schedule(seed + 1, plan, job, 2500ms));
    EXPECT_EQ(parse_scenario(to_yaml(plan), "s.yaml", "/").faults, plan.faults) << to_yaml(plan);
    for (const timed_fault& timed : plan.faults) kinds.insert(timed.strike.what);
  }
  EXPECT_EQ(kinds.size(), fault_kind_names.size() - 1) << "every kind but heal";
}

TEST(random_adaptations, follow_their_seed_fit_the_job_and_survive_being_written) {
  const job_graph job = two_component_graph();
  std::set<std::pair<change::kind, change::split_mode>> kinds;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    scenario plan{.nodes = 1 + seed % 4};
    plan.adaptations = random_adaptations(seed, plan, job, 2500ms);
    const std::string text = to_yaml(plan);
    EXPECT_EQ(to_yaml(parse_scenario(text, "s.yaml", "/")), text);
    EXPECT_EQ(to_yaml({.nodes = plan.nodes, .adaptations = random_adaptations(seed, plan, job, 2500ms)}),
              text);

    std::uint16_t tasks = 2;
    for (const auto& [at, wanted] : plan.adaptations) {
      kinds.emplace(wanted.what, wanted.mode);
      EXPECT_LT(at, 2500ms);
      if (wanted.what == change::kind::migrate) continue;
      EXPECT_EQ(wanted.component, "out") << text;
      EXPECT_EQ(std::exchange(tasks, wanted.tasks) < wanted.tasks, wanted.what == change::kind::split)
          << text;
    }
  }
  EXPECT_EQ(kinds.size(), 4U) << "migrations, merges, and parallel and redundant splits";
}

TEST(random_adaptations, are_struck_at_every_failpoint_of_a_move_that_commits) {
  const job_graph job = two_component_graph();
  std::set<std::string_view> points;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    scenario plan;
    plan.adaptations = random_adaptations(seed, plan, job, 2500ms);
    add_adaptation_crashes(seed, plan, job);
    EXPECT_EQ(parse_scenario(to_yaml(plan), "s.yaml", "/").faults, plan.faults) << to_yaml(plan);
    for (const timed_fault& timed : plan.faults) points.insert(name_of(timed.strike.point));
  }
  EXPECT_EQ(points,
            (std::set<std::string_view>{"adaptation.queued", "adaptation.begun", "adaptation.voted",
                                        "adaptation.copying", "adaptation.restored", "adaptation.caught-up",
                                        "adaptation.committed", "adaptation.turned", "adaptation.ended"}));
}

TEST(random_schedule, is_survivable) {
  const job_graph replicated = two_component_graph();
  const job_graph single = two_component_graph("replicas: 1");
  const auto costs_a_copy = [](const timed_fault& timed) {
    return loses_disk(timed.strike) || timed.strike.node == replica_role ||
           timed.strike.what == fault::kind::restore;
  };
  std::set<std::string> wiped;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const fault_schedule faults = random_schedule(seed, {}, replicated, 10s);
    EXPECT_LE(std::ranges::count_if(faults, costs_a_copy), 1);
    for (const auto& [at, strike] : faults) {
      EXPECT_LT(at, 10s);
      EXPECT_EQ(strike.length == 0s, strike.node == replica_role || strike.what == fault::kind::snapshot);
      EXPECT_NE(strike.disk, disk_fault::corrupt);
      if (strike.wipe) wiped.insert(strike.node);
    }
    for (const timed_fault& timed : random_schedule(seed, {.nodes = 2}, replicated, 10s)) {
      EXPECT_FALSE(loses_disk(timed.strike) && timed.strike.node != "n2");
      EXPECT_NE(timed.strike.node, replica_role);
    }
    EXPECT_TRUE(std::ranges::none_of(random_schedule(seed, {}, single, 10s), costs_a_copy));
  }
  EXPECT_EQ(wiped, (std::set<std::string>{"n1", "n2", "n3"}));
}

}  // namespace
}  // namespace meander
