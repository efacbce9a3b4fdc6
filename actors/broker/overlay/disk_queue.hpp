#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

/// A broker's use of its database. All that is staged while one write is being synced shares the next sync. A
/// write that fails is repeated until it succeeds, and nothing overtakes it.
class disk_queue {
 public:
  explicit disk_queue(broker_context& context)
      : context_(context), flush_(context.timers, [this] { flush(); }) {}

  write_batch& staged();
  /// Calls `then`, later, once all that was staged so far is synced.
  void when_synced(std::function<void()> then);
  /// Sees all that is synced.
  void scan(std::string from, std::string to, std::function<void(disk_outcome&)> then);

  void receive(disk_outcome& outcome);
  const std::string& trouble() const { return trouble_; }
  /// Whether one write has been failing for so long that other brokers should do without this disk.
  bool is_sick() const {
    return failing_since_ && context_.timers.now() >= *failing_since_ + holder_patience;
  }

 private:
  void flush();
  void finish_write();

  broker_context& context_;
  deferred_task flush_;
  write_batch staged_;
  std::vector<std::function<void()>> after_staged_;
  std::optional<disk_task> writing_;
  std::vector<std::function<void()>> after_writing_;
  std::map<std::uint64_t, std::function<void(disk_outcome&)>> scans_;
  std::string trouble_;
  std::optional<instant> failing_since_;
};

}  // namespace meander::overlay
