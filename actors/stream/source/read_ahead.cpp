#include "actors/stream/source/read_ahead.hpp"

#include <algorithm>

#include "actors/stream/exchange/distance.hpp"
#include "actors/stream/source/source_messages.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t chunks_read_ahead = 4;
constexpr std::size_t most_live_bytes = std::size_t{4} << 20;
/// A paced source that was held up makes good at most this much time.
constexpr duration longest_catch_up = 1s;
/// A live source that returns at once with nothing is asked again after up to this long.
constexpr duration longest_backoff = 32ms;
/// How often the task wakes while it times a silence. A busy machine must not pass for a frozen one, nor a
/// freeze of seconds go unnoticed.
constexpr duration shortest_watch = 20ms;
constexpr duration longest_watch = 1s;

std::size_t records_in(const chunk& read) {
  std::size_t sum = 0;
  for (const batch& each : read.outputs) sum += each.size();
  return sum;
}

}  // namespace

std::size_t memory_of(const chunk& read) {
  std::size_t sum = 0;
  for (const batch& each : read.outputs) sum += each.bytes();
  return sum;
}

read_ahead::read_ahead(const job_graph& graph, std::uint16_t source, const source_progress& from,
                       std::uint64_t logged_chunks, const address& reader, message_sender& out)
    : pace_(graph, source),
      repeatable_(graph.components[source].blueprint.repeatable),
      step_records_(graph.step_records),
      reader_(reader),
      out_(out),
      asked_(from.chunks),
      logged_chunks_(logged_chunks),
      chunks_(from.chunks),
      finished_(from.finished()) {
  const auto& rule = graph.components[source].blueprint.event_time;
  if (!repeatable_ && rule) idle_after_ = rule->idle_after;
}

void read_ahead::receive(chunk read, instant now) {
  read.limit = outstanding_.front();
  outstanding_.pop_front();
  if (std::exchange(chunks_, read.after.chunks) == read.after.chunks) {
    backoff_ = std::clamp<duration>(2 * backoff_, 1ms, longest_backoff);
    // A source that waited for input itself has had its pause.
    next_due_ = std::max(next_due_.value_or(now), last_asked_at_ + backoff_);
    return;
  }
  backoff_ = 0ms;
  silent_since_.reset();
  finished_ = read.after.finished();
  ready_records_ += records_in(read);
  ready_bytes_ += memory_of(read);
  ready_.push_back(std::move(read));
}

void read_ahead::replenish(bool may_read, bool acknowledged, instant now) {
  deadline_.reset();
  while (!finished_ && has_room()) {
    if (asked_ >= logged_chunks_) {
      if (!may_read) break;
      const instant due = std::max(next_due_.value_or(now), now - longest_catch_up);
      if (due > now) {
        deadline_ = due;
        break;
      }
      next_due_ = due + pace_.period();
    }
    const auto logged = logged_limits_.extract(asked_);
    const std::uint32_t limit = logged                                   ? logged.mapped()
                                : asked_ < logged_chunks_ && repeatable_ ? 0
                                                                         : chosen_limit_;
    out_.send<role::reader>(reader_, msg::read_chunk{limit != 0 ? limit : pace_.limit(asked_)});
    ++asked_;
    last_asked_at_ = now;
    outstanding_.push_back(limit);
  }
  // A source that is held back is not idle, nor is one whose senders wait for their acknowledgements.
  if (!may_read || finished_ || !acknowledged || !ready_.empty()) {
    silent_since_.reset();
  } else if (silent_since_ ? was_frozen(now) : !outstanding_.empty()) {
    silent_since_ = now;
  }
  if (!idle_after_ || !silent_since_ || silent(now)) return next_watch_.reset();
  if (next_watch_.value_or(now) <= now) next_watch_ = now + watch_interval();
  deadline_ = std::min({deadline_.value_or(instant::max()), *next_watch_, *silent_since_ + *idle_after_});
}

duration read_ahead::watch_interval() const {
  return std::clamp(*idle_after_ / 8, shortest_watch, longest_watch);
}

std::size_t read_ahead::steps_ready() const {
  return repeatable_ ? ready_.size() : std::min(ready_.size(), std::max<std::size_t>(full_steps(), 1));
}

chunk read_ahead::take() {
  std::deque<chunk> taken;
  std::size_t records = 0;
  std::size_t bytes = 0;
  do {
    records += records_in(ready_.front());
    bytes += memory_of(ready_.front());
    taken.push_back(std::move(ready_.front()));
    ready_.pop_front();
  } while (!repeatable_ && !ready_.empty() && steps_filled_by(taken.size(), records, bytes) == 0);
  ready_records_ -= records;
  ready_bytes_ -= bytes;
  return taken.size() == 1 ? std::move(taken.front()) : concatenate(taken);
}

bool read_ahead::has_room() const {
  const step_number extra = ready_bytes_ < most_window_bytes ? extra_steps_ : 0;
  if (!repeatable_) return outstanding_.empty() && full_steps() <= extra;
  return outstanding_.size() < chunks_read_ahead &&
         outstanding_.size() + ready_.size() < chunks_read_ahead + extra;
}

std::size_t read_ahead::steps_filled_by(std::size_t chunks, std::size_t records, std::size_t bytes) const {
  return std::max(std::max(chunks, records) / (chosen_limit_ != 0 ? chosen_limit_ : step_records_),
                  bytes / most_live_bytes);
}

}  // namespace meander
