#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/context.hpp>
#include <meander/typed_records.hpp>

namespace meander {

/// A source that makes more records counts as endless, since a scan of their times would take minutes.
inline constexpr std::uint64_t most_generated_finite_records = 1'000'000'000;

/// Sleeps. Returns false as soon as a stop is requested.
bool wait_for(std::chrono::milliseconds pause, const std::stop_token& stop);

/// The part of source_batch that does not depend on the records' type.
class source_batch_base {
 public:
  source_batch_base(const source_batch_base&) = delete;
  source_batch_base& operator=(const source_batch_base&) = delete;

  /// Whether read() should return now. A batch is never full at first.
  bool full() const { return count_ >= limit_ || bytes_ >= byte_limit; }
  /// How many more records it can take at most, rejected ones included.
  std::size_t room() const { return limit_ - count_; }

  /// Hands a piece of bad input to `on_error`.
  void reject(std::string_view reason, std::string_view original = {});
  /// Nothing follows this batch.
  void finish() { out_.finished = true; }

  /// Requested when the task is to end; a read() that blocks should then return.
  const std::stop_token& stop() const { return task_.stop; }

 protected:
  /// `before` records and rejections came in earlier batches.
  source_batch_base(const task_context& task, bool timed, std::uint64_t before, std::size_t limit,
                    source_output& out)
      : task_(task), out_(out), timed_(timed), before_(before), limit_(limit) {}
  ~source_batch_base() = default;

  void admit(bool has_time, std::size_t bytes) {
    if (count_ == limit_ || has_time != timed_) refuse();
    ++count_;
    bytes_ += bytes;
  }
  /// Numbers the rows where rejections stand between them. Returns the count that includes this batch.
  std::uint64_t close();

  const task_context& task_;
  source_output& out_;

 private:
  static constexpr std::size_t byte_limit = std::size_t{1} << 20;

  [[noreturn]] void refuse() const;

  bool timed_;
  std::uint64_t before_;
  std::size_t limit_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

/// Takes what one call of a source's read() has read.
template <class T>
class source_batch : public source_batch_base {
 public:
  void emit(T record) {
    admit(false, detail::encoded_size(record));
    rows_.push_back(std::move(record));
  }
  /// For a source that declares `event_time`.
  void emit(T record, timestamp time) {
    admit(true, detail::encoded_size(record));
    rows_.push_back(std::move(record));
    out_.times.push_back(time);
  }

 protected:
  using source_batch_base::source_batch_base;
  ~source_batch() = default;

  std::vector<T> rows_;
};

/// A repeatable source of the records make(0), make(1), ..., make(count - 1). They must depend on n alone.
template <class Make>
class generator {
 public:
  using record = std::remove_cvref_t<std::invoke_result_t<Make&, std::uint64_t>>;
  static constexpr bool repeatable = true;
  static constexpr bool takes_any_limit = true;

  generator(std::uint64_t count, Make make) : count_(count), make_(std::move(make)) {}

  void read(source_batch<record>& out) {
    for (; next_ < count_ && !out.full(); ++next_) {
      try {
        out.emit(make_(next_));
      } catch (...) {
        out.reject(detail::rejection_reason(), std::to_string(next_));
      }
    }
    if (next_ >= count_) out.finish();
  }
  bool is_finite() const { return count_ <= most_generated_finite_records; }
  std::uint64_t position() const { return next_; }
  void restore(std::uint64_t position) { next_ = position; }

 private:
  std::uint64_t count_;
  Make make_;
  std::uint64_t next_ = 0;
};

}  // namespace meander
