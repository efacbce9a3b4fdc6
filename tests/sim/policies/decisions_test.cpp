// The built-in policies' decisions, on views that the tests make up.

#include <gmock/gmock.h>

#include <meander/testing/test_policy.hpp>

#include "actors/control/adaptation/change_text.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

std::string first_of(const proposals& out) {
  if (out.made().empty()) return "nothing";
  const proposal& first = out.made()[0];
  if (!first.broker) return describe_changes(first.changes);
  std::string words = (first.broker->leaves ? "leave " : "join ") + first.broker->node;
  for (const std::string& name : first.broker->neighbours) words += " " + name;
  return words;
}

/// A source that would give 1,000 records a second, and `work` on node b, which manages 250 and halves them.
void add_overloaded_job(test_policy& test, double cores = 8) {
  for (const char* name : {"a", "b", "c"}) test.add_node(name, cores);
  test.add_component("in", {}, {"a"}).rate = 1000;
  test.add_component("work", {"in"}, {"b"});
  test.task("in") = {.records_out = 250, .blocked = 1};
  test.task("work") = {.records_in = 250, .records_out = 125, .busy = 1, .cpu = 1};
}

TEST(autoscale, sizes_a_whole_chain_at_once_from_true_rates) {
  test_policy test("autoscale");
  add_overloaded_job(test);
  test.add_component("later", {"work"}, {"c"});
  test.task("later") = {.records_in = 125, .busy = 0.3, .cpu = 0.3};
  EXPECT_EQ(first_of(test.run_for(5s)), "split work to 6 tasks; split later to 2 tasks");
}

TEST(autoscale, stops_at_the_processors_that_there_are) {
  test_policy test("autoscale");
  add_overloaded_job(test, 1);
  EXPECT_EQ(first_of(test.run_for(5s)), "split work to 3 tasks");
}

TEST(autoscale, does_not_split_when_something_else_sets_the_pace_or_the_state_is_too_costly_to_copy) {
  test_policy paced("autoscale");
  add_overloaded_job(paced);
  paced.add_component("out", {"work"}, {"c"}).scalable = false;
  paced.task("out") = {.records_in = 125, .busy = 1};
  paced.task("work").busy = paced.task("work").cpu = 0.85;
  EXPECT_EQ(first_of(paced.run_for(20s)), "nothing");

  test_policy heavy("autoscale");
  add_overloaded_job(heavy);
  heavy.task("work").state_bytes = 10e9;
  EXPECT_EQ(first_of(heavy.run_for(20s)), "nothing");
}

TEST(autoscale, tells_of_a_hot_key_once_even_across_a_failover) {
  test_policy test("autoscale");
  add_overloaded_job(test);
  test.component("work").tasks[0].hot_keys = {{"oslo", 0.8}};
  EXPECT_EQ(test.run_for(5s).reported(),
            "80% of the records of work have the key oslo, which no split can spread");
  test.fail_over();
  const proposals later = test.run_for(20s);
  EXPECT_EQ(later.reported(), "");
  EXPECT_EQ(first_of(later), "nothing");
}

/// What autoscale says and does about a full task whose source has no `rate`.
std::string verdict_on_hot_key(double share, double cpu) {
  test_policy test("autoscale");
  add_overloaded_job(test);
  test.component("in").rate = 0;
  test.component("work").tasks[0].hot_keys = {{"oslo", share}};
  test.task("work").cpu = cpu;
  if (cpu < 1) test.load("b") = {.own_load = cpu / 8, .foreign_load = 1 - cpu / 8};
  std::string verdict;
  for (int round = 0; round < 10; ++round) {
    const proposals out = test.round();
    if (!out.reported().empty()) verdict += "reports ";
    if (!out.made().empty()) return verdict + "splits";
  }
  return verdict + "stays";
}

TEST(autoscale, splits_around_a_hot_key_only_for_a_gain_that_shows) {
  for (const double cpu : {1.0, 0.9, 0.3}) {
    EXPECT_EQ(verdict_on_hot_key(0.8, cpu), "reports stays") << cpu;
    EXPECT_EQ(verdict_on_hot_key(0.7, cpu), "reports stays") << cpu;
    EXPECT_EQ(verdict_on_hot_key(0.5, cpu), "splits") << cpu;
  }
}

