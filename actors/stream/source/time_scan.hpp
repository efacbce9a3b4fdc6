#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/lineage/stragglers.hpp"

namespace meander {

/// Where the scan of a finite source begins.
struct scan_start {
  /// The source's own.
  std::string position;
  std::uint64_t last_place = 0;
  /// Whether every record counts as a straggler.
  bool lists_all = false;
  /// What earlier scans have found for the components on the way.
  stragglers known;
  date_order dates = date_order::unknown;
  /// The scan may end after this place.
  std::uint64_t end_place = UINT64_MAX;
};

struct scan_findings {
  stragglers ahead;
  /// Nothing if no date could have its day and month in either order.
  std::optional<date_order> dates;
  /// In place of `ahead`, for a path that is_timed(). `end_of_time` if it cannot be known.
  timestamp backdating = 0;
};

/// Reads the rest of a source's input, for the times that the last component of a `scan_path` will assign.
/// Bad records are passed over: they follow `on_error` when the job itself gets to them.
scan_findings scan_times(const job_graph& graph, std::span<const std::uint16_t> path,
                         const task_context& context, const scan_start& start);

}  // namespace meander
