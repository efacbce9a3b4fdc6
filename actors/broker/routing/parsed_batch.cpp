#include "actors/broker/routing/parsed_batch.hpp"

#include <meander/error.hpp>

#include "actors/broker/matching/event.hpp"

namespace meander::overlay {

const std::vector<value>& parsed_batch::events() {
  if (!batch_ || !events_.empty()) return events_;
  events_.reserve(batch_->size());
  for (std::size_t row = 0; row < batch_->size(); ++row) {
    try {
      events_.push_back(parse_event(batch_->line(row), memory_));
    } catch (const record_error&) {
      // Publishers' edges refuse such lines. One that is in a log all the same must not stop it.
      events_.push_back(value::object({}));
    }
  }
  return events_;
}

}  // namespace meander::overlay
