#pragma once

// The tasks of a stage share one actor on the pool, which runs them as plain calls. They still send each
// other the messages of the task protocol, but such a message only puts its receiver on the actor's run
// queue. So a step passes through the whole stage on one thread, while its records are in the cache.
//
// One actor is one core. A stage that needs more than half of that is cut into runs of consecutive tasks with
// an actor each, and fuses again when the load has gone. Fusion is thus never a job's bottleneck, and
// policies can go on treating each task as if it had a thread.

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "actors/runtime/actor_host.hpp"

namespace meander {

/// A task or worker on the pool. Its mail waits here and not in the actor's mailbox, so that it stays in
/// order when the task changes actor. Thread-safe.
class stage_member : public std::enable_shared_from_this<stage_member> {
 public:
  /// A member of a stage of its own. It ends after `msg::stop`.
  static std::shared_ptr<stage_member> start(actor_host& host, const clock& time,
                                             actor_host::behaviour handle);
  /// Makes these one stage, in this order. Does nothing if they are.
  static void fuse(std::span<const std::shared_ptr<stage_member>> members);

  void post(envelope letter);

 private:
  class stage;
  class stage_actor;

  stage_member(actor_host& host, const clock& time, actor_host::behaviour handle)
      : host_(host), time_(time), handle_(std::move(handle)) {}

  /// Whether `caller`, on whose run queue it was, is to handle its next letter. Otherwise it has none, or has
  /// been passed to its new actor. Requires the lock.
  bool stays_with(const stage_actor& caller);
  std::optional<envelope> next_letter(const stage_actor& caller);

  actor_host& host_;
  const clock& time_;
  const actor_host::behaviour handle_;
  /// The time that it has worked since its stage was last reviewed.
  std::atomic<duration::rep> worked_ = 0;

  std::mutex mutex_;
  std::deque<envelope> mail_;
  /// It is on one run queue, or on its way there. This keeps two actors from running it at once.
  bool is_scheduled_ = false;
  bool is_stopping_ = false;
  /// Null once it has ended.
  std::shared_ptr<stage> stage_;
  std::shared_ptr<stage_actor> actor_;
};

}  // namespace meander
