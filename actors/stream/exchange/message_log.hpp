#pragma once

#include <deque>
#include <optional>
#include <string>

#include "actors/stream/node_services.hpp"
#include "actors/stream/steps.hpp"

namespace meander {

/// The positions that a task has put out and still keeps: the newest in memory, older ones on disk. Losing
/// any of them costs only time, since they can be regenerated, so disk errors just shorten the log.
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
  std::optional<position> find(step_number step);
  /// The log holds the steps from first() to newest().
  step_number first() const { return first_in_memory() - spilled_sizes_.size(); }
  step_number newest() const { return newest_; }

  void drop_before(step_number step);
  /// Gets back within the bounds as far as it can. The positions from `in_flight` on stay in memory, and
  /// those from `needed` on are never dropped. Older ones go to disk with `spill`, and are dropped otherwise.
  /// Returns whether any went to disk.
  bool shed(step_number needed, step_number in_flight, bool spill);
  bool is_half_full() const { return 2 * tail_bytes_ > node_.bounds.message_memory_bytes; }
  bool is_over_bounds() const {
    return spilled_bytes_ > node_.bounds.message_disk_bytes ||
           tail_bytes_ > node_.bounds.message_memory_bytes;
  }

 private:
  step_number first_in_memory() const { return newest_ + 1 - tail_.size(); }
  void pop_tail();
  bool write_to_disk(const position& output);
  void drop_spilled_before(step_number step);

  const node_services& node_;
  std::string name_;
  const record_type* main_;
  step_number newest_;
  std::deque<position> tail_;
  std::size_t tail_bytes_ = 0;
  std::optional<step_log> spilled_;
  std::deque<std::size_t> spilled_sizes_;
  std::size_t spilled_bytes_ = 0;
};

}  // namespace meander
