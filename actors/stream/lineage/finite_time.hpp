#pragma once

// Over finite input the watermark has a ceiling: the time of the earliest straggler that is still to come
// (see stragglers.hpp). The source finds the stragglers by a scan. Where a `map` assigns the time, the source
// scans for it too, and its rows, which have no event time yet, carry a `scan_note` in place of a watermark.
// If that map takes several streams, a row's note says nothing of the others. So each source's own watermark
// is then a promise: no record to come will get an earlier time. The least of those is the map's ceiling.
// Where no source can scan, the watermark waits for the end of the input.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/engine/vector/batch.hpp"

namespace meander {

/// What a source's scan tells the component that will give a row its time.
struct scan_note {
  timestamp ceiling = no_time;
  date_order dates = date_order::unknown;

  /// The order takes the ceiling's two lowest bits. A lower ceiling is always safe.
  timestamp packed() const { return (ceiling & ~order_bits) | static_cast<timestamp>(dates); }
  static scan_note unpack(timestamp bits) {
    return {bits & ~order_bits, static_cast<date_order>(bits & order_bits)};
  }

 private:
  static constexpr timestamp order_bits = 3;
};

/// The components from a finite source to one that assigns times, both included.
using scan_path = std::vector<std::uint16_t>;
/// All that lead to `assigner`, if its sources can work out the times that it gives. Otherwise none.
std::vector<scan_path> scan_paths(const job_graph& graph, std::uint16_t assigner);

/// The order of day and month that a scan found for `assigner`, according to its input.
date_order scanned_date_order(const job_graph& graph, std::uint16_t assigner, const batch& input);

/// For each row that `assigner` is about to give a time, how far its watermark may then rise from
/// `watermark`. `inherited` is as descend() made it, and `promise` the input's watermark before those rows.
/// Nothing if there is no limit, as with live input.
std::optional<std::vector<timestamp>> watermark_ceilings(const job_graph& graph, std::uint16_t assigner,
                                                         const lineage& inherited, timestamp promise,
                                                         timestamp watermark);

/// Sets the rows' watermarks anew, rising from `watermark` but never past a row's ceiling. Returns the
/// watermark after the last row.
timestamp hold_back(lineage& columns, std::span<const timestamp> ceilings, const graph_component& assigner,
                    timestamp watermark);

/// Whether the component closes a cycle of stateless components over finite input. Any record may then come
/// round again, and nothing in the cycle needs the watermark, so that waits for the end of the input.
bool waits_for_feedback(const job_graph& graph, std::uint16_t component);

}  // namespace meander
