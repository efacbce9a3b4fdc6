#include "actors/broker/log/home_repair.hpp"

#include <algorithm>

namespace meander::overlay {

// After a call has failed there is another gap, so none is repeated here.
void home_repair::review() {
  if (is_calling_ || std::exchange(checked_gaps_, store_.gaps()) == store_.gaps()) return;
  const auto is_named = [](const auto& each) { return !each.first.empty() && each.first[0] != unnamed_mark; };
  if (std::ranges::none_of(publishers_, is_named)) return;
  is_calling_ = true;
  store_.call(listing(keys::publishers), life_.guard([this, is_named](const store_answer& answer) {
    for (const auto& each : publishers_) {
      std::string key = keys::publishers + each.first;
      if (!answer.failed && is_named(each) &&
          !std::ranges::binary_search(answer.found, key, {}, &stored_value::key))
        missing_keys_.push_back(std::move(key));
    }
    write_next();
  }));
}

/// One at a time, since the lease's renewals queue behind them.
void home_repair::write_next() {
  is_calling_ = !missing_keys_.empty();
  if (!is_calling_) return review();
  store_.call(writing(missing_keys_.back(), 0, encode(log_)), life_.guard([this](const store_answer& answer) {
    missing_keys_.pop_back();
    if (failed_as(answer, failure::kind::unavailable)) missing_keys_.clear();
    write_next();
  }));
}

}  // namespace meander::overlay
