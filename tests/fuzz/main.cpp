// The entry points of libFuzzer. MEANDER_FUZZ_TARGET names the target, whose seeds go into the corpus folder,
// which is the last argument. Without that variable the program lists the targets.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/fuzz/targets/targets.hpp"

namespace {

void (*run_target)(std::string_view input) = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const char* name = std::getenv("MEANDER_FUZZ_TARGET");
  for (const auto& target : meander::fuzz::all_targets()) {
    if (name == nullptr) std::cout << target.name << std::endl;
    if (name == nullptr || target.name != name) continue;
    run_target = target.run;
    const std::string corpus = (*arguments)[*count - 1];
    for (std::size_t seed = 0; seed < target.seeds.size(); ++seed)
      std::ofstream(corpus + "/seed-" + std::to_string(seed), std::ios::binary) << target.seeds[seed];
  }
  if (run_target == nullptr) std::exit(name == nullptr ? 0 : 2);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  run_target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
