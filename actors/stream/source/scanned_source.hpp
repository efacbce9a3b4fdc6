#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/stream/lineage/finite_time.hpp"
#include "actors/stream/lineage/lineage_builder.hpp"
#include "actors/stream/lineage/stragglers.hpp"
#include "actors/stream/task_setup.hpp"

namespace meander {

/// A source whose first read scans the rest of the input for stragglers (see finite_time.hpp). They
/// are kept in the position, so that a restart neither scans again nor arrives at other watermarks.
class scanned_source final : public source_operation {
 public:
  /// `last_place` is the last that was read before the position that it will be restored to.
  scanned_source(std::unique_ptr<source_operation> source, const task_setup& setup, std::uint64_t last_place);

  void restore(std::string_view position) override;
  void start() override { source_->start(); }
  void read(std::size_t limit, source_output& out) override;
  std::string position() const override;
  void durable(std::string_view position) override;

  /// Applies the ceilings to the latest read, once it has been stamped.
  void restamp(batch& records, timestamp watermark_before, task_progress& progress);

 private:
  void scan();
  bool has_coarse_promise() const;
  void refine_promise();

  std::unique_ptr<source_operation> source_;
  std::shared_ptr<const job_graph> graph_;
  std::uint16_t index_;
  task_context context_;
  bool has_logged_steps_;
  std::uint64_t last_place_;
  /// Those that begin here.
  std::vector<scan_path> paths_;
  /// One of them meets another, so every record counts as a straggler, and the watermark is a promise.
  bool promises_ = false;
  /// False if no watermark matters, and for a source that version 0.1.0 began, whose steps must repeat.
  bool scans_ = false;
  /// Fingerprints of what a scan depends on: as that is now, and as it was for `stragglers_`.
  std::uint64_t settings_ = 0;
  std::uint64_t scanned_settings_ = 0;
  /// Of the paths' options alone; and of those and the input as it was scanned, or 0 if that has no stamp.
  std::uint64_t options_ = 0;
  std::uint64_t basis_ = 0;
  stragglers stragglers_;
  scan_summary summary_{.has_scan = true};
  /// Up to this place, a finer scan has raised no ceiling.
  std::uint64_t coarse_through_ = 0;
};

/// From the position of any source.
scan_summary summary_of_scan(const blueprint& source, std::string_view position);

}  // namespace meander
