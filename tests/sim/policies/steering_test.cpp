// The built-in policies at work on simulated clusters.

#include "tests/sim/policies/monitored_rig.hpp"

namespace meander::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Each second brings `cost` / 10,000 seconds of work.
std::string scaled_job(const std::string& key, const std::string& cost) {
  return "checkpoint_interval: 2s\ncomponents:\n  numbers: {type: generate, rate: 100, fields: {k: \"" + key +
         "\", v: \"" + cost + R"yaml("}}
  work: {type: chores, input: numbers}
  out: {type: discard, input: work}
policies: [{type: autoscale, component: work, max_tasks: 8, merge_after: 10s}]
)yaml";
}

double rate_of(monitored_rig& run) {
  const cluster_view view = run.view();
  return view.component("numbers")->total(&task_reading::records_out, view.time() - 4000);
}

TEST(autoscale, settles_in_at_most_two_adaptations_after_each_change_of_load) {
  monitored_rig run(6);
  run.submit(scaled_job("n % 1000", "CASE WHEN n BETWEEN 500 AND 3000 THEN 20000 ELSE 3000 END"));
  run.cluster.run_for(5s);
  EXPECT_THAT(run.history(), IsEmpty());

  run.cluster.run_for(25s);
  const std::size_t splits = run.history().size();
  EXPECT_THAT(splits, testing::AnyOf(1, 2));
  EXPECT_THAT(run.nodes_of("work").size(), testing::AnyOf(3, 4));
  EXPECT_NEAR(rate_of(run), 100, 5);

  run.cluster.run_for(40s);
  EXPECT_THAT(run.history().size() - splits, testing::AnyOf(1, 2));
  EXPECT_EQ(run.nodes_of("work").size(), 1U);
}

TEST(autoscale, makes_no_adaptation_in_an_hour_of_noisy_steady_load) {
  // Each record's cost varies by half either way, and every 2 s all costs move by up to a quarter. On average
  // `full` is 70% busy, which noise often takes past a split's 90%, and `roomy` has work for 0.8 tasks, which
  // noise often takes below a merge's 0.675.
  monitored_rig run(3, [](registry& types) {
    for (const auto& each : {std::pair("full", 0.35), std::pair("roomy", 0.4)}) {
      types.keyed(each.first, &chore::k,
                  [mean = each.second](const chore& in, state<int>&, meander::output<chore>& out) {
                    const auto noise = [](std::int64_t of) {
                      return static_cast<double>(detail::mix(of) % 1001) / 500 - 1;
                    };
                    spend(duration(static_cast<int>(1e6 * mean * (1 + 0.5 * noise(in.v)) *
                                                    (1 + 0.25 * noise(-in.v / 4)))));
                    out.emit(in);
                  });
    }
  });
  run.submit(R"yaml(
checkpoint_interval: 1m
components:
  numbers: {type: generate, rate: 2, fields: {k: n % 100, v: n}, node: n1}
  full: {type: full, input: numbers, node: n1}
  roomy: {type: roomy, input: numbers, tasks: 2, node: [n2, n3]}
  out: {type: discard, input: [full, roomy], node: n1}
policies: [{type: autoscale}]
)yaml");
  run.cluster.run_for(1h);
  const job_status job = run.status();
  EXPECT_THAT(job.history, IsEmpty()) << job.history[0].what << ": " << job.history[0].why;
  EXPECT_GE(job.components[0].total().out, 7000U);
  const cluster_view view = run.view();
  const auto& readings = view.component("full")->tasks[0].history.readings;
  EXPECT_GT(std::ranges::max(readings, {}, &task_reading::busy).busy, 0.9);
}

TEST(autoscale, reports_a_hot_key_rather_than_split_in_vain) {
  monitored_rig run(4);
  run.submit(scaled_job("CASE WHEN n % 5 = 0 THEN n ELSE 42 END", "20000"));
  run.cluster.run_for(30s);
  EXPECT_THAT(run.history(), IsEmpty());
  EXPECT_THAT(
      run.history(outcome::noted),
      ElementsAre(testing::MatchesRegex("(7[5-9]|8[0-5])% of the records of work have the key 42, .*")));
}

TEST(autoscale, reports_a_hot_key_in_slow_steps_on_a_busy_machine_too) {
  for (const bool is_busy : {false, true}) {
    monitored_rig run(4);
    run.submit(scaled_job("CASE WHEN n % 5 = 0 THEN n ELSE 42 END", "150"),
               {"numbers.rate=", "numbers.node=n1", "out.node=n1"});
    run.until("the start", &job_status::started);
    if (is_busy) run.strike({.what = fault::kind::load, .node = "work/0"});
    run.cluster.run_for(30s);
    EXPECT_THAT(run.history(), IsEmpty()) << is_busy;
    EXPECT_THAT(run.history(outcome::noted), ElementsAre(HasSubstr("of work have the key 42"))) << is_busy;
  }
}

TEST(balance, leaves_a_loaded_node_and_stays_where_it_went) {
  monitored_rig run(3);
  run.submit(R"yaml(
components:
  numbers: {type: generate, rate: 40, fields: {k: n % 100, v: 15000}, node: n1}
  one: {type: chores, input: numbers, node: n1}
  other: {type: chores, input: numbers, node: n2}
  out: {type: discard, input: [one, other], node: n1}
policies: [{type: balance}]
)yaml");
  run.cluster.run_for(4s);
  EXPECT_THAT(run.history(), IsEmpty());
  run.strike({.what = fault::kind::load, .node = "n2"});
  run.cluster.run_for(15s);
  EXPECT_THAT(run.history(), ElementsAre(HasSubstr("migrate other/0 to n3")));
  EXPECT_NEAR(rate_of(run), 40, 2);
}

TEST(balance, uses_a_node_that_joins) {
  monitored_rig run(3);
  run.kill("n3");
  run.cluster.run_for(3s);
  run.submit(R"yaml(
components:
  numbers: {type: generate, rate: 40, fields: {k: n % 100, v: 20000}, node: n1}
  one: {type: chores, input: numbers, node: n1}
  two: {type: chores, input: numbers, node: n2}
  three: {type: chores, input: numbers, node: n2}
  out: {type: discard, input: [one, two, three], node: n1}
policies: [{type: balance}]
)yaml");
  run.cluster.run_for(6s);
  EXPECT_THAT(run.history(), IsEmpty());
  run.cluster.heal();
  run.cluster.run_for(12s);
  EXPECT_THAT(run.history(), ElementsAre(HasSubstr("to n3")));
  EXPECT_NEAR(rate_of(run), 40, 2);
}

TEST(locality, moves_an_expansion_and_its_reduction_across_a_slow_link_together) {
  monitored_rig run(2);
  run.submit("components:\n  numbers: {type: generate, rate: 40, node: n1, fields: {n: n, text: \"'" +
             std::string(5000, 'x') + R"yaml('"}}
  expand: {type: map, input: numbers, fields: {again: text}, node: n2}
  reduce: {type: map, input: expand, keep: [n], node: n2}
  out: {type: discard, input: reduce, node: n2}
policies: [{type: locality, component: [expand, reduce]}]
)yaml");
  run.strike({.what = fault::kind::delay, .node = "n2", .bytes_per_second = 100'000});
  run.cluster.run_for(15s);
  run.cluster.heal();
  EXPECT_EQ(run.history().size(), 1U);
  EXPECT_THAT(run.nodes_of("expand"), ElementsAre("n1"));
  EXPECT_THAT(run.nodes_of("reduce"), ElementsAre("n1"));
  EXPECT_NEAR(rate_of(run), 40, 2);
}

}  // namespace
}  // namespace meander::test
