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
    own.receive({3, role::task, plan.id_of(1, standby)}, msg::pull{.from = 1, .limit = 1});
  }

  void send(const address& to, message /*content*/) override { served.push_back(to.node); }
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
  own.serve(1, [](step_number step) { return position{.header = {.step = step}}; });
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
  own.receive(consumer, msg::pull{.from = 1, .limit = 1});
  own.receive(consumer, msg::credit{.limit = 2, .extra = 100});
  const auto rows = std::make_shared<table>();
  rows->reserve(0, most_window_bytes / 4 / sizeof(value));
  const batch large{rows, std::make_shared<lineage>()};
  // Only the main port is delivered.
  const auto find = [&](step_number step) {
    return position{.header = {.step = step}, .outputs = {batch{}, step > 10 ? large : batch{}}};
  };
  own.serve(200, find);
  EXPECT_EQ(served.size(), 14U);
  EXPECT_EQ(own.limit(), 2U);

  own.receive(consumer, msg::credit{.consumed = 12, .limit = 13, .extra = 100});
  own.serve(200, find);
  EXPECT_EQ(served.size(), 16U);
}

}  // namespace
}  // namespace meander
