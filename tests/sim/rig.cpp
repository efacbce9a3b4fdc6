#include "tests/sim/rig.hpp"

#include <meander/meander.hpp>

namespace meander::test {

struct key_and_value {
  std::int64_t k = 0;
  std::int64_t v = 0;
};
MEANDER_FIELDS(key_and_value, k, v)

namespace {

struct falls_silent {
  static constexpr event_time_rule event_time{};

  void read(source_batch<key_and_value>& out) {
    for (; next < 3 && !out.full(); ++next) out.emit({next, next}, next);
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  std::int64_t next = 0;
};

struct falls_idle : falls_silent {
  static constexpr event_time_rule event_time{.idle_after = 500ms};
};

}  // namespace

std::shared_ptr<const installed_types> rig_types(outside_world& outside) {
  auto installed = std::make_shared<installed_types>(*simulation_types(outside));
  registry types(installed->types);
  types.source("falls_silent", falls_silent{});
  types.source("falls_idle", falls_idle{});
  return installed;
}

}  // namespace meander::test
