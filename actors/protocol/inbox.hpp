#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "actors/protocol/courier.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// The consuming end of a task's input streams: pulls from every task of every input, drops positions that
/// it already has, and hands out each step once all of its positions are there.
class inbox {
 public:
  /// The most steps that a producer may be ahead.
  static constexpr step_number max_window = 8;

  struct step {
    step_header header;
    batch input;
    /// Per row, which input it came from. Empty if there is only one.
    std::vector<std::uint16_t> input_numbers;
    /// The least watermark of the inputs that are not idle.
    stream_time time;
  };

  /// Starts with the step after the plan's stable one.
  inbox(const job_graph& graph, const job_record& plan, const task_id& self, courier& out);

  /// Pulls from the producers that are new or have moved.
  void follow(const job_record& plan);
  void resync(node_id node);
  void receive(const address& from, msg::delivery delivery, instant now);
  void unsubscribe();

  bool ready() const;
  /// Requires ready(). Fails if a position cannot be decoded.
  result<step> take(instant now);

 private:
  struct waiting {
    msg::delivery delivery;
    instant since;
  };

  /// One producing task, as one of our inputs.
  struct feed {
    std::uint16_t input = 0;
    const record_type* type = nullptr;
    address producer;
    std::deque<waiting> queue;
    /// Of the positions that came from another node since the stable step, up to the newest.
    std::deque<std::uint64_t> digests;
  };

  step_number next_from(const feed& source) const { return consumed_ + source.queue.size() + 1; }
  void pull(const feed& source);
  void grant_credit(duration waited);

  courier& out_;
  std::uint32_t attempt_;
  std::vector<feed> feeds_;
  bool several_inputs_ = false;
  bool mixed_types_ = false;
  step_number consumed_;
  step_number window_ = 1;
  step_number limit_;
};

}  // namespace meander
