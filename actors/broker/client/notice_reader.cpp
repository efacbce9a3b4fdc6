#include "actors/broker/client/notice_reader.hpp"

namespace meander {

void notice_reader::add(std::vector<subscriber_notice> notices) {
  notices_ = std::move(notices);
  notice_ = 0;
}

std::optional<notice_reader::item> notice_reader::next() {
  while (notice_ < notices_.size()) {
    const subscriber_notice& current = notices_[notice_];
    const auto* events = std::get_if<notice::events>(&current);
    if (events != nullptr && row_ < events->rows.size()) {
      const std::uint32_t row = events->rows[row_++];
      cursor_[events->log] = events->batch->number(row);
      return events->batch->line(row);
    }
    ++notice_;
    row_ = 0;
    if (events != nullptr) {
      cursor_[events->log] = events->upto;
    } else if (const auto* gap = std::get_if<notice::missed>(&current)) {
      cursor_[gap->log] = gap->upto;
      return missed_events{gap->origin, gap->after + 1, gap->upto};
    } else {
      cursor_ = std::get<notice::subscribed>(current).start;
      return notice::subscribed{cursor_};
    }
  }
  return std::nullopt;
}

}  // namespace meander
