#include <meander/detail/timer_queue.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace meander::detail {
namespace {

using timer = timer_queue::timer;

struct earlier {
  bool operator()(const timer& a, const timer& b) const {
    return std::tie(a.time, a.key) < std::tie(b.time, b.key);
  }
};

void put_timer(std::string& out, const timer& saved) {
  put_number(out, saved.time);
  put_text(out, saved.key);
}

timer take_timer(byte_reader& in) {
  return {in.number<timestamp>(), std::string(in.text())};
}

/// One key group's timers, and how they differ from its last piece.
class group_timers {
 public:
  const timer* first() const { return timers_.empty() ? nullptr : &timers_.begin()->first; }
  bool changed() const { return !unsaved_.empty() || !removed_.empty(); }

  void set(timer added) {
    // The hint is right for most, since time goes forward.
    const auto entry = timers_.try_emplace(timers_.end(), std::move(added), unsaved_.size());
    if (entry->second == unsaved_.size()) unsaved_.push_back(entry);
  }

  void cancel(const timer& cancelled) {
    if (const auto entry = timers_.find(cancelled); entry != timers_.end()) remove(entry);
  }

  timer pop() { return remove(timers_.begin()); }

  void save(bool whole, std::string& out) {
    if (whole) {
      put_count(out, 0);
      put_count(out, timers_.size());
      for (const auto& entry : timers_) put_timer(out, entry.first);
    } else {
      put_count(out, removed_.size());
      for (const timer& removed : removed_) put_timer(out, removed);
      put_count(out, unsaved_.size());
      for (const auto entry : unsaved_) put_timer(out, entry->first);
    }
    forget_changes();
  }

  void restore(bool whole, byte_reader& in) {
    if (whole) *this = {};
    for (std::size_t left = in.count(); left > 0; --left) cancel(take_timer(in));
    for (std::size_t left = in.count(); left > 0; --left) set(take_timer(in));
    forget_changes();
  }

 private:
  /// Maps a timer to its place in `unsaved_`, or to `saved`.
  using timer_map = std::map<timer, std::size_t, earlier>;
  static constexpr std::size_t saved = SIZE_MAX;

  timer remove(timer_map::iterator entry) {
    if (const std::size_t place = entry->second; place == saved) {
      removed_.push_back(entry->first);
    } else {
      unsaved_[place] = unsaved_.back();
      unsaved_[place]->second = place;
      unsaved_.pop_back();
    }
    return std::move(timers_.extract(entry).key());
  }

  void forget_changes() {
    for (const auto entry : std::exchange(unsaved_, {})) entry->second = saved;
    removed_ = std::vector<timer>();
  }

  timer_map timers_;
  std::vector<timer_map::iterator> unsaved_;
  std::vector<timer> removed_;
};

/// A group's first timer, with enough of it at hand that most comparisons need not look at it.
struct contender {
  timestamp time = end_of_time;
  /// The key's first bytes, as a number that sorts as they do.
  std::uint64_t key_start = UINT64_MAX;
  const timer* first = nullptr;
  key_group group = 0;

  static contender of(key_group group, const timer* first) {
    if (first == nullptr) return {};
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, first->key.data(), std::min(first->key.size(), sizeof bytes));
    return {first->time, __builtin_bswap64(bytes), first, group};
  }

  bool beats(const contender& other) const {
    if (time != other.time) return time < other.time;
    if (key_start != other.key_start) return key_start < other.key_start;
    return first != nullptr && (other.first == nullptr || first->key < other.first->key);
  }
};

}  // namespace

/// A tournament of the groups: node n holds the first timer among nodes 2n and 2n + 1.
struct timer_queue::contents {
  std::array<group_timers, key_group_count> groups;
  std::array<contender, std::size_t{2} * key_group_count> winners;

  /// To be called when the group's first timer has changed.
  void replay(key_group group) {
    contender winner = contender::of(group, groups[group].first());
    for (std::size_t node = key_group_count + group; node > 1; node /= 2) {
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
  const timer* first = timers.first();
  timers.set(std::move(added));
  if (timers.first() != first) contents_->replay(group);
}

void timer_queue::cancel(key_group group, const timer& cancelled) {
  group_timers& timers = contents_->groups[group];
  if (timers.first() == nullptr) return;
  const bool may_be_first = timers.first()->time == cancelled.time;
  timers.cancel(cancelled);
  if (may_be_first) contents_->replay(group);
}

std::optional<timer> timer_queue::pop(timestamp limit) {
  const contender winner = contents_->winners[1];
  if (winner.first == nullptr || winner.time > limit) return std::nullopt;
  timer due = contents_->groups[winner.group].pop();
  contents_->replay(winner.group);
  return due;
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
  contents_->replay(group);
}

}  // namespace meander::detail
