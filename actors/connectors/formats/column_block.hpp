#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/detail/columns.hpp>

#include "actors/engine/operators/column_times.hpp"

namespace meander {

/// Builds the columns of a chunk whose records have one shape. Records wait until there is a block of them. A
/// format then appends their values a column at a time, and accept() gives them their places, times and
/// rejections in `out`.
class column_block {
 public:
  /// So few that a block stays in the first-level cache.
  static constexpr std::size_t usual_cells = 512;

  struct record {
    std::uint64_t place = 0;
    /// Valid UTF-8, which lasts until accept().
    std::string_view text;
  };

  /// `time` may be null.
  column_block(time_reader* time, std::size_t expected_rows, source_output& out)
      : time_(time), expected_rows_(expected_rows), out_(out) {}

  void begin(shape names);
  /// Null before begin().
  const shape_ptr& fields() const { return fields_; }
  arena& memory() { return *memory_; }

  void add(std::uint64_t place, std::string_view text) {
    // Field by field, since a load of the whole would wait for its parts to be stored.
    record& added = waiting_.emplace_back();
    added.place = place;
    added.text = text;
  }
  std::span<const record> waiting() const { return waiting_; }

  /// Takes a value for each waiting record, also for one that fails.
  detail::column_builder& values(std::size_t field) { return values_[field]; }
  bool has_failed(std::size_t row) const { return !errors_.empty() && errors_[row]; }
  void fail(std::size_t row, std::string reason);
  void accept();

  /// Requires that no record waits. Null if none was accepted.
  records_ptr finish();

 private:
  /// Reads the times of the waiting records in [row, end) as far as they are plain. Returns where it stopped.
  std::size_t read_plain_times(std::size_t row, std::size_t end, timestamp* times);

  time_reader* time_;
  std::size_t expected_rows_;
  source_output& out_;

  std::vector<record> waiting_;
  /// For each waiting record, why its first bad cell is bad. Empty while none has one.
  std::vector<std::optional<std::string>> errors_;

  shape_ptr fields_;
  std::vector<detail::column_builder> values_;
  std::optional<column_times> times_;
  /// Nothing if the time lies inside a field, or is missing.
  std::optional<std::size_t> time_field_;
  std::shared_ptr<arena> memory_ = std::make_shared<arena>();
  /// Rejected records have values too, which finish() leaves out.
  std::uint32_t parsed_rows_ = 0;
  std::vector<std::uint32_t> rejected_rows_;
};

}  // namespace meander
