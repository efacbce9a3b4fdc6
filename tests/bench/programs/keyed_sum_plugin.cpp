#include "keyed_sum.hpp"

namespace meander::bench {

/// A `generator` whose count comes from the job file.
class entries {
 public:
  struct options {
    std::uint64_t count = 0;
  };
  static constexpr bool repeatable = true;

  explicit entries(const options& chosen) : count_(chosen.count) {}

  void read(source_batch<entry>& out) {
    for (; next_ < count_ && !out.full(); ++next_) out.emit(entry_at(next_));
    if (next_ == count_) out.finish();
  }
  std::uint64_t position() const { return next_; }
  void restore(std::uint64_t position) { next_ = position; }

 private:
  std::uint64_t count_;
  std::uint64_t next_ = 0;
};
MEANDER_FIELDS(entries::options, count)

}  // namespace meander::bench

MEANDER_PLUGIN(registry) {
  using namespace meander::bench;
  registry.source<entries>("entries");
  registry.keyed("add_up", &entry::key, add_up);
  registry.sink<tally>("tally");
}
