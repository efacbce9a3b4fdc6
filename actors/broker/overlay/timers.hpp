#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "storage/base/clock.hpp"

namespace meander::overlay {

/// What a broker has put off. With no delay, a thing is done before the next message is taken, so the
/// broker's parts can set each other off without calling back into a caller.
class timer_set {
 public:
  explicit timer_set(const clock& time) : time_(time) {}

  instant now() const { return time_.now(); }
  void after(duration delay, std::function<void()> act) { due_.emplace(now() + delay, std::move(act)); }

  /// Returns when to call it again.
  std::optional<instant> run_due() {
    while (!due_.empty() && due_.begin()->first <= now()) due_.extract(due_.begin()).mapped()();
    return due_.empty() ? std::nullopt : std::optional(due_.begin()->first);
  }

 private:
  const clock& time_;
  std::multimap<instant, std::function<void()>> due_;
};

/// Work that is done once, however often it is asked for meanwhile. It must live as long as the timers are
/// run.
class deferred_task {
 public:
  deferred_task(timer_set& timers, std::function<void()> work) : timers_(timers), work_(std::move(work)) {}
  deferred_task(const deferred_task&) = delete;
  deferred_task& operator=(const deferred_task&) = delete;

  void within(duration delay) {
    const instant at = timers_.now() + delay;
    if (due_ && *due_ <= at) return;
    due_ = at;
    timers_.after(delay, [this, at] {
      if (due_ != at) return;
      due_.reset();
      work_();
    });
  }
  void soon() { within(duration::zero()); }
  bool is_pending() const { return due_.has_value(); }

 private:
  timer_set& timers_;
  std::function<void()> work_;
  std::optional<instant> due_;
};

/// For an object that may end before what it has put off: guard() makes a callback do nothing after that.
class lifetime {
 public:
  template <class Callback>
  auto guard(Callback act) const {
    return [alive = std::weak_ptr(token_), act = std::move(act)](auto&&... arguments) {
      if (!alive.expired()) act(arguments...);
    };
  }

 private:
  std::shared_ptr<const bool> token_ = std::make_shared<const bool>();
};

}  // namespace meander::overlay
