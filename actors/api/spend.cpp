#include <meander/spend.hpp>

#include <ctime>

namespace meander {
namespace {

std::chrono::nanoseconds thread_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace

void spend(std::chrono::microseconds work) {
  if (std::chrono::microseconds* const simulated = detail::simulated_spending()) {
    *simulated += work;
    return;
  }
  for (const auto until = thread_time() + work; thread_time() < until;) {
  }
}

std::chrono::microseconds*& detail::simulated_spending() {
  thread_local std::chrono::microseconds* total = nullptr;
  return total;
}

}  // namespace meander
