#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "actors/stream/steps.hpp"

namespace meander {

/// The rows in [first, end).
struct row_range {
  std::uint32_t first = 0;
  std::uint32_t end = 0;

  std::uint32_t size() const { return end - first; }
  bool operator==(const row_range&) const = default;
  void serialize(auto& archive) { archive(first, end); }
};

/// A step's input as an operation sees it.
struct step_work {
  step_header header;
  stream_time time;
  /// All inputs merged, and from which each row came if there are several.
  batch input;
  std::vector<std::uint16_t> inputs;
  timestamp previous_watermark = no_time;
  /// Set if more of the step's input follows.
  std::optional<lineage_key> until;

  timestamp watermark() const { return std::max(previous_watermark, time.watermark); }
  /// Valid while this is.
  step_input view() const;
  step_work only(row_range rows) const;

  /// All but `input` and `until`.
  void serialize(auto& archive) { archive(header, time, inputs, previous_watermark); }
};

}  // namespace meander
