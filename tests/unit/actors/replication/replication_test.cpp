// An owner and its replicas, with the messages between them in the test's hands. An entry is its number.

#include <gtest/gtest.h>

#include "actors/replication/log_follower.hpp"
#include "actors/replication/log_writer.hpp"
#include "actors/replication/takeover.hpp"

namespace meander {
namespace {

struct numbered {
  entry_number number = 0;
  std::size_t bytes = 1;
};

entry_number last_of(const numbered& entry) {
  return entry.number;
}
std::size_t memory_of(const numbered& entry) {
  return entry.bytes;
}

using test_writer = log_writer<numbered, numbered>;
using numbers = std::vector<entry_number>;

class a_replicated_log : public testing::Test, public test_writer::owner {
 protected:
  struct replica {
    log_follower follower;
    entry_number known = 0;
    numbers held;
    int bases = 0;
    std::deque<test_writer::write> mail;
  };

  log_extent extent() const override { return log; }
  numbered base() const override { return {log.start}; }
  void send(node_id to, test_writer::write content) override {
    replicas[to].mail.push_back(std::move(content));
  }
  void read_slice(entry_number after, const std::function<void(std::vector<numbered>)>& then) override {
    reads.emplace_back(after, then);
  }

  /// Begins a term, with the entries so far on the disk alone.
  void own(std::uint64_t term, write_pace pace = write_pace::at_once) {
    recent = recent_entries<numbered>(log.end);
    writer.emplace(*this, recent, term, log.end, pace);
  }

  void append(entry_number count = 1) {
    for (; count > 0; --count) {
      recent.remember({++log.end});
      writer->send_news();
    }
  }

  /// The replica takes its next write, and returns its answer.
  std::optional<replica_ack> take(node_id node) {
    replica& taker = replicas[node];
    const test_writer::write content = taker.mail.at(0);
    taker.mail.pop_front();
    const auto ack = taker.follower.admit(content, taker.known);
    if (!ack) return ack;
    taker.bases += content.base ? 1 : 0;
    for (const numbered& entry : content.entries) taker.held.push_back(entry.number);
    return ack;
  }

  void exchange(node_id node) {
    while (!replicas[node].mail.empty()) {
      if (const auto ack = take(node)) writer->receive(node, *ack);
    }
  }

  entry_number synced(node_id node) const { return writer->synced_by(std::array{node}); }

