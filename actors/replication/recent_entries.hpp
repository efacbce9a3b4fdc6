#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "actors/replication/replica_messages.hpp"

namespace meander {

/// The end of a log, in its owner's memory. `memory_of()` gives an entry's size.
template <class Entry>
class recent_entries {
 public:
  /// It will be given the entries that follow `after`.
  explicit recent_entries(entry_number after = 0) : forgotten_(after) {}

  /// It takes the place of any entry that ends at the same number.
  void remember(Entry entry) {
    bytes_ += memory_of(entry);
    const auto at = entries_.begin() + first_after(last_of(entry) - 1);
    if (at == entries_.end() || last_of(*at) != last_of(entry)) {
      entries_.insert(at, std::move(entry));
    } else {
      bytes_ -= memory_of(std::exchange(*at, std::move(entry)));
    }
  }

  /// Forgets entries up to `upto`, until less than `kept_bytes` are left.
  void forget(entry_number upto, std::size_t kept_bytes = 0) {
    while (!entries_.empty() && last_of(entries_.front()) <= upto && bytes_ >= kept_bytes) {
      forgotten_ = last_of(entries_.front());
      bytes_ -= memory_of(entries_.front());
      entries_.pop_front();
    }
  }

  bool remembers(entry_number after) const { return after >= forgotten_; }
  std::size_t bytes() const { return bytes_; }

  /// Where so many entries after `after` end. The highest number if no more follow.
  entry_number end_within(entry_number after, std::ptrdiff_t count) const {
    const auto first = entries_.begin() + first_after(after);
    return entries_.end() - first <= count ? UINT64_MAX : last_of(first[count - 1]);
  }

  /// The entries that end after `after`, and not after `upto`, until they fill the budget.
  std::vector<Entry> recall(entry_number after, entry_number upto,
                            std::size_t budget_bytes = SIZE_MAX) const {
    std::vector<Entry> found;
    std::size_t taken = 0;
    for (auto entry = entries_.begin() + first_after(after);
         entry != entries_.end() && last_of(*entry) <= upto && taken < budget_bytes; ++entry) {
      taken += memory_of(*entry);
      found.push_back(*entry);
    }
    return found;
  }

 private:
  std::ptrdiff_t first_after(entry_number after) const {
    const auto is_earlier = [after](const Entry& each) { return last_of(each) <= after; };
    return std::partition_point(entries_.begin(), entries_.end(), is_earlier) - entries_.begin();
  }

  std::deque<Entry> entries_;
  entry_number forgotten_;
  std::size_t bytes_ = 0;
};

}  // namespace meander
