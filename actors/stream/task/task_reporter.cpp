#include "actors/stream/task/task_reporter.hpp"

#include <algorithm>
#include <tuple>

namespace meander {
namespace {

constexpr duration counts_interval = std::chrono::milliseconds(100);

auto decisive_part(const task_report& report) {
  return std::tuple_cat(
      std::tie(report.checkpoints, report.installed_epoch, report.doubts_log, report.end, report.waits_for,
               report.fields, report.adapting, report.outvoted, report.failed),
      std::tuple(report.module ? report.module->request_token : 0));
}

auto progress_of(const task_report& report) {
  return std::tie(report.step, report.counts.in, report.counts.out, report.is_restored, report.log_awaits);
}

}  // namespace

std::optional<instant> task_reporter::offer(const task_report& report, instant now) {
  if (reported_ && decisive_part(*reported_) == decisive_part(report)) {
    if (progress_of(*reported_) == progress_of(report)) return std::nullopt;
    // A young task reports often, so that a job that fails early still shows what it had read.
    const instant due = reported_at_ + std::min(counts_interval, (reported_at_ - started_at_) / 16);
    if (now < due) return due;
  }
  reported_ = report;
  reported_at_ = now;
  out_.send<role::agent>(node_, report);
  return std::nullopt;
}

}  // namespace meander
