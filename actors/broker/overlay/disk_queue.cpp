#include "actors/broker/overlay/disk_queue.hpp"

namespace meander::overlay {

write_batch& disk_queue::staged() {
  if (!writing_) flush_.soon();
  return staged_;
}

void disk_queue::when_synced(std::function<void()> then) {
  if (writing_ && staged_.changes.empty()) return after_writing_.push_back(std::move(then));
  after_staged_.push_back(std::move(then));
  if (!writing_) flush_.soon();
}

void disk_queue::scan(std::string from, std::string to, std::function<void(disk_outcome&)> then) {
  const std::uint64_t id = context_.new_id();
  scans_.emplace(id, std::move(then));
  context_.world.use_disk({.id = id, .from = std::move(from), .to = std::move(to)});
}

void disk_queue::receive(disk_outcome& outcome) {
  trouble_ = outcome.failed ? "the disk cannot be used: " + outcome.failed->message : "";
  if (auto scan = scans_.extract(outcome.id)) return scan.mapped()(outcome);
  if (!outcome.failed) {
    if (std::exchange(failing_since_, std::nullopt)) context_.review.soon();
    return finish_write();
  }
  if (!failing_since_) failing_since_ = context_.timers.now();
  context_.review.soon();
  context_.timers.after(retry_pause, [this] { context_.world.use_disk(*writing_); });
}

void disk_queue::flush() {
  if (writing_ || (staged_.changes.empty() && after_staged_.empty())) return;
  after_writing_ = std::exchange(after_staged_, {});
  if (staged_.changes.empty()) return finish_write();
  writing_ = {.id = context_.new_id(),
              .changes = std::make_shared<const write_batch>(std::exchange(staged_, {}))};
  context_.world.use_disk(*writing_);
}

void disk_queue::finish_write() {
  writing_.reset();
  const auto waiting = std::exchange(after_writing_, {});
  // The disk gets on with the next write while the events of this one are delivered.
  if (!staged_.changes.empty()) flush();
  for (const auto& then : waiting) then();
  if (!writing_ && !after_staged_.empty()) flush_.soon();
}

}  // namespace meander::overlay
