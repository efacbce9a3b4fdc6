#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "actors/runtime/actor.hpp"
#include "actors/stream/task/task_messages.hpp"

namespace meander {

/// Measures a task or a worker, and answers its node's monitor. It costs two readings of the clock for each
/// message, and looks at a bounded sample of records between two inquiries.
class task_meter {
 public:
  /// What the task knows by itself.
  struct standing {
    std::uint32_t attempt = 0;
    std::uint64_t records_in = 0;
    std::uint64_t records_out = 0;
    step_number step = 0;
    std::uint64_t state_bytes = 0;
    double rate = 0;
  };

  task_meter(const clock& time, actor& owner) : time_(time), owner_(owner) {}

  /// Forgets what came before, such as a restore.
  void start(std::uint64_t records_in, std::uint64_t records_out);
  /// These two go around the work on each message. A task that only lets others have a turn stays busy.
  void begin(const message& content);
  void end(bool is_blocked, bool is_resting = false);

  void note_input(const batch& input, const blueprint& design);
  void note_reading(duration work) { current_.reader_work += work; }
  void note_output(const position& output);

  /// To the monitor's `msg::inquiry`.
  void answer(const standing& now);

 private:
  /// What has been gathered since the last answer.
  struct interval {
    instant began{0};
    std::uint64_t in_before = 0;
    std::uint64_t out_before = 0;
    duration busy{0};
    duration cpu{0};
    duration blocked{0};
    duration reader_work{0};
    std::vector<double> latencies_ms;
    std::size_t keys_sampled = 0;
    std::size_t rows_sized = 0;
    std::size_t their_bytes = 0;
  };

  batch sample_of(const batch& whole, std::size_t most);

  const clock& time_;
  actor& owner_;
  interval current_;
  /// When the task last began or ended its work.
  instant turned_at_ = time_.now();
  /// The thread's time as this turn began. The next turn may be on another thread.
  duration cpu_before_{0};
  bool is_blocked_ = false;
  bool is_resting_ = false;
  step_number newest_input_ = 0;
  /// When the latest steps were put out, and when the monitor last asked. Its question waits behind the
  /// steps that had come by then, which are the very backlog.
  std::array<instant, 16> put_out_at_{};
  instant asked_at_{0};
  std::uint64_t samples_taken_ = 0;
  double bytes_per_record_ = 0;
  /// How often each key was in the samples, and their size. Both fade.
  std::map<std::string, double> key_counts_;
  double keys_counted_ = 0;
};

}  // namespace meander
