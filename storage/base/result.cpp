#include "storage/base/result.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace meander {

void broken_invariant(const char* claim, const char* file, int line) {
  fmt::print(stderr, "meander: bug at {}:{}: expected that {}\n", file, line, claim);
  std::abort();
}

}  // namespace meander
