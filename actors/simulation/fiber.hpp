#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>

namespace meander {

/// Runs a call on a stack of its own, so that it can wait in the middle while the one thread goes on.
class fiber {
 public:
  fiber();
  ~fiber();
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  /// Each returns when the call has ended, or has suspended itself. The call must not throw.
  void start(std::function<void()> call);
  void resume();
  bool is_suspended() const { return static_cast<bool>(call_); }

  /// From within the call.
  void suspend();

 private:
  static void enter();
  void leave(bool for_good);

  void* stack_;
  ucontext_t own_{};
  ucontext_t caller_{};
  std::function<void()> call_;
  /// For AddressSanitizer, which must be told of each change of stacks.
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
};

}  // namespace meander
