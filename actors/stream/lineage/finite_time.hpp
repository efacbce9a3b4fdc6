#pragma once

// Over finite input the watermark has a ceiling: the time of the earliest straggler that is still to come
// (see stragglers.hpp). The source finds the stragglers by a scan. Where a later component assigns the time,
// the source scans for that too, and tells it the ceiling in one of three ways:
//
// - Rows that have no event time yet carry a `scan_note` in place of a watermark.
// - If the component takes several streams, a row's note says nothing of the others. So each source's own
//   watermark is then a promise: no record to come will get an earlier time.
// - If the rows have event time already, the scan finds their *backdating*: the most by which a new time lies
//   before the old one. The ceiling is that far behind the input's watermark.
//
// Where no source can scan, the watermark waits for the end of the input, and so do the records: see
// spool.hpp.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/engine/vector/batch.hpp"
#include "actors/stream/lineage/scan_summary.hpp"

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

/// It is finite, or reads standard input, which may turn out to be a file.
bool may_be_scanned(const blueprint& source);
/// Whether all sources that lead to the component are finite, or a file on standard input.
bool has_finite_input(const job_graph& graph, std::uint16_t component, const scan_summary& scans);

/// Whether its own records can come back to it.
bool is_in_cycle(const job_graph& graph, std::uint16_t component);

/// Changes with the options of the component and of all that lead to it.
std::uint64_t fingerprint_up_to(const job_graph& graph, std::uint16_t component);

/// The components from a source to one that assigns times, both included.
using scan_path = std::vector<std::uint16_t>;
/// All that lead to `assigner`, if its sources can work out the times that it gives. Otherwise none.
std::vector<scan_path> scan_paths(const job_graph& graph, std::uint16_t assigner);
/// Whether records have event time before they reach its last component.
bool is_timed(const job_graph& graph, std::span<const std::uint16_t> path);
/// The scan runs a component's own operation, with all of its fields, or else its stand-in (`for_scan`). This
/// is the index in `path` of the first stand-in. With `runs_lookups`, they too run unless a join comes first.
std::size_t first_stand_in(const job_graph& graph, std::span<const std::uint16_t> path, bool runs_lookups);
/// Where the new time is just a window's start or end, its backdating is known without a scan.
std::optional<timestamp> backdating_of_window(const job_graph& graph, std::span<const std::uint16_t> path);

/// The order of day and month that a scan found for `assigner`, according to its input.
date_order scanned_date_order(const job_graph& graph, std::uint16_t assigner, const batch& input,
                              const scan_summary& scans);

/// For each row that `assigner` is about to give a time, how far its watermark may then rise from
/// `watermark`. `inherited` is as descend() made it, and `promise` the input's watermark before those rows.
/// Nothing if there is no limit, as with live input.
std::optional<std::vector<timestamp>> watermark_ceilings(const job_graph& graph, std::uint16_t assigner,
                                                         const lineage& inherited, timestamp promise,
                                                         const scan_summary& scans, timestamp watermark);

/// Sets the rows' watermarks anew, rising from `watermark` but never past a row's ceiling. Returns the
/// watermark after the last row.
timestamp hold_back(lineage& columns, std::span<const timestamp> ceilings, const graph_component& assigner,
                    timestamp watermark);

/// Whether the component closes a cycle of stateless components over finite input. Any record may then come
/// round again, and nothing in the cycle needs the watermark, so that waits for the end of the input.
bool waits_for_feedback(const job_graph& graph, std::uint16_t component, const scan_summary& scans);

}  // namespace meander
