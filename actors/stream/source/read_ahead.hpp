#pragma once

#include <deque>
#include <map>
#include <optional>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/source/pace.hpp"
#include "actors/stream/steps.hpp"

namespace meander {

std::size_t memory_of(const chunk& read);

/// What a source has read and not yet sealed. Asks the reader for chunks, at the source's pace and only as
/// far as there is room.
class read_ahead {
 public:
  /// `from` is where the reader starts. The chunks up to `logged_chunks` are a replay, and are not paced.
  read_ahead(const job_graph& graph, std::uint16_t source, const source_progress& from,
             std::uint64_t logged_chunks, const address& reader, message_sender& out);

  void receive(chunk read, instant now);
  /// For a live source, whose chunks need not be read again at another pace.
  void set_pace(const pace& chosen) {
    pace_ = chosen;
    next_due_.reset();
  }
  /// Overrides the pace's limit for new chunks, and a live source's `step_records`. 0 stops doing so.
  void resize(std::size_t limit) { chosen_limit_ = static_cast<std::uint32_t>(limit); }
  /// A chunk of the replay, counted from 0, was read with this limit. See `chunk`.
  void repeat_limit(std::uint64_t number, std::uint32_t limit) { logged_limits_[number] = limit; }
  /// Makes room for that many more steps than usual. See distance.hpp.
  void widen(step_number extra_steps) { extra_steps_ = extra_steps; }
  /// Without `may_read`, asks only for what the replay needs. `acknowledged` says that all chunks that
  /// were taken have been published.
  void replenish(bool may_read, bool acknowledged, instant now);
  std::optional<instant> next_deadline() const { return deadline_; }

  /// How many steps the chunks at hand would fill.
  std::size_t steps_ready() const;
  /// For a live source: how many of those are as large as a step may be.
  std::size_t full_steps() const { return steps_filled_by(ready_.size(), ready_records_, ready_bytes_); }
  const std::deque<chunk>& ready() const { return ready_; }
  /// The next chunk of a repeatable source, or as many of a live one as fill a step. Requires steps_ready().
  chunk take();
  /// Whether an unpaced, repeatable source is at work on the very next chunk.
  bool is_about_to_deliver() const {
    return repeatable_ && pace_.period() == duration(0) && !finished_ && ready_.empty() &&
           !outstanding_.empty();
  }
  /// Whether a live source's last read gave nothing, and all before it has been taken.
  bool has_run_dry() const { return backoff_ > duration(0) && ready_.empty(); }
  /// Whether a live source has been asked in vain for its `idle_after`.
  bool silent(instant now) const {
    return idle_after_ && silent_since_ && !was_frozen(now) && now >= *silent_since_ + *idle_after_;
  }

 private:
  bool has_room() const;
  std::size_t steps_filled_by(std::size_t chunks, std::size_t records, std::size_t bytes) const;
  duration watch_interval() const;
  /// The task is far later than it asked to be woken, so its node stood still. Input may be waiting that the
  /// source has had no chance to read.
  bool was_frozen(instant now) const { return next_watch_ && now > *next_watch_ + watch_interval(); }

  pace pace_;
  bool repeatable_;
  std::size_t step_records_;
  std::optional<duration> idle_after_;
  address reader_;
  message_sender& out_;

  std::uint64_t asked_;
  std::uint64_t logged_chunks_;
  std::uint64_t chunks_;
  std::uint32_t chosen_limit_ = 0;
  std::map<std::uint64_t, std::uint32_t> logged_limits_;
  /// The `limit` of each chunk that the reader owes.
  std::deque<std::uint32_t> outstanding_;
  step_number extra_steps_ = 0;
  bool finished_;
  std::deque<chunk> ready_;
  std::size_t ready_records_ = 0;
  std::size_t ready_bytes_ = 0;

  std::optional<instant> next_due_;
  duration backoff_{0};
  instant last_asked_at_{};
  std::optional<instant> silent_since_;
  /// While a silence is being timed: when the task is to wake next.
  std::optional<instant> next_watch_;
  std::optional<instant> deadline_;
};

}  // namespace meander
