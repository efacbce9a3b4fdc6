#include "actors/simulation/fiber.hpp"

#include <sys/mman.h>

#include <utility>

#include "storage/base/result.hpp"

// Null unless the program runs under AddressSanitizer.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* stack,
                                                             std::size_t bytes);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_stack,
                                                              std::size_t* old_bytes);
// NOLINTEND(readability-identifier-naming)

namespace meander {
namespace {

/// As much as a thread has. Only the pages that are touched cost anything.
constexpr std::size_t fiber_stack_bytes = std::size_t{8} << 20;

thread_local fiber* starting_fiber = nullptr;

}  // namespace

fiber::fiber()
    : stack_(::mmap(nullptr, fiber_stack_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  invariant(stack_ != MAP_FAILED, "there is room for a stack");
  ::getcontext(&own_);
}

fiber::~fiber() {
  ::munmap(stack_, fiber_stack_bytes);
}

void fiber::start(std::function<void()> call) {
  call_ = std::move(call);
  own_.uc_stack = {.ss_sp = stack_, .ss_size = fiber_stack_bytes};
  ::makecontext(&own_, enter, 0);
  starting_fiber = this;
  resume();
}

void fiber::resume() {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(&saved, stack_, fiber_stack_bytes);
  ::swapcontext(&caller_, &own_);
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
}

void fiber::suspend() {
  leave(/*for_good=*/false);
}

void fiber::enter() {
  fiber& self = *starting_fiber;
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(nullptr, &self.caller_stack_, &self.caller_stack_bytes_);
  self.call_();
  self.call_ = nullptr;
  self.leave(/*for_good=*/true);
}

// A frame that is never left would stay poisoned.
[[gnu::no_sanitize_address]] void fiber::leave(bool for_good) {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(for_good ? nullptr : &saved, caller_stack_, caller_stack_bytes_);
  ::swapcontext(&own_, &caller_);
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(saved, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace meander
