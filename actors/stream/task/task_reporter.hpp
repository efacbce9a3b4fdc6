#pragma once

#include <optional>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/reports.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Sends a task's report to its node's agent when it has changed. Counts are only for show, so they wait.
/// The rest of a report drives the controller, and does not.
class task_reporter {
 public:
  task_reporter(node_id node, instant now, message_sender& out) : node_(node), out_(out), started_at_(now) {}

  /// Returns when to offer it again, if it was held back.
  std::optional<instant> offer(const task_report& report, instant now);

 private:
  node_id node_;
  message_sender& out_;
  instant started_at_;
  instant reported_at_ = started_at_;
  std::optional<task_report> reported_;
};

}  // namespace meander
