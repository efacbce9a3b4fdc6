#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <meander/context.hpp>
#include <meander/output.hpp>
#include <meander/typed_records.hpp>

namespace meander::detail {

/// Takes one step through a user's callbacks: converts the input, collects the output, and turns exceptions
/// into rejections. `Out` is void for a sink.
template <class In, class Out>
class typed_step final : public context {
  static constexpr bool is_sink = std::is_void_v<Out>;
  using emitted = std::conditional_t<is_sink, char, Out>;

 public:
  typed_step(const task_context& task, const step_input& in, step_output& out)
      : context(task, in, out, [this](cause row) { return hash_row(row); }),
        input_(in.rows.get()),
        output_(cause_) {
    if constexpr (!is_sink) {
      output_.rows_.reserve(in.size());
      output_.causes_.reserve(in.size());
    }
  }

  std::span<const In> rows() const { return input_.rows(); }
  output<emitted>& out() { return output_; }

  /// Calls `process(record, row)` for each input row.
  void for_each_row(const auto& process) {
    cause row = 0;
    for (const step_output::rejection& unfit : input_.unfit()) {
      process_rows(row, unfit.of, process);
      out_.rejected.push_back(unfit);
      row = unfit.of + 1;
    }
    process_rows(row, static_cast<cause>(rows().size()), process);
  }

  /// Makes the timer the cause of what is emitted next.
  void begin_timer(step_output::timer fired) { cause_ = out_.add_timer(in_, std::move(fired)); }

  /// Pauses after the timer at hand if the output has used up its room, and says whether it did.
  bool pause_if_full() {
    const auto& made = output_.rows_;
    if constexpr (!std::is_trivially_copyable_v<emitted>) {
      for (; measured_ < made.size(); ++measured_) indirect_bytes_ += encoded_size(made[measured_]);
    }
    const std::size_t bytes =
        made.size() * sizeof(emitted) + indirect_bytes_ + out_.timers.size() * sizeof(step_output::timer);
    if (bytes >= in_.room) out_.paused_after = cause_;
    return bytes >= in_.room;
  }

  /// To be called while handling an exception from a callback.
  void reject() {
    reject_for_exception();
    auto& causes = output_.causes_;
    while (!causes.empty() && causes.back() == cause_) causes.pop_back();
    output_.rows_.resize(causes.size());
  }

  /// Hands over what was emitted.
  void close() {
    if constexpr (!is_sink) {
      auto& made = output_.rows_;
      if (made.empty()) return;
      if (!one_for_each_row()) out_.causes = std::move(output_.causes_);
      if (2 * made.size() < made.capacity()) made.shrink_to_fit();
      out_.rows = std::make_shared<typed_records<Out>>(std::move(made));
    }
  }

 private:
  void process_rows(cause row, cause end, const auto& process) {
    const In* const records = rows().data();
    for (; row < end; ++row) {
      cause_ = row;
      try {
        process(records[row], row);
      } catch (...) {
        reject();
      }
    }
  }

  bool one_for_each_row() const {
    const auto& causes = output_.causes_;
    return causes.size() == rows().size() && causes.back() + 1 == causes.size() &&
           std::adjacent_find(causes.begin(), causes.end()) == causes.end();
  }

  std::uint64_t hash_row(cause row) const {
    std::string bytes;
    append_encoded(bytes, rows()[row]);
    return stable_hash(bytes);
  }

  typed_view<In> input_;
  output<emitted> output_;
  /// About what the first `measured_` records emitted point to.
  std::size_t measured_ = 0;
  std::size_t indirect_bytes_ = 0;
};

}  // namespace meander::detail
