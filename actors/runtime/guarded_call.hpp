#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "storage/base/clock.hpp"

namespace meander {

/// Runs code that may never return on a thread that can be given up on. CAF cannot end an actor that does not
/// return, and the node would wait for it at its exit. Thread-safe.
class guarded_call {
 public:
  /// Patience is counted in this many parts, so that a process that was frozen does not take a call for hung.
  static constexpr int patience_parts = 8;

  /// `then` is called once, on any thread, with whether `work` has returned in time. `work` must not throw,
  /// and must own all that it uses.
  guarded_call(std::function<void()> work, std::function<void(bool)> then);
  ~guarded_call() { give_up(); }
  guarded_call(const guarded_call&) = delete;
  guarded_call& operator=(const guarded_call&) = delete;

  /// Returns whether `then` has been called, or is within `span`.
  bool wait_for(duration span);
  /// A thread cannot be ended, but it is left only the processor time that nothing else wants.
  void give_up();

 private:
  struct outcome {
    std::mutex mutex;
    std::condition_variable settled;
    /// Empty once it has been called.
    std::function<void(bool)> then;
  };

  std::shared_ptr<outcome> outcome_ = std::make_shared<outcome>();
  /// Valid until `then` has been called.
  std::thread::native_handle_type thread_{};
};

}  // namespace meander
