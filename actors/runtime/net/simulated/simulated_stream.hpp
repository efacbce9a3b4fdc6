#pragma once

// One direction of a simulated link: the frames on their way, and when each arrives.

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <string>

#include "actors/runtime/net/admission.hpp"

namespace meander {

class simulated_stream {
 public:
  /// Returns when the frame arrives: `latency` after its last byte has left, and in order within its lane.
  instant add(lane priority, std::string frame, instant now, duration latency,
              std::uint64_t bytes_per_second) {
    const duration sending(bytes_per_second == 0 ? 0 : frame.size() * 1'000'000 / bytes_per_second);
    queue& own = of(priority);
    const instant start = std::max(own.busy_until, now);
    own.busy_until = start + sending;
    if (priority == lane::control) {
      for (const lane overtaken : {lane::bulk, lane::state})
        of(overtaken).busy_until = std::max(of(overtaken).busy_until, now) + sending;
    } else {
      // While both have something to send they take turns.
      queue& other = of(priority == lane::bulk ? lane::state : lane::bulk);
      const duration shared = std::clamp<duration>(other.busy_until - start, {}, sending);
      own.busy_until += shared;
      other.busy_until += shared;
    }
    auto due = own.busy_until + latency;
    if (!own.frames.empty()) due = std::max(due, own.frames.back().due);
    queued_bytes_ += frame.size() + queued_frame_overhead;
    own.frames.push_back({due, std::move(frame)});
    return due;
  }

  /// Removes the frame that arrived first, if any has by `now`.
  std::optional<std::string> take(instant now) {
    auto& first = *std::ranges::min_element(lanes_, {}, &queue::first_due);
    if (first.first_due() > now) return std::nullopt;
    auto frame = std::move(first.frames.front().bytes);
    first.frames.pop_front();
    queued_bytes_ -= frame.size() + queued_frame_overhead;
    return frame;
  }

  /// Loses a random suffix of each lane, and every frame that would arrive after `latest`.
  void cut(std::mt19937_64& random, instant latest) {
    for (auto& each : lanes_) {
      const auto kept = random() % (each.frames.size() + 1);
      while (!each.frames.empty() && (each.frames.size() > kept || each.frames.back().due > latest)) {
        queued_bytes_ -= each.frames.back().bytes.size() + queued_frame_overhead;
        each.frames.pop_back();
      }
    }
  }

  std::size_t queued_bytes() const { return queued_bytes_; }

 private:
  struct frame_in_flight {
    instant due;
    std::string bytes;
  };

  struct queue {
    std::deque<frame_in_flight> frames;
    instant busy_until{};

    instant first_due() const { return frames.empty() ? instant::max() : frames.front().due; }
  };

  queue& of(lane priority) { return lanes_[static_cast<std::size_t>(priority)]; }

  std::array<queue, lane_count> lanes_;
  std::size_t queued_bytes_ = 0;
};

}  // namespace meander