  log_extent log;
  recent_entries<numbered> recent;
  std::optional<test_writer> writer;
  std::map<node_id, replica> replicas;
  std::vector<std::pair<entry_number, std::function<void(std::vector<numbered>)>>> reads;
};

TEST_F(a_replicated_log, is_synced_as_far_as_all_but_the_spares_have_it) {
  own(1);
  for (const node_id node : {1, 2, 3}) {
    writer->open(node);
    append();
    exchange(node);
  }
  EXPECT_EQ(writer->synced_by(numbers{1, 2, 3}), 1U);
  EXPECT_EQ(writer->synced_by(numbers{1, 2, 3}, 1), 2U);
  EXPECT_EQ(writer->synced_by(numbers{3, 4}), 0U) << "a node without a session has nothing";
}

TEST_F(a_replicated_log, gets_no_hole_from_a_lost_write) {
  own(1);
  writer->open(1);
  exchange(1);
  append(3);
  replicas[1].mail.erase(replicas[1].mail.begin() + 1);
  exchange(1);
  EXPECT_EQ(replicas[1].held, numbers{1});
  writer->resume(1);
  exchange(1);
  EXPECT_EQ(replicas[1].held, (numbers{1, 2, 3}));
  EXPECT_EQ(synced(1), 3U);
}

TEST_F(a_replicated_log, counts_nothing_from_before_a_replica_may_have_lost_it) {
  own(1);
  writer->open(1);
  append();
  exchange(1);
  append();
  const replica_ack late = take(1).value();
  replicas[1] = {};
  writer->open(1);
  writer->receive(1, late);
  EXPECT_EQ(synced(1), 0U);
  exchange(1);
  EXPECT_EQ(replicas[1].held, (numbers{1, 2}));
}

TEST_F(a_replicated_log, keeps_the_terms_apart) {
  own(1);
  writer->resume(1);
  const auto old_mail = replicas[1].mail;
  const replica_ack old_ack = take(1).value();
  own(2);
  writer->resume(1);
  EXPECT_FALSE(writer->expects(1, old_ack));
  exchange(1);
  replicas[1].mail = old_mail;
  EXPECT_FALSE(take(1));
  EXPECT_FALSE(take(1));
  append();
  exchange(1);
  EXPECT_EQ(synced(1), 1U);
}

TEST_F(a_replicated_log, gathers_entries_while_a_write_is_unanswered_if_that_is_its_pace) {
  own(1, write_pace::when_answered);
  writer->resume(1);
  exchange(1);
  append(3);
  ASSERT_EQ(replicas[1].mail.size(), 1U);
  writer->receive(1, take(1).value());
  ASSERT_EQ(replicas[1].mail.size(), 1U);
  EXPECT_EQ(replicas[1].mail[0].entries.size(), 2U);
}

TEST_F(a_replicated_log, resends_its_base_until_that_is_acknowledged_and_no_entry_before) {
  log = {.base_edition = 1, .start = 5, .end = 5};
  own(1, write_pace::when_answered);
  writer->resume(1);
  append();
  writer->receive(1, take(1).value());
  (void)take(1);
  EXPECT_TRUE(replicas[1].mail.empty());
  for (int round = 0; round < 2; ++round) {
    writer->resume(1);
    exchange(1);
    EXPECT_EQ(replicas[1].bases, 2);
    EXPECT_EQ(replicas[1].held, numbers{6});
  }
}

TEST_F(a_replicated_log, fills_a_replica_from_the_disk_and_then_in_slices) {
  log.end = 3;
  own(1);
  append(log_slice_entries + 1);
  replica& filled = replicas[1];
  filled.known = 2;
  writer->open(1);
  exchange(1);
  ASSERT_EQ(reads.size(), 1U);
  EXPECT_EQ(reads[0].first, 2U);
  EXPECT_FALSE(filled.follower.is_level());

  std::exchange(reads, {})[0].second({{3}});
  writer->receive(1, take(1).value());
  EXPECT_TRUE(filled.follower.is_level());
  EXPECT_FALSE(filled.follower.is_up_to_date() || writer->replicas().at(1).is_in_step);
  ASSERT_EQ(filled.mail.size(), 1U);
  EXPECT_EQ(std::ssize(filled.mail[0].entries), log_slice_entries);

  exchange(1);
  EXPECT_TRUE(filled.follower.is_up_to_date() && writer->replicas().at(1).is_in_step);
  EXPECT_EQ(synced(1), log.end);
}

TEST_F(a_replicated_log, is_not_level_at_a_replica_before_the_owner_has_compared_them) {
  own(1);
  writer->open(1);
  const replica_ack opened = take(1).value();
  EXPECT_FALSE(replicas[1].follower.is_level() || replicas[1].follower.is_up_to_date());
  writer->receive(1, opened);
  exchange(1);
  EXPECT_TRUE(replicas[1].follower.is_level() && replicas[1].follower.is_up_to_date());
}

struct heard {
  replica_state state;
};

TEST(a_takeover, needs_one_witness_among_the_holders_more_than_there_are_spares) {
  const std::map<node_id, heard> answers{{1, {{true}}}, {2, {{false}}}, {3, {{true}}}};
  EXPECT_TRUE(has_witnesses(answers, numbers{1, 2, 4}, 0));
  EXPECT_FALSE(has_witnesses(answers, numbers{1, 2, 4}, 1));
  EXPECT_TRUE(has_witnesses(answers, numbers{1, 2, 3}, 1));
}

TEST(a_takeover, prefers_the_later_term_and_then_the_longer_copy) {
  const std::map<node_id, heard> answers{{1, {{.end = {9, 1}}}},
                                         {2, {{.end = {4, 2}}}},
                                         {3, {{.end = {5, 2}}}},
                                         {4, {{.level_term = 3, .end = {3, 1}}}}};
  EXPECT_EQ(latest_copy(answers), 4U);
  EXPECT_EQ(latest_copy(answers, {4}), 3U);
  EXPECT_EQ(latest_copy(answers, {3, 4}), 2U);
  EXPECT_EQ(latest_copy(answers, {1, 2, 3, 4}), 0U);
}

}  // namespace
}  // namespace meander
