#include "actors/stream/batch_sizer.hpp"

#include <algorithm>

namespace meander {

void batch_sizer::note(std::size_t records, duration took) {
  if (records == 0) return;
  if (last_records_ > 0 && (records >= 2 * last_records_ || 2 * records <= last_records_)) {
    // Where the line through the last two calls meets no records.
    const auto size = static_cast<duration::rep>(records);
    const auto last_size = static_cast<duration::rep>(last_records_);
    fixed_cost_ = (last_took_ * size - took * last_size) / (size - last_size);
  }
  fixed_cost_ = std::clamp(fixed_cost_, duration(0), took);
  last_records_ = records;
  last_took_ = took;

  const duration allowed = std::max(target_, 4 * fixed_cost_);
  if (took <= allowed) {
    limit_ = std::min(any_size, std::max(limit_, records * (4 * took <= target_ ? 4 : 2)));
  } else {
    const auto fitting = static_cast<std::size_t>(allowed * static_cast<duration::rep>(records) / took);
    limit_ = records == 1 ? 2 : std::clamp<std::size_t>(fitting, 1, records / 2);
  }
}

}  // namespace meander
