#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "actors/runtime/net/network.hpp"

namespace meander {

/// The addresses that a node keeps links to, and when each is next due to be dialled. One attempt runs at a
/// time for each; news of an address that is not in the plan is ignored.
class dial_plan {
 public:
  static constexpr duration least_backoff = std::chrono::milliseconds(10);
  static constexpr duration most_backoff = std::chrono::milliseconds(100);
  static constexpr duration backoff_after_refusal = std::chrono::milliseconds(500);

  void add(const std::string& address) { targets_.try_emplace(address); }
  void remove(const std::string& address) { targets_.erase(address); }
  bool has(const std::string& address) const { return targets_.contains(address); }

  /// The attempt found `peer` there, so no more are needed while we are in touch with that process.
  void reached(const std::string& address, const node_info& peer, instant now) {
    if (has(address)) targets_[address] = {.found = peer, .due = now + least_backoff};
  }

  void failed(const std::string& address, bool refused, instant now) {
    if (!has(address)) return;
    auto& again = targets_[address];
    again.attempting = false;
    again.due = now + (refused ? backoff_after_refusal : again.backoff);
    again.backoff = std::min(2 * again.backoff, most_backoff);
  }

  /// Calls `dial(address)` for each address that is due, unless `in_touch(info)` holds for the process last
  /// found there. Returns when the next one is due.
  instant dial_due(instant now, const auto& in_touch, const auto& dial) {
    auto next = instant::max();
    for (auto& [address, each] : targets_) {
      if (each.attempting || (each.found && in_touch(*each.found))) continue;
      if (each.due > now) {
        next = std::min(next, each.due);
      } else {
        each.attempting = true;
        dial(address);
      }
    }
    return next;
  }

 private:
  struct target {
    std::optional<node_info> found;
    instant due = instant::min();
    duration backoff = least_backoff;
    bool attempting = false;
  };

  std::map<std::string, target> targets_;
};

}  // namespace meander
