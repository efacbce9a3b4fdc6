#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <meander/detail/bytes.hpp>
#include <meander/operation.hpp>

namespace meander::detail {

/// Timers of one kind, in order of time and then key bytes, saved by key group.
class timer_queue {
 public:
  struct timer {
    timestamp time = 0;
    std::string key;
    /// The key's hash, or 0 if that is not known, as for a restored timer.
    std::uint64_t hash = 0;
  };
  struct popped {
    timer due;
    /// That of the key group's next timer, which has its turn in about as many pops as there are groups.
    std::uint64_t coming_hash = 0;
  };

  timer_queue();
  timer_queue(timer_queue&&) noexcept;
  timer_queue& operator=(timer_queue&&) noexcept;
  ~timer_queue();

  /// Does nothing if the timer is already set.
  void set(key_group group, timer added);
  /// Does nothing if the timer is not set.
  void cancel(key_group group, const timer& cancelled);
  /// Removes the first timer, if its time is `limit` or earlier.
  std::optional<popped> pop(timestamp limit);
  /// The first timer's time, or `end_of_time`.
  timestamp next() const;

  bool changed(key_group group) const;
  void save(key_group group, bool whole, std::string& out);
  void restore(key_group group, bool whole, byte_reader& in);

 private:
  struct contents;
  std::unique_ptr<contents> contents_;
};

}  // namespace meander::detail
