#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <meander/operation.hpp>

namespace meander {

/// A SplitMix64 generator. It suits the distributions of <random>, but not secrets.
class random_bits {
 public:
  using result_type = std::uint64_t;

  explicit random_bits(std::uint64_t seed) : counter_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()();
  /// In [0, 1).
  double fraction() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

 private:
  std::uint64_t counter_;
};

/// What is known of the record or timer at hand. A callback gets it by taking a last parameter
/// `meander::context&`, which is valid during the call. All of it is the same in every replay.
class context {
 public:
  context(const context&) = delete;
  context& operator=(const context&) = delete;

  /// The record's event time, or `no_time`. For a timer, the time that it was set for.
  timestamp time() const { return is_row() ? in_.time(cause_) : fired().time; }
  /// No more records before this event time are expected.
  timestamp watermark() const { return is_row() ? in_.watermark_at(cause_) : in_.watermark; }
  /// Use this in place of the system's clock, which a replay would read differently.
  timestamp clock() const { return in_.clock; }
  /// Which of the component's inputs the record came from.
  std::size_t input() const { return is_row() && !in_.inputs.empty() ? in_.inputs[cause_] : 0; }

  /// Whether the record's time is before the watermark.
  bool is_late() const { return is_row() && time() != no_time && time() < watermark(); }
  /// Counts the record as late, and sends it to `on_late`.
  void report_late();

  /// Identifies the source record that this one stems from, or the timer.
  std::uint64_t record_id() const;
  /// Numbers that depend on the component's name and on the record's id and content alone.
  random_bits& random();

  /// Asks for an adaptation of this component or of ones upstream, which happens some steps later, if at all.
  /// Several changes are made all or none. The request is dropped if the record or timer is then rejected.
  void ask(change wanted, std::string_view reason);
  void ask(std::vector<change> wanted, std::string_view reason);

  const task_context& task() const { return task_; }
  meander::files& files() const { return *task_.files; }

 protected:
  /// `hash_row` hashes the content of an input row.
  context(const task_context& task, const step_input& in, step_output& out,
          std::function<std::uint64_t(cause)> hash_row)
      : task_(task), in_(in), out_(out), row_count_(in.size()), hash_row_(std::move(hash_row)) {}
  ~context() = default;

  bool is_row() const { return cause_ < row_count_; }
  const step_output::timer& fired() const { return out_.timers[cause_ - row_count_]; }
  /// Rejects the current cause for the exception being handled, or throws it on if it is not the record's
  /// fault.
  void reject_for_exception();

  const task_context& task_;
  const step_input& in_;
  step_output& out_;
  cause cause_ = 0;

 private:
  friend class partial_results;

  std::size_t row_count_;
  std::function<std::uint64_t(cause)> hash_row_;
  random_bits random_{0};
  std::optional<cause> random_cause_;
  /// The cause of each request made in this step.
  std::vector<cause> askers_;
};

namespace detail {

/// The message of the exception being handled. Throws `unavailable` and `fatal_error` on.
std::string rejection_reason();

}  // namespace detail
}  // namespace meander
