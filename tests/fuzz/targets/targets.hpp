#pragma once

// What `./dev fuzz` feeds with bytes, and `fuzz_tests` with the seeds and with every input that it has found.

#include <string>
#include <string_view>
#include <vector>

namespace meander::fuzz {

struct target {
  std::string name;
  /// Aborts or throws if the input shows a bug.
  void (*run)(std::string_view input);
  /// Good inputs to start from. They are made by the product's own writers, so they follow its formats.
  std::vector<std::string> seeds;
};

target expression_target();
target time_target();
target csv_target();
target json_target();
target stored_target();
target wire_target();

inline std::vector<target> all_targets() {
  return {expression_target(), time_target(), csv_target(), json_target(), stored_target(), wire_target()};
}

}  // namespace meander::fuzz
