// The plug-in "gate". A job with a gate before its last record cannot end until the test lets it, so a fault
// strikes a running job however slow the machine is.

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <string>

#include <meander/meander.hpp>

struct numbered {
  std::int64_t n = 0;
  std::int64_t key = 0;
};
MEANDER_FIELDS(numbered, n, key)

/// Passes records on, but holds the one whose n is `at` until the file `key_file` exists.
struct gate {
  struct options {
    std::int64_t at = 0;
    std::string key_file;
  };

  explicit gate(options chosen) : chosen(std::move(chosen)) {}

  numbered process(const numbered& in, meander::context& at) const {
    while (in.n == chosen.at && ::access(chosen.key_file.c_str(), F_OK) != 0) {
      if (!meander::wait_for(std::chrono::milliseconds(5), at.task().stop)) break;
    }
    return in;
  }

  options chosen;
};
MEANDER_FIELDS(gate::options, at, key_file)

MEANDER_PLUGIN(registry) {
  registry.function<gate>("gate");
}