TEST(autoscale, tells_of_each_of_two_hot_keys) {
  test_policy test("autoscale");
  add_overloaded_job(test);
  test.add_component("more", {"in"}, {"c"}).tasks[0].hot_keys = {{"rome", 0.8}};
  test.task("more") = test.task("work");
  test.component("work").tasks[0].hot_keys = {{"oslo", 0.8}};
  EXPECT_THAT(test.run_for(5s).reported(), testing::HasSubstr("oslo"));
  EXPECT_THAT(test.run_for(20s).reported(), testing::HasSubstr("rome"));
}

TEST(autoscale, does_not_split_components_that_fill_the_processors_between_them) {
  const auto decision = [](double cores) {
    test_policy test("autoscale");
    test.add_node("a", cores);
    test.add_component("in", {}, {"a"});
    test.task("in") = {.records_out = 100, .blocked = 1};
    for (const char* name : {"one", "two"}) {
      test.add_component(name, {"in"}, {"a"});
      test.task(name) = {.records_in = 100, .busy = 0.95, .cpu = 0.95};
    }
    return first_of(test.run_for(5s));
  };
  EXPECT_EQ(decision(2), "nothing");
  EXPECT_THAT(decision(8), testing::StartsWith("split one"));
}

TEST(balance, moves_a_source_that_is_short_of_a_processor) {
  test_policy test("balance");
  for (const char* name : {"a", "b"}) test.add_node(name);
  test.add_component("in", {}, {"a"}).rate = 1000;
  test.task("in") = {.records_out = 400, .busy = 1, .cpu = 0.25};
  test.load("a") = {.own_load = 0.25, .foreign_load = 0.75};
  EXPECT_EQ(first_of(test.run_for(5s)), "migrate in/0 to b");
}

TEST(balance, moves_only_what_may_move_and_pays_off) {
  const auto decision = [](const std::function<void(test_policy&)>& alter) {
    test_policy test("balance");
    add_overloaded_job(test, 1);
    test.task("work").cpu = 0.25;
    test.load("a").foreign_load = 0.7;
    test.load("b") = {.own_load = 0.25, .foreign_load = 0.75};
    alter(test);
    return first_of(test.run_for(5s));
  };
  EXPECT_EQ(decision([](test_policy&) {}), "migrate work/0 to c");
  EXPECT_EQ(decision([](test_policy& test) { test.node("c").draining = true; }), "migrate work/0 to a");
  EXPECT_EQ(decision([](test_policy& test) { test.component("work").pinned = true; }), "nothing");
  EXPECT_EQ(decision([](test_policy& test) { test.component("work").fit_nodes = {"b"}; }), "nothing");
  EXPECT_EQ(decision([](test_policy& test) { test.task("work").state_bytes = 10e9; }), "nothing");
  EXPECT_EQ(
      decision([](test_policy& test) { test.load("a").foreign_load = test.load("c").foreign_load = 0.74; }),
      "nothing");
}

/// A module with four workers, whose records take 100 ms on one of them, or 40 ms on all.
void add_module(test_policy& test, const std::string& operation, double rate) {
  test.add_node("a", 8);
  test.add_component("in", {}, {"a"}).rate = rate;
  component_facts& module = test.add_component("solve", {"in"}, {"a", "a", "a", "a"});
  module.head = {change::head, "a"};
  module.operations = {{.name = "farm", .work_seconds = 0.1},
                       {.name = "parts", .data_parallel = true, .work_seconds = 0.04, .parts = 4}};
  module.operation = operation;
  const double most = operation == "farm" ? 40 : 25;
  test.task("in") = {.records_out = std::min(rate, most), .blocked = rate > most ? 1.0 : 0.0};
  test.task("solve", change::head).records_in = std::min(rate, most);
  for (std::uint16_t worker = 0; worker < 4; ++worker)
    test.task("solve", worker).busy = std::min(rate / most, 1.0);
}

