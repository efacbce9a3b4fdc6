#include "actors/runtime/link_meter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace meander {

void link_meter::stamp(node_id peer, std::string& frame, instant now) {
  frame.append(reinterpret_cast<const char*>(&now), stamp_bytes);
  if (frame.size() < least_timed_bytes) return;
  const std::lock_guard lock(mutex_);
  totals_[peer].sent_timed = true;
}

std::string_view link_meter::without_stamp(std::string_view frame) {
  return frame.substr(0, frame.size() - std::min(frame.size(), stamp_bytes));
}

void link_meter::note_arrival(node_id peer, std::string_view frame, instant now) {
  constexpr duration period = std::chrono::seconds(10);
  // No clock gets this far, and below it no difference overflows.
  constexpr instant latest = instant::max() / 4;
  instant sent{};
  std::memcpy(&sent, frame.data() + frame.size() - stamp_bytes, stamp_bytes);
  sent = std::clamp(sent, -latest, latest);

  const std::lock_guard lock(mutex_);
  totals& counted = totals_[peer];
  timing& link = timings_[peer];
  counted.received_bytes += frame.size();
  if (now >= link.period_ends) {
    link.least_before = std::exchange(link.least, duration::max());
    link.period_ends = now + period;
  }
  const duration when_empty = std::min(link.least, link.least_before);
  link.least = std::min(link.least, now - sent);
  if (frame.size() < least_timed_bytes || when_empty == duration::max()) return;
  const instant begun = std::max(sent + when_empty, std::exchange(link.last_arrival, now));
  counted.timed_bytes += frame.size();
  counted.occupied += std::max(now - begun, duration(1));
}

void link_meter::forget(node_id peer) {
  const std::lock_guard lock(mutex_);
  timings_.erase(peer);
}

std::map<node_id, link_meter::totals> link_meter::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(totals_, {});
}

}  // namespace meander
