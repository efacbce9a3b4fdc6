#include "actors/runtime/guarded_call.hpp"

#include <pthread.h>
#include <sched.h>

#include <utility>

namespace meander {

guarded_call::guarded_call(std::function<void()> work, std::function<void(bool)> then) {
  outcome_->then = std::move(then);
  std::thread runner([shared = outcome_, work = std::move(work)]() mutable {
    std::exchange(work, nullptr)();
    const std::lock_guard lock(shared->mutex);
    if (shared->then) std::exchange(shared->then, nullptr)(true);
    shared->settled.notify_all();
  });
  thread_ = runner.native_handle();
  runner.detach();
}

bool guarded_call::wait_for(duration span) {
  std::unique_lock lock(outcome_->mutex);
  return outcome_->settled.wait_for(lock, span, [this] { return !outcome_->then; });
}

void guarded_call::give_up() {
  const std::lock_guard lock(outcome_->mutex);
  if (!outcome_->then) return;
  const sched_param none{};
  pthread_setschedparam(thread_, SCHED_IDLE, &none);
  std::exchange(outcome_->then, nullptr)(false);
}

}  // namespace meander
