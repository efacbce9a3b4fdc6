// A plug-in with a parallel module, and what makes and checks its records.

#include "tests/support/modules.hpp"

namespace {

using meander::test::series;
using meander::test::totals;

struct order {
  std::int64_t id = 0;
  std::int64_t size = 0;
  std::int64_t micros = 0;
};
MEANDER_FIELDS(order, id, size, micros)

struct summary {
  std::int64_t id = 0;
  std::int64_t last = 0;
};
MEANDER_FIELDS(summary, id, last)

}  // namespace

MEANDER_PLUGIN(registry) {
  registry.function("ones", [](const order& in) {
    return series{in.id, std::vector<std::int64_t>(in.size, 1), in.micros};
  });
  registry.add(meander::test::running_totals());
  registry.function("last_total", [](const totals& in) { return summary{in.id, in.totals.back()}; });
}
