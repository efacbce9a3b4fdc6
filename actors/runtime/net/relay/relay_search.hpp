#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "storage/base/clock.hpp"

namespace meander {

/// The addresses that a node keeps links to, and when it next asks its peers to relay each one.
class relay_search {
 public:
  /// A direct link has `patience` to come up first.
  explicit relay_search(duration patience) : patience_(patience) {}

  void add(const std::string& address, instant now) {
    if (targets_.try_emplace(address).second) restart(address, now + patience_);
  }
  void remove(const std::string& address) { targets_.erase(address); }

  /// The direct link has had its chance already if the one that was lost was relayed.
  void lost(const std::string& address, bool was_relayed, instant now) {
    if (targets_.contains(address)) restart(address, was_relayed ? now : now + patience_);
  }

  /// There may be a new relay, so those that have backed off start over.
  void hasten(instant now) {
    for (const auto& [address, each] : targets_) {
      if (each.due != instant::max()) restart(address, std::min(each.due, now + patience_));
    }
  }

  /// Calls `ask(address)` for each address that is due, unless `is_linked(address)`.
  void ask_due(instant now, const auto& is_linked, const auto& ask) {
    due_ = instant::max();
    for (auto& [address, each] : targets_) {
      if (is_linked(address)) {
        each.due = instant::max();
      } else if (each.due <= now) {
        ask(address);
        each.due = now + each.backoff;
        each.backoff = std::min(2 * each.backoff, patience_ * backoff_range);
      }
      due_ = std::min(due_, each.due);
    }
  }

  /// No address is due before then.
  instant due() const { return due_; }

 private:
  /// The wait between two rounds doubles from this fraction of the patience to this multiple.
  static constexpr int backoff_range = 8;

  struct target {
    instant due{};
    duration backoff{};
  };

  void restart(const std::string& address, instant due) {
    targets_.at(address) = {due, patience_ / backoff_range};
    due_ = std::min(due_, due);
  }

  duration patience_;
  std::map<std::string, target> targets_;
  instant due_ = instant::max();
};

}  // namespace meander
