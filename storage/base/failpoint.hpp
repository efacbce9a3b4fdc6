#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <utility>

namespace meander {

/// A moment in a protocol at which a test can make the node crash.
enum class failpoint : std::uint8_t {
  origin_sealed,
  origin_durable,
  origin_released,
  origin_fenced,
  origin_installed,
  origin_recorded,
  origin_replayed,
  log_before_sync,
  log_after_sync,
  log_trimmed,
  task_restored,
  task_processed,
  task_published,
  checkpoint_taken,
  checkpoint_stored,
  checkpoint_fetched,
  checkpoint_replicated,
  checkpoint_trimmed,
  message_log_spilled,
  regeneration_started,
  regeneration_delivered,
  fragment_published,
  fragments_gathered,
  controller_elected,
  controller_took_over,
  controller_admitted,
  controller_submitting,
  controller_submitted,
  controller_placed,
  controller_stable,
  controller_repaired,
  controller_ended,
  node_plan_received,
  node_job_erased,
  adaptation_queued,
  adaptation_begun,
  adaptation_voted,
  adaptation_copying,
  adaptation_restored,
  adaptation_caught_up,
  adaptation_committed,
  adaptation_turned,
  adaptation_applied,
  adaptation_aborted,
  adaptation_ended,
  feedback_held,
  spool_fetched,
  farm_emitted,
  farm_worked,
  farm_collected,
  parts_scattered,
  parts_exchanged,
  parts_gathered,
  partial_saved,
  switch_begun,
  switch_rebuilt,
  switch_handed_over,
  broker_leased,
  broker_claimed,
  broker_matrices_written,
  broker_advanced,
  broker_epoch_adopted,
  broker_log_claimed,
  broker_holders_recorded,
  broker_appended,
  broker_copied,
  broker_durable,
  broker_forwarded,
  broker_log_read,
  broker_cursor_saved,
};

struct failpoint_details {
  failpoint point;
  std::string_view name;
  std::string_view moment;
};

/// In the order of the enumeration.
std::span<const failpoint_details> all_failpoints();

/// One node's failpoints. Passing one that is not armed costs a relaxed load. Thread-safe.
class failpoints {
 public:
  failpoints() = default;
  /// `strike` runs on the thread that reaches an armed point.
  explicit failpoints(std::function<void(failpoint)> strike) : strike_(std::move(strike)) {}

  void arm(failpoint point) { armed_[static_cast<std::size_t>(point)] = true; }
  void disarm_all() {
    for (auto& each : armed_) each = false;
  }

  void reach(failpoint point) const {
    if (armed_[static_cast<std::size_t>(point)].load(std::memory_order_relaxed)) strike_(point);
  }

 private:
  std::array<std::atomic<bool>, std::numeric_limits<std::uint8_t>::max() + 1> armed_{};
  std::function<void(failpoint)> strike_;
};

}  // namespace meander
