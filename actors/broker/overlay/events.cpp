#include "actors/broker/overlay/events.hpp"

#include <utility>

namespace meander {

event_batch::event_batch(std::string lines, event_number after) : lines_(std::move(lines)), after_(after) {
  const std::string_view text = lines_;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    ends_.push_back(static_cast<std::uint32_t>(end + 1));
  }
}

event_batch::event_batch(std::string lines, std::vector<event_number> numbers)
    : event_batch(std::move(lines), event_number{0}) {
  numbers_ = std::move(numbers);
  // Both may have come from another node.
  if (numbers_.size() < ends_.size()) ends_.resize(numbers_.size());
}

}  // namespace meander
