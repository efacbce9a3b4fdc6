#pragma once

// What a step holds may decide a job's output, so a slow link or disk must not change it. More steps go on
// their way instead: every window gains twice its bandwidth-delay product. The delays are those of the links
// and disks themselves. If they included queues, a wider window would lengthen them, and widen again.

#include <cstddef>
#include <deque>
#include <map>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/steps.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// A window takes no extra step while it holds this much.
inline constexpr std::size_t most_window_bytes = std::size_t{16} << 20;

/// How far other nodes and their disks are from a task. Zero until it has been measured.
class distances {
 public:
  distances(node_id own, message_sender& out) : own_(own), out_(out) {}

  /// Asking keeps it fresh, so an idle task pings nobody.
  duration round_trip(node_id node, instant now);
  duration sync_time(node_id node) { return nodes_[node].sync.lasting; }

  void note_round_trip(node_id node, duration took) { nodes_[node].link.note(took); }
  void note_sync(node_id node, duration took) { nodes_[node].sync.note(took); }

 private:
  /// The lesser of the last two samples, so that one stall widens no window.
  struct delay {
    duration lasting{0};
    duration latest = duration::max();

    void note(duration sample);
  };

  struct distance {
    delay link;
    delay sync;
    instant next_ping = instant::min();
  };

  node_id own_;
  message_sender& out_;
  std::map<node_id, distance> nodes_;
};

/// How fast steps have lately passed one point.
class step_rate {
 public:
  static constexpr std::size_t most_extra_steps = 1024;

  void note_step(instant now);
  /// What a window needs beyond its usual size if a step stays in it for `delay`. While the window itself
  /// sets the rate, this doubles with each `delay`.
  step_number extra_steps(duration delay, instant now) const;

 private:
  std::deque<instant> passed_;
};

}  // namespace meander
