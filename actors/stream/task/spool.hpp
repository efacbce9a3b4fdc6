#pragma once

// Where no source can scan for the times that a component assigns (see finite_time.hpp), its watermark must
// wait for the end of the input, and every window after it would stay in memory. So its records wait instead,
// on disk. When the input has ended all stragglers are known, and the records flow on, a step's worth at a
// time, with the watermarks that a scan would have given them.
//
// They wait as segments of the task's checkpoint, and so are replicated, moved and trimmed as state is.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/stream/checkpoint/checkpointer.hpp"
#include "actors/stream/lineage/stragglers.hpp"
#include "actors/stream/log_bounds.hpp"
#include "actors/stream/steps.hpp"

namespace meander {

/// Calls throw `fatal_error` for a malformed segment.
class spool {
 public:
  /// Records begin to wait after this many steps in a row have had no ceiling, as the first few may not. A
  /// step with more than `step_records` counts as several.
  static constexpr std::uint32_t patience = 16;

  /// `graph` and `plan` are the task's own pointers, which it keeps up to date.
  spool(const std::shared_ptr<const job_graph>& graph, const std::shared_ptr<const job_record>& plan,
        const address& self, const log_bounds& bounds, message_sender& out)
      : graph_(graph), plan_(plan), self_(self), bounds_(bounds), out_(out) {}

  /// Throws if the job was edited in a way that check_edit() would refuse.
  void restore(std::string_view segment);
  /// Requires a checkpoint that is begun.
  void save(checkpointer& out, const job_graph& settings);
  /// Throws if records wait that `next` would have made differently, since what follows may not fit them.
  void check_edit(const job_graph& settings, const job_graph& next) const;

  /// False while the step's records have yet to come back from the disk.
  bool can_pass(const step_header& header) const;
  /// Takes the records out of a position that is about to be put, or gives it some. `after` goes with it.
  void pass(position& output, const task_progress& after);

  /// Asks the node's replica for the segments that are next.
  void read_ahead();
  /// Throws `unavailable` if one could not be read, since a restart mends that.
  void receive(const msg::fetched_segments& reply);

  /// How many more steps that are not blank it needs, with or without input.
  std::uint64_t steps_left() const { return notes_.is_releasing ? notes_.entries : 0; }
  bool wants_barrier() const { return unsaved_bytes_ >= bounds_.spool_bytes / 4; }
  bool is_full() const;

 private:
  /// An entry is the encoded records of one step. Those in `stored` come before the unsaved ones.
  struct notes {
    std::uint32_t generation = 0;
    /// See fingerprint_up_to().
    std::uint64_t options = 0;
    std::uint64_t steps_without_ceiling = 0;
    bool is_releasing = false;
    std::uint64_t entries = 0;
    std::vector<segment_id> stored;
    /// Of the first of those.
    std::uint64_t entries_taken = 0;
    /// A record's place is its number in the spool.
    std::uint64_t rows_in = 0;
    std::uint64_t rows_out = 0;
    stragglers ahead;
    /// What consumers have seen, and what they would have if the watermark only followed the newest time.
    timestamp watermark = no_time;
    timestamp unchecked_watermark = no_time;

    void serialize(auto& archive) {
      archive(generation, options, steps_without_ceiling, is_releasing, entries, stored, entries_taken,
              rows_in, rows_out, ahead, watermark, unchecked_watermark);
    }
  };

  const graph_component& component() const { return graph_->components[self_.task.component]; }
  void watch(const position& output, const task_progress& after);
  [[noreturn]] void refuse_edit() const;
  void add_step();
  batch release();
  std::string take_entry();

  const std::shared_ptr<const job_graph>& graph_;
  const std::shared_ptr<const job_record>& plan_;
  address self_;
  log_bounds bounds_;
  message_sender& out_;
  notes notes_;
  /// Of the step that is being put.
  std::uint64_t rows_in_step_ = 0;
  std::vector<batch> fragments_;
  std::deque<std::string> unsaved_;
  std::size_t unsaved_bytes_ = 0;
  /// The entries of the first stored segments. None while one is only asked for.
  std::map<segment_id, std::vector<std::string>> fetched_;
};

}  // namespace meander
