// When a feed believes the tree. The races are too narrow for random trials to meet often.

#include "actors/broker/routing/feed.hpp"

#include <gtest/gtest.h>

namespace meander::overlay {
namespace {

/// A feed with one subscriber, at the start of a log that is owned elsewhere, in epoch 1 and term 1.
class a_feed : public testing::Test, broker_effects, feed_reader {
 protected:
  static constexpr log_id log = 2;

  a_feed() {
    context_.map = context_.map.after({.epoch = 1, .broker = context_.self});
    token = context_.new_id();
    subject.learn_owner(log, 1);
    subject.admit(0, token);
    transcript();
  }

  void tree_brings(event_number after, event_number upto, std::uint64_t term = 1) {
    parsed_batch nothing_matched(nullptr);
    subject.receive({.epoch = 1, .log = log, .term = term, .after = after, .upto = upto}, nothing_matched);
  }
  void owner_confirms(event_number tail) { subject.receive(log_tail{log, 1, tail, token, 1}); }
  void log_gives(event_number upto) {
    subject.receive(read_result{log, last_read_, 0, upto, {{.head = {.upto = upto}}}});
  }
  void log_is_trimmed_to(event_number tail) { subject.receive(read_result{log, last_read_, tail, tail, {}}); }
  /// What has happened since the last call.
  std::string transcript() { return std::exchange(transcript_, ""); }
  std::uint64_t new_token() { return context_.new_id(); }

 private:
  const meander::clock& time() const override { return system_clock(); }
  void send(node_id /*to*/, broker_message content) override {
    const auto* read = std::get_if<read_request>(&content);
    if (read == nullptr) return;
    last_read_ = read->id;
    transcript_ += "read after " + std::to_string(read->after) + "; ";
  }
  void use_disk(disk_task /*task*/) override {}
  void reach(failpoint /*point*/) override {}
  void take(log_id /*log*/, event_number after, event_number upto, parsed_batch& /*content*/) override {
    transcript_ += "deliver " + std::to_string(after + 1) + "-" + std::to_string(upto) + "; ";
  }
  void miss(log_id /*log*/, event_number /*after*/, event_number /*upto*/) override {
    transcript_ += "miss; ";
  }

  std::string transcript_;
  std::uint64_t last_read_ = 0;
  broker_context context_{{1, "here", 1}, {}, *this, [] {}};

 protected:
  std::uint64_t token = 0;
  feed subject{context_, log, *this};
};

TEST_F(a_feed, takes_what_follows_the_confirmed_tail_from_the_tree_alone) {
  owner_confirms(0);
  tree_brings(0, 5);
  tree_brings(5, 9);
  EXPECT_EQ(transcript(), "deliver 1-5; deliver 6-9; ");
}

TEST_F(a_feed, reads_what_passed_a_hop_before_the_advertisement_did) {
  tree_brings(0, 5);
  owner_confirms(5);
  tree_brings(5, 9);
  EXPECT_EQ(transcript(), "read after 0; ");
  log_gives(5);
  EXPECT_EQ(transcript(), "deliver 1-5; deliver 6-9; ");
}

TEST_F(a_feed, bridges_a_gap_and_goes_back_to_the_tree) {
  owner_confirms(0);
  tree_brings(3, 6);
  EXPECT_EQ(transcript(), "read after 0; ");
  log_gives(4);
  tree_brings(6, 7);
  EXPECT_EQ(transcript(), "deliver 1-4; deliver 5-6; deliver 7-7; ");
}

TEST_F(a_feed, reads_on_when_the_tree_overtakes_the_news_that_all_was_trimmed) {
  tree_brings(0, 5);
  tree_brings(5, 9);
  log_is_trimmed_to(5);
  EXPECT_EQ(transcript(), "read after 0; miss; read after 5; ");
}

TEST_F(a_feed, does_not_believe_another_term) {
  owner_confirms(0);
  tree_brings(0, 5, 2);
  EXPECT_EQ(transcript(), "read after 0; ");
}

TEST_F(a_feed, does_not_believe_a_confirmation_from_before_a_cut) {
  subject.distrust(new_token());
  owner_confirms(0);
  tree_brings(0, 5);
  EXPECT_EQ(transcript(), "read after 0; ");
}

}  // namespace
}  // namespace meander::overlay
