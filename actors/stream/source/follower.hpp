#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/exchange/distance.hpp"
#include "actors/stream/job/job_record.hpp"
#include "actors/stream/source/leader.hpp"
#include "actors/stream/source/source_messages.hpp"

namespace meander {

/// What every source but the leader does: seals the steps that the leader opens, and tells it when more are
/// wanted.
class follower {
 public:
  /// `sealed` is the last step in the source's own log.
  follower(std::uint32_t attempt, step_number sealed, distances& nodes, message_sender& out)
      : nodes_(nodes), out_(out), news_{.attempt = attempt, .sealed = sealed} {}

  void follow(const job_record& plan) {
    if (leader_ != plan.leader()) told_.reset();
    leader_ = plan.leader();
  }

  void resync(node_id node) {
    if (node == leader_.node) told_.reset();
  }

  void receive(const msg::open_step& opened, instant now) {
    if (opened.header.step == news_.sealed + open_.size() + 1) open_.push_back(opened.header);
    news_.round_trip = nodes_.round_trip(leader_.node, now);
    leader_log_delay_ = opened.log_delay;
  }

  /// How long a step takes to be opened here: from its sealing by the leader, and from the wish for it.
  duration transit() const { return leader_log_delay_ + news_.round_trip / 2; }
  duration delay() const { return leader_log_delay_ + news_.round_trip; }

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

  /// `own.finished` must be durable, since the leader ends the job on it. `chunks` have been sealed. `ready`
  /// has those that follow if the leader needs their watermarks, and is null otherwise.
  void tell(const source_outlook& own, std::uint64_t chunks, const std::deque<chunk>* ready) {
    news_.wants = own.steps_ready == 0 ? 0 : news_.sealed + own.steps_ready;
    news_.wants_barrier = own.log_half_full;
    news_.finished = own.finished;
    news_.stance = own.stance;
    news_.chunks = chunks;
    if (told_ == news_) return;
    msg::follow letter = news_;
    letter.anew = !told_;
    const std::uint64_t told_chunks = std::max(chunks, told_ ? told_->chunks_read() : 0);
    for (std::size_t index = told_chunks - chunks; ready != nullptr && index < own.steps_ready; ++index)
      letter.forecast.push_back(ready->at(index).after.stream.watermark);
    told_ = news_;
    out_.send<role::task>(leader_, std::move(letter));
  }

 private:
  distances& nodes_;
  message_sender& out_;
  address leader_;
  duration leader_log_delay_{0};
  msg::follow news_;
  std::optional<msg::follow> told_;
  std::deque<step_header> open_;
};

}  // namespace meander
