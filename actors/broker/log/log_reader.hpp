#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "actors/broker/log/log_copy.hpp"
#include "actors/broker/overlay/disk_queue.hpp"

namespace meander::overlay {

/// How an owner reads its log: the latest batches from memory, and the others from the disk.
class log_reader {
 public:
  using batches = std::vector<logged_batch>;

  /// Is told where a fetch began that failed, and its budget.
  using failure_handler = std::function<void(event_number after, std::size_t budget_bytes)>;

  log_reader(disk_queue& disk, const log_copy& copy, failure_handler failed)
      : disk_(disk), copy_(copy), failed_(std::move(failed)) {}

  /// Requires that it is the log's last.
  void remember(logged_batch entry);
  /// Frees memory. The batches after `durable` stay.
  void forget_some(event_number durable);
  bool remembers(event_number after) const;
  /// The remembered batches that end after `after`, and not after `upto`, until they fill the budget.
  batches recall(event_number after, event_number upto, std::size_t budget_bytes = SIZE_MAX) const;

  /// The same from the disk. Batches that pass the retention meanwhile may be left out at the front.
  void fetch(event_number after, event_number upto, std::size_t budget_bytes,
             std::function<void(result<batches>&)> then);

 private:
  disk_queue& disk_;
  const log_copy& copy_;
  failure_handler failed_;
  std::deque<logged_batch> recent_;
  std::size_t recent_bytes_ = 0;
  lifetime life_;
};

}  // namespace meander::overlay
