#include <meander/detail/timer_queue.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "actors/api/timer_list.hpp"

namespace meander::detail {
namespace {

using timer = timer_queue::timer;

void put_timer(std::string& out, const timer& saved) {
  put_number(out, saved.time);
  put_text(out, saved.key);
}

timer take_timer(byte_reader& in) {
  return {in.number<timestamp>(), std::string(in.text())};
}

/// One key group's timers, and how they differ from its last segment.
class group_timers {
 public:
  const timer* first() const { return timers_.first(); }
  bool changed() const { return unsaved_count_ > 0 || removed_count_ > 0; }

  void set(timer added) {
    if (timers_.insert(std::move(added))) ++unsaved_count_;
  }

  void cancel(const timer& cancelled) {
    if (const auto found = timers_.erase(cancelled)) note_removal(*found);
  }

  timer pop() {
    timer_list::entry due = timers_.pop();
    note_removal(due);
    return std::move(static_cast<timer&>(due));
  }

  void save(bool whole, std::string& out) {
    put_count(out, whole ? 0 : removed_count_);
    if (!whole) out += removed_;
    put_count(out, whole ? timers_.size() : unsaved_count_);
    timers_.save(whole, [&](const timer& each) { put_timer(out, each); });
    forget_changes();
  }

  void restore(bool whole, byte_reader& in) {
    if (whole) *this = {};
    for (std::size_t left = in.count(); left > 0; --left) cancel(take_timer(in));
    for (std::size_t left = in.count(); left > 0; --left) set(take_timer(in));
    timers_.save(false, [](const timer& /*restored*/) {});
    forget_changes();
  }

 private:
  void note_removal(const timer_list::entry& gone) {
    if (gone.saved) {
      put_timer(removed_, gone);
      ++removed_count_;
    } else {
      --unsaved_count_;
    }
  }

  void forget_changes() {
    std::string().swap(removed_);
    removed_count_ = unsaved_count_ = 0;
  }

  timer_list timers_;
  std::size_t unsaved_count_ = 0;
  /// The saved timers that are gone, as a segment lists them.
  std::string removed_;
  std::size_t removed_count_ = 0;
};

/// A group's first timer, with enough of it at hand that most comparisons need not look at it.
struct contender {
  timestamp time = end_of_time;
  /// The key's first bytes, as a number that sorts as they do.
  std::uint64_t key_start = UINT64_MAX;
  /// Null if it has no timer.
  group_timers* group = nullptr;

  static contender of(group_timers& group) {
    const timer* first = group.first();
    if (first == nullptr) return {};
    std::array<char, sizeof key_start> start{};
    first->key.copy(start.data(), start.size());
    return {first->time, __builtin_bswap64(std::bit_cast<std::uint64_t>(start)), &group};
  }

  bool beats(const contender& other) const {
    if (time != other.time) return time < other.time;
    if (key_start != other.key_start) return key_start < other.key_start;
    return group != nullptr && (other.group == nullptr || group->first()->key < other.group->first()->key);
  }
};

}  // namespace

/// A tournament of the groups: node n holds the first timer among nodes 2n and 2n + 1.
struct timer_queue::contents {
  std::array<group_timers, key_group_count> groups;
  std::array<contender, std::size_t{2} * key_group_count> winners;

  /// To be called when the group's first timer has changed.
  void replay(group_timers& group) {
    contender winner = contender::of(group);
    for (std::size_t node = key_group_count + (&group - groups.data()); node > 1; node /= 2) {
      winners[node] = winner;
      if (const contender& rival = winners[node ^ 1U]; rival.beats(winner)) winner = rival;
    }
    winners[1] = winner;
  }
};

timer_queue::timer_queue() : contents_(std::make_unique<contents>()) {}
timer_queue::timer_queue(timer_queue&&) noexcept = default;
timer_queue& timer_queue::operator=(timer_queue&&) noexcept = default;
timer_queue::~timer_queue() = default;

void timer_queue::set(key_group group, timer added) {
  group_timers& timers = contents_->groups[group];
  const contender& own = contents_->winners[key_group_count + group];
  const bool is_first = added.time < own.time ||
                        (added.time == own.time && (own.group == nullptr || added.key < timers.first()->key));
  timers.set(std::move(added));
  if (is_first) contents_->replay(timers);
}

void timer_queue::cancel(key_group group, const timer& cancelled) {
  group_timers& timers = contents_->groups[group];
  if (timers.first() == nullptr) return;
  const bool may_be_first = timers.first()->time == cancelled.time;
  timers.cancel(cancelled);
  if (may_be_first) contents_->replay(timers);
}

std::optional<timer_queue::popped> timer_queue::pop(timestamp limit) {
  const contender winner = contents_->winners[1];
  if (winner.group == nullptr || winner.time > limit) return std::nullopt;
  timer due = winner.group->pop();
  contents_->replay(*winner.group);
  const timer* next = winner.group->first();
  return popped{std::move(due), next == nullptr ? 0 : next->hash};
}

timestamp timer_queue::next() const {
  return contents_->winners[1].time;
}

bool timer_queue::changed(key_group group) const {
  return contents_->groups[group].changed();
}

void timer_queue::save(key_group group, bool whole, std::string& out) {
  contents_->groups[group].save(whole, out);
}

void timer_queue::restore(key_group group, bool whole, byte_reader& in) {
  contents_->groups[group].restore(whole, in);
  contents_->replay(contents_->groups[group]);
}

}  // namespace meander::detail
