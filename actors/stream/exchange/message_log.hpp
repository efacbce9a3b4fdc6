#pragma once

#include <deque>
#include <optional>
#include <string>

#include "actors/stream/node_services.hpp"
#include "actors/stream/steps.hpp"

namespace meander {

/// The positions and fragments that a task has put out and still keeps: the newest in memory, older ones on
/// disk. Losing any of them costs only time, since they can be regenerated, so disk errors just shorten the
/// log.
class message_log {
 public:
  /// Message logs are filed under this incarnation, which no job has, and erased when the node starts.
  static constexpr std::uint64_t scratch_job = 0;

  /// `main` is the type of the task's main output. The first position will be `after` + 1.
  message_log(const node_services& node, std::string name, const record_type* main, step_number after);
  ~message_log();
  message_log(const message_log&) = delete;
  message_log& operator=(const message_log&) = delete;

  void put(position output);
  /// The one in which the point lies.
  std::optional<position> find(const stream_point& point);
  /// The log holds all from first() up to end().
  const stream_point& first() const { return first_; }
  const stream_point& end() const { return end_; }

  void drop_before(const stream_point& point);
  /// Gets back within the bounds as far as it can. The positions from `in_flight` on stay in memory, and
  /// those from `needed` on are never dropped. Older ones go to disk with `spill`, and are dropped otherwise.
  /// Returns whether any went to disk.
  bool shed(const stream_point& needed, const stream_point& in_flight, bool spill);
  bool is_half_full() const { return 2 * tail_bytes_ > node_.bounds.message_memory_bytes; }
  bool is_over_bounds() const {
    return spilled_bytes_ > node_.bounds.message_disk_bytes ||
           tail_bytes_ > node_.bounds.message_memory_bytes;
  }

 private:
  struct spilled_entry {
    /// Its place in the log on disk.
    std::uint64_t number = 0;
    stream_point end;
    std::size_t bytes = 0;
  };

  void pop_tail();
  bool write_to_disk(const position& output);
  void drop_spilled_before(const stream_point& point);

  const node_services& node_;
  std::string name_;
  const record_type* main_;
  stream_point first_;
  stream_point end_;
  std::deque<position> tail_;
  std::size_t tail_bytes_ = 0;
  std::optional<step_log> spilled_;
  std::deque<spilled_entry> spilled_entries_;
  std::uint64_t last_number_ = 0;
  std::size_t spilled_bytes_ = 0;
};

}  // namespace meander
