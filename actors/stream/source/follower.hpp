#pragma once

#include <deque>
#include <optional>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/job_record.hpp"
#include "actors/stream/source/source_messages.hpp"

namespace meander {

/// What every source but the leader does: seals the steps that the leader opens, and tells it when more are
/// wanted.
class follower {
 public:
  /// `sealed` is the last step in the source's own log.
  follower(std::uint32_t attempt, step_number sealed, message_sender& out)
      : out_(out), news_{.attempt = attempt, .sealed = sealed} {}

  void follow(const job_record& plan) {
    if (leader_ != plan.leader()) told_.reset();
    leader_ = plan.leader();
  }

  void resync(node_id node) {
    if (node == leader_.node) told_.reset();
  }

  void receive(const msg::open_step& opened) {
    if (opened.header.step == news_.sealed + open_.size() + 1) open_.push_back(opened.header);
  }

  /// Whether the next step is open, and is one in which repeatable sources put out a chunk.
  bool owes_chunk() const { return !open_.empty() && !open_.front().blank; }

  /// The header of the next step, which the caller must then seal.
  std::optional<step_header> take() {
    if (open_.empty()) return std::nullopt;
    const step_header next = open_.front();
    open_.pop_front();
    news_.sealed = next.step;
    return next;
  }

  /// `finished` must be durable, since the leader ends the job on it.
  void tell(std::size_t steps_ready, bool wants_barrier, bool finished, source_alignment stance) {
    news_.wants = steps_ready == 0 ? 0 : news_.sealed + steps_ready;
    news_.wants_barrier = wants_barrier;
    news_.finished = finished;
    news_.stance = stance;
    if (told_ == news_) return;
    msg::follow letter = news_;
    letter.anew = !told_;
    told_ = news_;
    out_.send(leader_, letter);
  }

 private:
  message_sender& out_;
  address leader_;
  msg::follow news_;
  std::optional<msg::follow> told_;
  std::deque<step_header> open_;
};

}  // namespace meander
