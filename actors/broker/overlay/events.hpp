#pragma once

// Events as brokers hold them. Each broker founds one log, which numbers from 1 the events published to it,
// and which outlives the broker. A log and a number name an event for good.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace meander {

/// The id of the node that founded the log.
using log_id = std::uint64_t;
using event_number = std::uint64_t;

/// How far a subscriber has come: for each log, the last event that it is done with. An absent log stands at
/// 0.
using event_cursor = std::map<log_id, event_number>;

/// Some of one log's events, in order. Immutable, and shared by all who get any of them.
class event_batch {
 public:
  /// Each line ends in a newline. They are the events that follow `after`.
  event_batch(std::string lines, event_number after);
  /// With a number for each line.
  event_batch(std::string lines, std::vector<event_number> numbers);

  std::size_t size() const { return ends_.size(); }
  /// As it was published, without the newline.
  std::string_view line(std::size_t row) const {
    const std::size_t start = row == 0 ? 0 : ends_[row - 1];
    return std::string_view(lines_).substr(start, ends_[row] - start - 1);
  }
  event_number number(std::size_t row) const { return numbers_.empty() ? after_ + row + 1 : numbers_[row]; }
  const std::string& lines() const { return lines_; }

 private:
  std::string lines_;
  std::vector<std::uint32_t> ends_;
  event_number after_ = 0;
  std::vector<event_number> numbers_;
};

using event_batch_ptr = std::shared_ptr<const event_batch>;

namespace notice {

/// Always the first. Every matching event that is published from now on will follow.
struct subscribed {
  event_cursor start;
};

/// After the row r, the cursor's entry for `log` is `batch->number(r)`; after the last, it is `upto`. With no
/// rows, and then no batch, this only moves the cursor past events that did not match.
struct events {
  log_id log = 0;
  event_batch_ptr batch;
  std::vector<std::uint32_t> rows;
  event_number upto = 0;
};

/// The events after `after`, up to `upto`, had passed the retention. Nobody knows how many of them matched.
/// The cursor moves to `upto`.
struct missed {
  log_id log = 0;
  /// The name of the log's founder.
  std::string origin;
  event_number after = 0;
  event_number upto = 0;
};

}  // namespace notice

using subscriber_notice = std::variant<notice::subscribed, notice::events, notice::missed>;

}  // namespace meander
