#pragma once

#include <algorithm>

#include <meander/step.hpp>

namespace meander {

/// What the scans of a stream's sources tell the components after them. See finite_time.hpp.
struct scan_summary {
  /// Negative where no source has worked it out, and `end_of_time` where one could not.
  timestamp backdating = -1;
  /// Means something only after a single source.
  date_order dates = date_order::unknown;
  /// One of them scans.
  bool has_scan = false;
  /// A source reads standard input, and that is no file.
  bool is_piped = false;

  void add(const scan_summary& other) {
    backdating = std::max(backdating, other.backdating);
    dates = std::max(dates, other.dates);
    has_scan = has_scan || other.has_scan;
    is_piped = is_piped || other.is_piped;
  }

  bool operator==(const scan_summary&) const = default;
  void serialize(auto& archive) { archive(backdating, dates, has_scan, is_piped); }
};

}  // namespace meander
