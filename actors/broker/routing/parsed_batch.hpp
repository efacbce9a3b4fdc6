#pragma once

#include <vector>

#include <meander/value.hpp>

#include "actors/broker/overlay/events.hpp"

namespace meander::overlay {

/// A batch on its way through a broker. Its events are parsed when someone first looks at them, and once for
/// all links and subscribers.
class parsed_batch {
 public:
  /// `batch` may be null.
  explicit parsed_batch(event_batch_ptr batch) : batch_(std::move(batch)) {}

  const event_batch_ptr& batch() const { return batch_; }
  /// By row.
  const std::vector<value>& events();

 private:
  event_batch_ptr batch_;
  arena memory_;
  std::vector<value> events_;
};

}  // namespace meander::overlay
