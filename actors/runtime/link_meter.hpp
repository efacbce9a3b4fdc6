#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "actors/runtime/net/node_info.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Counts what crosses a node's links, and how fast. Thread-safe.
///
/// Each frame ends with the time at which it was sent. The two clocks need not agree: the least difference
/// between that and its arrival is how long an empty frame takes on an empty link. A large frame has occupied
/// the link from then, or from the arrival of the one before it, until it arrives itself.
class link_meter {
 public:
  static constexpr std::size_t stamp_bytes = sizeof(instant);
  /// The time that smaller frames take is mostly noise.
  static constexpr std::size_t least_timed_bytes = 4096;

  struct totals {
    std::uint64_t received_bytes = 0;
    /// Of the frames that were timed.
    std::uint64_t timed_bytes = 0;
    duration occupied{0};
    /// Whether this node has sent a frame that the peer will time.
    bool sent_timed = false;
  };

  void stamp(node_id peer, std::string& frame, instant now);
  static std::string_view without_stamp(std::string_view frame);
  /// Requires a stamped frame.
  void note_arrival(node_id peer, std::string_view frame, instant now);
  /// The peer may have another clock now.
  void forget(node_id peer);
  /// What has happened since the last call, on the links where anything has.
  std::map<node_id, totals> take();

 private:
  struct timing {
    /// The least difference in this period and the one before, so that it follows drift and new routes.
    duration least = duration::max();
    duration least_before = duration::max();
    instant period_ends = instant::min();
    instant last_arrival = instant::min();
  };

  std::mutex mutex_;
  std::map<node_id, timing> timings_;
  std::map<node_id, totals> totals_;
};

}  // namespace meander