TEST(switching, takes_the_soonest_answer_among_operations_that_keep_up) {
  const auto decision = [](const std::string& operation, double rate) {
    test_policy test("switch");
    add_module(test, operation, rate);
    return first_of(test.run_for(10s));
  };
  EXPECT_EQ(decision("farm", 5), "switch solve to parts");
  EXPECT_EQ(decision("parts", 5), "nothing");
  EXPECT_EQ(decision("parts", 35), "switch solve to farm");
  EXPECT_EQ(decision("farm", 35), "nothing");
  EXPECT_EQ(decision("farm", 22), "nothing");
  EXPECT_EQ(decision("parts", 22), "nothing");
}

TEST(autoscale, merges_an_idle_farm_but_not_a_data_parallel_operation) {
  const auto decision = [](const std::string& operation) {
    test_policy test("autoscale");
    add_module(test, operation, 5);
    return first_of(test.run_for(40s));
  };
  EXPECT_THAT(decision("farm"), testing::StartsWith("merge solve"));
  EXPECT_EQ(decision("parts"), "nothing");
}

TEST(switching, leaves_an_operation_whose_nodes_are_gone) {
  test_policy test("switch");
  add_module(test, "parts", 5);
  test.component("solve").operations[1].required_labels = {{"interconnect", ""}};
  EXPECT_EQ(first_of(test.run_for(1s)), "switch solve to farm");
}

/// Brokers a - b - c in a line, and the nodes d and e, of which e is the idler, and nearest to c.
void add_overlay(test_policy& test, double subscriptions_each) {
  for (const char* name : {"a", "b", "c", "d", "e"}) test.add_node(name);
  const std::map<std::string, std::vector<std::string>> line{{"a", {"b"}}, {"b", {"a", "c"}}, {"c", {"b"}}};
  for (const auto& [name, neighbours] : line) {
    test.node(name).broker = true;
    test.node(name).neighbours = neighbours;
    test.node(name).subscriptions = subscriptions_each;
  }
  test.load("d").foreign_load = 0.5;
  test.link("e", "a").round_trip_ms = 30;
  test.link("e", "b").round_trip_ms = 20;
  test.link("e", "c").round_trip_ms = 10;
}

TEST(broker_placement, adds_the_idlest_node_beside_the_nearest_brokers_with_room) {
  test_policy roomy("broker_placement");
  add_overlay(roomy, 1200);
  EXPECT_EQ(first_of(roomy.run_for(10s)), "join e c b");

  test_policy tight("broker_placement", {{"max_degree", 2}});
  add_overlay(tight, 1200);
  EXPECT_EQ(first_of(tight.run_for(10s)), "join e c a");
}

TEST(broker_placement, drops_a_draining_broker_at_once_and_a_spare_one_after_a_while) {
  test_policy draining("broker_placement");
  add_overlay(draining, 500);
  EXPECT_EQ(first_of(draining.run_for(1min)), "nothing");
  draining.node("b").draining = true;
  EXPECT_EQ(first_of(draining.round()), "leave b");

  test_policy spare("broker_placement");
  add_overlay(spare, 10);
  spare.node("c").subscriptions = 0;
  EXPECT_EQ(first_of(spare.run_for(30s)), "nothing");
  EXPECT_EQ(first_of(spare.run_for(10s)), "leave c");
}

TEST(broker_placement, acts_only_for_a_gain_that_beats_the_cost) {
  const auto decision = [](double subscriptions_each, std::chrono::milliseconds horizon) {
    test_policy test("broker_placement", {{"horizon", horizon}});
    add_overlay(test, subscriptions_each);
    return first_of(test.run_for(1min));
  };
  EXPECT_EQ(decision(1050, 60s), "nothing");
  // A sixth of the horizon is gained, for 0.86 s.
  EXPECT_EQ(decision(1200, 5s), "nothing");
  EXPECT_EQ(decision(1200, 6s), "join e c b");
  EXPECT_EQ(decision(10, 1s), "nothing");
  EXPECT_EQ(decision(10, 2s), "leave a");
}

TEST(broker_placement, relinks_a_broker_that_is_far_from_its_neighbours) {
  test_policy test("broker_placement", {{"neighbors", 1}});
  add_overlay(test, 500);
  test.link("c", "b").round_trip_ms = 80;
  test.link("c", "a").round_trip_ms = 2;
  test.link("a", "b").round_trip_ms = 2;
  EXPECT_EQ(first_of(test.run_for(1min)), "join c a");
}

}  // namespace
}  // namespace meander::test
