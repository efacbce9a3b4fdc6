// An origin's log with a spare replica. The origin is on node 1, and needs two copies of each entry.

#include "actors/stream/log/origin_log.hpp"

#include <gtest/gtest.h>

#include "actors/replication/log_follower.hpp"

namespace meander {
namespace {

class log_with_spare : public testing::Test, public message_sender {
 protected:
  log_with_spare() {
    plan.replicas = 2;
    plan.components.emplace_back().tasks.push_back(
        {.node = 1, .replica_nodes = {1, 2, 3}, .log = {.epoch = 5}});
  }

  void post(const address& to, message content) override {
    const auto& request = asked[to.node] = content.get<msg::log_request>();
    acks[to.node] = request.write ? followers[to.node].admit(*request.write, 0) : std::nullopt;
  }
  void reach(failpoint /*point*/) override {}

  task_plan& task() { return plan.components[0].tasks[0]; }

  /// The replica answers the latest request that it got.
  void answer(node_id replica, msg::log_reply reply = {}) {
    reply.epoch = asked.at(replica).epoch;
    reply.ack = acks.at(replica);
    own.receive(replica, reply);
  }

  /// The answer to a fence.
  static msg::log_reply copy_of(std::vector<log_entry> entries, std::uint64_t written_in, bool is_witness) {
    const log_position end{entries.empty() ? 0 : entries.back().step, written_in};
    return {.entries = std::move(entries), .state = {.is_witness = is_witness, .end = end}};
  }

  std::vector<log_entry> installed() const { return asked.at(1).write.value().base.value().entries; }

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
  std::map<node_id, log_follower> followers;
  std::map<node_id, std::optional<replica_ack>> acks;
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
  answer(2, copy_of({{1, "a"}}, 7, true));
  answer(2, copy_of({{1, "a"}}, 7, true));
  EXPECT_FALSE(own.recovered());
  answer(3, copy_of({{1, "a"}, {2, "b"}}, 7, true));
  EXPECT_EQ(installed(), (std::vector<log_entry>{{1, "a"}, {2, "b"}}));
}

TEST_F(log_with_spare, is_taken_over_from_the_copy_of_the_later_epoch_even_if_that_is_shorter) {
  begin_taking_over();
  answer(2, copy_of({{1, "installed"}}, 8, true));
  answer(3, copy_of({{1, "a"}, {2, "b"}}, 7, true));
  EXPECT_EQ(installed(), (std::vector<log_entry>{{1, "installed"}}));
}

TEST_F(log_with_spare, is_taken_over_from_restarted_holders_only_once_all_have_answered) {
  begin_taking_over();
  answer(2, copy_of({{1, "a"}}, 7, false));
  answer(3, copy_of({{1, "a"}}, 7, true));
  EXPECT_TRUE(own.is_in_doubt() && !own.recovered());
  EXPECT_EQ(own.awaited(), node_set{4});
  answer(4, copy_of({{1, "a"}, {2, "b"}}, 7, false));
  EXPECT_EQ(installed(), (std::vector<log_entry>{{1, "a"}, {2, "b"}}));
}

TEST_F(log_with_spare, takes_nothing_from_a_copy_that_is_older_than_the_recorded_epoch) {
  begin_taking_over();
  answer(2, copy_of({{1, "dropped"}}, 5, false));
  answer(3, copy_of({}, 0, true));
  answer(4, copy_of({}, 0, true));
  ASSERT_TRUE(own.recovered());
  EXPECT_TRUE(installed().empty());
}

TEST_F(log_with_spare, is_lost_only_with_two_of_its_three_copies) {
  begin_taking_over();
  const failure damage{failure::kind::damaged, "a bit has flipped"};
  answer(2, {.failed = damage});
  answer(3, copy_of({{1, "a"}}, 7, true));
  EXPECT_FALSE(own.recovered() || own.failed());
  answer(4, {.failed = damage});
  EXPECT_EQ(own.failed(), damage);
}

}  // namespace
}  // namespace meander
