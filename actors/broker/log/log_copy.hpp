#pragma once

// One node's copy of an event log, and its keys in the database (docs/internals/formats.md). Only the
// batches' heads are in memory. They are part of the keys, so a node that starts reads no event.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/broker/overlay/disk_queue.hpp"

namespace meander::overlay {

inline constexpr std::size_t max_log_batches = 1'000'000;
inline constexpr std::size_t max_log_publishers = 65'536;

/// Notes a batch. Beyond the limit it forgets the publishers that have been silent longest, and returns them.
std::vector<std::string> note_publisher(publisher_marks& marks, const entry_head& head);

/// Changes are staged in the caller's batch, which must be written, and in order.
class log_copy {
 public:
  static constexpr std::string_view key_prefix = "bl";

  explicit log_copy(log_id log);

  /// For loading: the log that a key belongs to, and whether restore() needs its value.
  static log_id log_of(std::string_view key);
  static bool is_entry(std::string_view key);
  /// Takes the keys in their order.
  result<> restore(std::string_view key, std::string_view value);

  /// Owners of earlier terms are refused.
  std::uint64_t term() const { return mark_.term; }
  /// The last term whose owner has brought this copy level with all that it had inherited.
  std::uint64_t level_term() const { return mark_.level_term; }
  /// The events up to here are known to be durable, so no later owner has others in their place.
  event_number durable() const { return std::max(mark_.durable, start()); }
  event_number start() const { return base_.start; }
  event_number end() const { return heads_.empty() ? start() : heads_.back().upto; }
  /// Requires that a batch ends there, or that the log starts there.
  log_position position(event_number number) const;
  /// Whether its history passes through there, as far as it can tell.
  bool has(const log_position& where) const;
  /// Where so many batches after that event end, or the log does.
  event_number end_within(event_number after, std::size_t batches) const;
  std::uint64_t bytes() const { return bytes_; }
  const log_base& base() const { return base_; }
  publisher_marks publishers() const;

  void fence(std::uint64_t term, write_batch& batch);
  /// For the present term.
  void note_level(write_batch& batch);
  /// It is saved with the next batch that is put.
  void note_durable(event_number upto) { mark_.durable = std::max(mark_.durable, upto); }
  void save_durable(write_batch& batch) const { batch.put(prefix_ + 'm', encode(mark_)); }
  /// It replaces what another term wrote from there on. Returns false, and changes nothing, if the batch does
  /// not follow on from another, or would replace durable events.
  [[nodiscard]] bool put(const logged_batch& entry, write_batch& batch);
  /// Writes the batch again, if this copy has the same one.
  void mend(const logged_batch& entry, write_batch& batch) const;
  /// Drops the events up to the base; and the later ones too, unless they follow on from it.
  void rebase(log_base base, write_batch& batch);
  /// Drops all but the term.
  void clear(write_batch& batch);

  /// The base that the retention calls for, if it is time for one. It drops nothing after `durable`.
  std::optional<log_base> next_base(const broker_settings& limits, std::int64_t wall_ms,
                                    event_number durable) const;
  /// When age alone will call for one.
  std::optional<std::int64_t> expiry_ms(const broker_settings& limits) const;

  /// Reads the batches from the one that holds the event after `after`: at least one, at most those up to
  /// `upto`, and about `budget_bytes` of them. Those that pass the retention meanwhile may be left out.
  void read(disk_queue& disk, event_number after, event_number upto, std::size_t budget_bytes,
            std::function<void(result<std::vector<logged_batch>>)> then) const;

 private:
  struct mark {
    std::uint64_t term = 0;
    event_number durable = 0;
    std::uint64_t level_term = 0;

    void serialize(auto& archive) {
      archive(term, durable);
      added_later(archive, level_term);
    }
  };

  /// The first batch that ends after `after`.
  std::deque<entry_head>::const_iterator first_after(event_number after) const;
  bool holds(const entry_head& head) const;
  std::string entry_key(event_number upto) const;
  void erase_after(event_number after, write_batch& batch);

  std::string prefix_;
  mark mark_;
  log_base base_;
  std::deque<entry_head> heads_;
  std::uint64_t bytes_ = 0;
};

}  // namespace meander::overlay
