#pragma once

#include <cstddef>

#include "storage/base/clock.hpp"

namespace meander {

/// Finds how many records to give to a call, so that it takes about a target time.
///
/// A call may cost much whatever its size, as a commit does. Smaller batches would then only lower the rate.
/// So the size keeps changing, which shows that fixed cost, and a call may take four times as long as that.
class batch_sizer {
 public:
  /// For code that is known to be fast, and so needs no cautious start.
  static constexpr std::size_t any_size = std::size_t{1} << 30;
  static constexpr std::size_t cautious_size = 16;

  batch_sizer(std::size_t first, duration target) : limit_(first), target_(target) {}

  std::size_t limit() const { return limit_; }
  void note(std::size_t records, duration took);

 private:
  std::size_t limit_;
  duration target_;
  duration fixed_cost_{0};
  std::size_t last_records_ = 0;
  duration last_took_{0};
};

}  // namespace meander
