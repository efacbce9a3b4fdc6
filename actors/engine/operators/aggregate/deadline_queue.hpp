#pragma once

// When each key of a window or a join is due, in order of time and then key. Unlike a store's timers these
// follow from the states, so they are never saved or cancelled, and need no order until their time has come.
// They wait in unsorted buckets, each for a range of times.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/key_view.hpp"

namespace meander::aggregate {

struct deadline {
  timestamp time = 0;
  stored_key key;
  std::uint64_t hash = 0;

  [[gnu::always_inline]] bool operator==(const deadline& other) const {
    return time == other.time && key == other.key;
  }
  [[gnu::always_inline]] bool operator<(const deadline& other) const {
    return time != other.time ? time < other.time : key < other.key;
  }
  bool operator>(const deadline& other) const { return other < *this; }

  /// Makes it the cause of the output that follows.
  cause fire(const step_input& in, step_output& out) const {
    step_output::timer& fired = out.timers.emplace_back();
    fired.time = time;
    fired.key.append(key.bytes());
    return static_cast<cause>(in.size() + out.timers.size() - 1);
  }
};

class deadline_queue {
 public:
  /// One that is added twice is due once. From has_due() until it returns false, `time` must be later than
  /// that of the last pop().
  void add(timestamp time, const key_view& key, std::uint64_t hash) {
    if (time <= horizon_) {
      added_.push_back({time, stored_key(key), hash});
      std::push_heap(added_.begin(), added_.end(), std::greater{});
      return;
    }
    bucket& home = bucket_for(time);
    home.all.push_back({time, stored_key(key), hash});
    home.earliest = std::min(home.earliest, time);
    home.latest = std::max(home.latest, time);
  }

  /// Whether one has `limit` or an earlier time. The limit must stay the same until none has.
  bool has_due(timestamp limit) { return taken_ < due_.size() || !added_.empty() || refill(limit); }
  /// So many are due at least, unless they repeat each other.
  std::size_t due_count() const { return due_.size() - taken_; }

  /// Requires has_due(). Fetches the states of those that follow.
  [[gnu::flatten]] deadline pop(const auto& store) {
    if (taken_ + 16 < due_.size()) store.prefetch_index(due_[taken_ + 16].hash);
    if (taken_ + 8 < due_.size()) store.prefetch_state(due_[taken_ + 8].hash);
    if (taken_ + 4 < due_.size()) {
      const std::uint64_t hash = due_[taken_ + 4].hash;
      detail::prefetch_contents(store.likely_state(hash, store.prefetch_state(hash)));
    }
    const bool is_added = !added_.empty() && (taken_ == due_.size() || added_.front() < due_[taken_]);
    deadline first = is_added ? pop_added() : std::move(due_[taken_++]);
    while (taken_ < due_.size() && due_[taken_] == first) ++taken_;
    while (!added_.empty() && added_.front() == first) pop_added();
    return first;
  }

 private:
  /// A bucket has more only if they all have one time.
  static constexpr std::size_t bucket_size = 256;

  struct bucket {
    std::vector<deadline> all;
    timestamp earliest = end_of_time;
    timestamp latest = no_time;
  };

  /// Quick for long runs that are in order already, as those are that were added as others fired.
  static void sort(std::span<deadline> all) {
    if (std::is_sorted(all.begin(), all.end())) return;
    if (all.size() <= bucket_size) return std::sort(all.begin(), all.end());
    sort(all.first(all.size() / 2));
    sort(all.subspan(all.size() / 2));
    std::inplace_merge(all.begin(), all.begin() + all.size() / 2, all.end());
  }

  /// Takes out those after `time`. The bucket must be sorted, and begin no later.
  static bucket cut_after(bucket& sorted, timestamp time) {
    const auto cut = std::ranges::upper_bound(sorted.all, time, {}, &deadline::time);
    if (cut == sorted.all.end()) return {};
    const timestamp earliest = cut->time;
    bucket later{
        {std::make_move_iterator(cut), std::make_move_iterator(sorted.all.end())}, earliest, sorted.latest};
    sorted.all.erase(cut, sorted.all.end());
    sorted.latest = sorted.all.back().time;
    return later;
  }

  bucket& bucket_for(timestamp time) {
    const auto at = buckets_.lower_bound(time);
    if (at == buckets_.end()) return buckets_[end_of_time];
    bucket& home = at->second;
    if (home.all.size() < bucket_size || (home.earliest == time && home.latest == time)) return home;
    if (time < home.earliest) return buckets_[home.earliest - 1];
    timestamp middle = home.latest;
    if (time <= middle) {
      sort(home.all);
      middle = std::min(home.all[home.all.size() / 2].time, home.latest - 1);
    }
    bucket later = middle < home.latest ? cut_after(home, middle) : bucket();
    if (time > middle) later.all.reserve(bucket_size);
    buckets_.emplace_hint(at, middle, std::exchange(home, std::move(later)));
    return bucket_for(time);
  }

  bool refill(timestamp limit) {
    due_ = std::vector<deadline>();
    taken_ = 0;
    horizon_ = no_time;
    while (!buckets_.empty() && buckets_.begin()->second.all.empty()) buckets_.erase(buckets_.begin());
    if (buckets_.empty() || buckets_.begin()->second.earliest > limit) return false;
    bucket& first = buckets_.begin()->second;
    sort(first.all);
    due_ = std::exchange(first, cut_after(first, limit)).all;
    horizon_ = due_.back().time;
    return true;
  }

  [[gnu::noinline]] deadline pop_added() {
    std::pop_heap(added_.begin(), added_.end(), std::greater{});
    deadline first = std::move(added_.back());
    added_.pop_back();
    return first;
  }

  /// By the latest time that each is for.
  std::map<timestamp, bucket> buckets_;
  /// In order, from `taken_` on. The buckets have none that is not later than `horizon_`, their last time.
  std::vector<deadline> due_;
  std::size_t taken_ = 0;
  timestamp horizon_ = no_time;
  /// A heap of those up to `horizon_` that have been added since.
  std::vector<deadline> added_;
};

}  // namespace meander::aggregate
