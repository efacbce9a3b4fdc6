#include "storage/base/clock.hpp"

#include <ctime>

namespace meander {
namespace {

class real_clock final : public clock {
 public:
  instant now() const override {
    return std::chrono::duration_cast<instant>(std::chrono::steady_clock::now().time_since_epoch());
  }

  std::int64_t wall_ms() const override {
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(since_1970).count();
  }

  duration thread_time() const override {
    timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + duration(used.tv_nsec / 1000);
  }
};

}  // namespace

const clock& system_clock() {
  static const real_clock instance;
  return instance;
}

}  // namespace meander
