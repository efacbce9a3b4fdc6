#include "actors/stream/exchange/distance.hpp"

#include <algorithm>
#include <utility>

#include "actors/runtime/ping.hpp"

namespace meander {
namespace {

constexpr duration between_pings = std::chrono::milliseconds(250);
/// The usual windows cover this.
constexpr duration negligible_delay = std::chrono::milliseconds(5);

}  // namespace

void distances::delay::note(duration sample) {
  lasting = std::min(std::exchange(latest, sample), sample);
}

duration distances::round_trip(node_id node, instant now) {
  if (node == own_) return {};
  distance& known = nodes_[node];
  if (now >= known.next_ping) {
    known.next_ping = now + between_pings;
    out_.send<role::agent>(node, msg::ping{now});
  }
  return known.link.lasting;
}

void step_rate::note_step(instant now) {
  if (passed_.size() == most_extra_steps) passed_.pop_front();
  passed_.push_back(now);
}

step_number step_rate::extra_steps(duration delay, instant now) const {
  if (delay < negligible_delay) return 0;
  return static_cast<step_number>(passed_.end() - std::ranges::lower_bound(passed_, now - 2 * delay));
}

}  // namespace meander
