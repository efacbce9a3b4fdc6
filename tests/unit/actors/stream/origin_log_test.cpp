// An origin's log with a spare replica. The origin is on node 1, and needs two copies of each entry.

#include "actors/stream/log/origin_log.hpp"

#include <gtest/gtest.h>

namespace meander {
namespace {

class log_with_spare : public testing::Test, public message_sender {
 protected:
  using kind = msg::log_request::kind;

  log_with_spare() {
    plan.replicas = 2;
    plan.components.emplace_back().tasks.push_back(
        {.node = 1, .replica_nodes = {1, 2, 3}, .log = {.epoch = 5}});
  }

  void send(const address& to, message content) override { asked[to.node] = content.get<msg::log_request>(); }
  void reach(failpoint /*point*/) override {}

  task_plan& task() { return plan.components[0].tasks[0]; }

  /// The replica answers the latest request that it got.
  void answer(node_id replica, msg::log_reply reply = {}) {
    const msg::log_request request = asked.at(replica);
    reply.what = request.what;
    reply.epoch = request.epoch;
    reply.step = request.entries.empty() ? 0 : request.entries.back().step;
    own.receive(replica, reply);
  }

  void record() {
    const auto spares = static_cast<std::uint16_t>(task().replica_nodes.size() - plan.replicas);
    task().log = {task().log.epoch, task().log.epoch, task().replica_nodes, spares};
    own.follow(plan);
  }

  void begin_serving() {
    own.follow(plan);
    for (const node_id replica : task().replica_nodes) answer(replica);
    record();
  }

  void begin_taking_over() {
    task().log = {.epoch = 5, .recorded_epoch = 3, .holders = {2, 3, 4}, .spares = 1};
    own.follow(plan);
  }

  job_record plan;
  std::map<node_id, msg::log_request> asked;
  origin_log own{"in/0",
                 {},
                 [](const std::vector<log_entry>& entries) {
                   return origin_log::adoption{entries, entries.empty() ? 0 : entries.back().step};
                 },
                 *this};
};

TEST_F(log_with_spare, waits_for_its_own_replica_and_any_other) {
  begin_serving();
  own.append({1, "a"});
  answer(2);
  answer(3);
  EXPECT_EQ(own.durable(), 0U);
  answer(1);
  EXPECT_EQ(own.durable(), 1U);

  own.append({2, "b"});
  answer(1);
  EXPECT_EQ(own.durable(), 1U);
  answer(3);
  EXPECT_EQ(own.durable(), 2U);
}

TEST_F(log_with_spare, goes_on_while_a_lost_replica_is_replaced_but_counts_the_new_one_only_once_recorded) {
  begin_serving();
  task().replica_nodes = {1, 3, 4};
  ++task().log.epoch;
  own.follow(plan);
  own.append({1, "a"});
  for (const node_id replica : {1, 1, 4, 4}) answer(replica);
  EXPECT_EQ(own.durable(), 0U) << "a successor that fenced 2 and 3 would miss the entry";
  answer(3);
  answer(3);
  EXPECT_EQ(own.durable(), 1U);

  own.append({2, "b"});
  answer(1);
  answer(4);
  EXPECT_EQ(own.durable(), 1U);
  record();
  EXPECT_EQ(own.durable(), 2U);
}

TEST_F(log_with_spare, is_taken_over_from_the_longer_of_two_copies) {
  begin_taking_over();
  answer(2, {.entries = {{1, "a"}}, .written_in = 7, .is_witness = true});
  answer(2, {.entries = {{1, "a"}}, .written_in = 7, .is_witness = true});
  EXPECT_FALSE(own.recovered());
  answer(3, {.entries = {{1, "a"}, {2, "b"}}, .written_in = 7, .is_witness = true});
  EXPECT_EQ(asked.at(1).entries, (std::vector<log_entry>{{1, "a"}, {2, "b"}}));
}

TEST_F(log_with_spare, is_taken_over_from_the_copy_of_the_later_epoch_even_if_that_is_shorter) {
  begin_taking_over();
  answer(2, {.entries = {{1, "installed"}}, .written_in = 8, .is_witness = true});
  answer(3, {.entries = {{1, "a"}, {2, "b"}}, .written_in = 7, .is_witness = true});
  EXPECT_EQ(asked.at(1).entries, (std::vector<log_entry>{{1, "installed"}}));
}

TEST_F(log_with_spare, is_taken_over_from_restarted_holders_only_once_all_have_answered) {
  begin_taking_over();
  answer(2, {.entries = {{1, "a"}}, .written_in = 7});
  answer(3, {.entries = {{1, "a"}}, .written_in = 7, .is_witness = true});
  EXPECT_TRUE(own.is_in_doubt() && !own.recovered());
  EXPECT_EQ(own.awaited(), node_set{4});
  answer(4, {.entries = {{1, "a"}, {2, "b"}}, .written_in = 7});
  EXPECT_EQ(asked.at(1).entries, (std::vector<log_entry>{{1, "a"}, {2, "b"}}));
}

TEST_F(log_with_spare, takes_nothing_from_a_copy_that_is_older_than_the_recorded_epoch) {
  begin_taking_over();
  answer(2, {.entries = {{1, "dropped"}}, .written_in = 5});
  answer(3, {.is_witness = true});
  answer(4, {.is_witness = true});
  ASSERT_TRUE(own.recovered());
  EXPECT_TRUE(asked.at(1).entries.empty());
}

TEST_F(log_with_spare, is_lost_only_with_two_of_its_three_copies) {
  begin_taking_over();
  const failure damage{failure::kind::damaged, "a bit has flipped"};
  answer(2, {.failed = damage});
  answer(3, {.entries = {{1, "a"}}, .written_in = 7, .is_witness = true});
  EXPECT_FALSE(own.recovered() || own.failed());
  answer(4, {.failed = damage});
  EXPECT_EQ(own.failed(), damage);
}

}  // namespace
}  // namespace meander
