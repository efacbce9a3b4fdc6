#include <meander/meander.hpp>

struct number {
  std::int64_t n;
};
MEANDER_FIELDS(number, n)

MEANDER_PLUGIN(registry) {
  registry.function("square", [](const number& in) { return number{in.n * in.n}; });
}
