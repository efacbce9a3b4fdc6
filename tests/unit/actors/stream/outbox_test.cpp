// A producer on node 1 that hears from a standby on node 3 before it hears of that standby.

#include "actors/stream/exchange/outbox.hpp"

#include <gmock/gmock.h>

#include <meander/table.hpp>

#include "actors/stream/exchange/distance.hpp"

namespace meander {
namespace {

class early_standby : public testing::Test, public message_sender {
 protected:
  early_standby() {
    plan.components.resize(2);
    plan.components[0].tasks.push_back({.serial = 1, .node = 1});
    plan.components[1].tasks.push_back({.serial = 2, .node = 2});
    plan.last_serial = 2;
    graph->components.resize(2);
    graph->components[1].inputs.push_back({.component = 0});
    own.follow(plan, graph);
    own.receive({3, role::task, plan.id_of(1, standby)}, msg::pull{.from = {1}, .limit = 1});
  }

  void post(const address& to, message /*content*/) override { served.push_back(to.node); }
  void reach(failpoint /*point*/) override {}

  void prepare() {
    plan.last_serial = standby.serial;
    plan.adapting.emplace().reshapings.push_back(
        {.component = 1, .places = {{.serial = standby.serial, .node = standby.node}}});
    own.follow(plan, graph);
  }

  const task_plan standby{.serial = 3, .standby = true, .node = 3};
  job_record plan;
  std::shared_ptr<job_graph> graph = std::make_shared<job_graph>();
  outbox own{{1, role::task, {.serial = 1}}, *this};
  std::vector<node_id> served;
};

TEST_F(early_standby, is_served_though_a_plan_without_it_came_in_between) {
  prepare();
  plan.components[1].tasks.push_back(standby);
  own.follow(plan, graph);
  own.serve({2}, [](const stream_point& at) { return position{.header = {.step = at.step}}; });
  EXPECT_THAT(served, testing::ElementsAre(standby.node));
}

TEST_F(early_standby, has_retired_only_once_its_adaptation_is_aborted) {
  const task_id id = plan.id_of(1, standby);
  EXPECT_FALSE(plan.has_retired(id));
  prepare();
  EXPECT_FALSE(plan.has_retired(id));
  plan.adapting.reset();
  EXPECT_TRUE(plan.has_retired(id));
}

using far_consumer = early_standby;

TEST_F(far_consumer, gets_extra_steps_only_while_they_are_small) {
  const address consumer{2, role::task, plan.id_of(1, plan.components[1].tasks[0])};
  own.receive(consumer, msg::pull{.from = {1}, .limit = 1});
  own.receive(consumer, msg::credit{.limit = 2, .extra = 100});
  const auto rows = std::make_shared<table>();
  rows->reserve(0, most_window_bytes / 4 / sizeof(value));
  const batch large{rows, std::make_shared<lineage>()};
  // Only the main port is delivered.
  const auto find = [&](const stream_point& at) {
    return position{.header = {.step = at.step}, .outputs = {batch{}, at.step > 10 ? large : batch{}}};
  };
  own.serve({201}, find);
  EXPECT_EQ(served.size(), 14U);
  EXPECT_EQ(own.limit(), 2U);

  own.receive(consumer, msg::credit{.consumed = {13}, .limit = 13, .extra = 100});
  own.serve({201}, find);
  EXPECT_EQ(served.size(), 16U);
}

class step_in_fragments : public early_standby {
 protected:
  /// The task has put out this many fragments of step 1.
  void serve(std::uint64_t count) {
    own.serve({1, {count}}, [](const stream_point& at) {
      return position{.header = {.step = 1}, .extent = {at.key, lineage_key{at.key.origin + 1}}};
    });
  }

  const address consumer{2, role::task, plan.id_of(1, plan.components[1].tasks[0])};
};

TEST_F(step_in_fragments, waits_for_a_consumer_that_has_a_window_of_them) {
  own.receive(consumer, msg::pull{.from = {1}, .limit = 1});
  serve(7);
  EXPECT_EQ(own.limit(), 1U);
  serve(20);
  EXPECT_EQ(served.size(), 8U);
  EXPECT_EQ(own.limit(), 0U);

  own.receive(consumer, msg::credit{.consumed = {1, {3}}, .limit = 1});
  serve(20);
  EXPECT_EQ(served.size(), 11U);
}

TEST_F(step_in_fragments, does_not_wait_for_a_consumer_that_gathers_them) {
  plan.components[1].origin = true;
  own.follow(plan, graph);
  own.receive(consumer, msg::pull{.from = {1}, .limit = 1});
  serve(20);
  EXPECT_EQ(served.size(), 20U);
  EXPECT_EQ(own.limit(), 1U);
}

}  // namespace
}  // namespace meander
