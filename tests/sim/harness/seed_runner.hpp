#pragma once

// What the simulators' programs share: a range of seeds from the command line, run on all cores.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace meander::test {

struct seed_range {
  std::uint64_t count = 0;
  std::uint64_t first = 1;
  std::uint64_t threads = std::thread::hardware_concurrency();
};

/// From COUNT [FIRST_SEED [THREADS]].
inline std::optional<seed_range> read_seed_range(const std::vector<std::string>& arguments) {
  const auto is_number = [](const std::string& text) {
    return !text.empty() && text.size() < 19 && text.find_first_not_of("0123456789") == std::string::npos;
  };
  if (arguments.empty() || arguments.size() > 3 || !std::ranges::all_of(arguments, is_number))
    return std::nullopt;
  seed_range seeds{std::stoull(arguments[0])};
  if (arguments.size() > 1) seeds.first = std::stoull(arguments[1]);
  if (arguments.size() > 2) seeds.threads = std::stoull(arguments[2]);
  return seeds;
}

/// `take` gets each seed with its outcome, one at a time, and says whether to go on. Returns the seconds
/// taken.
double run_seeds(const seed_range& seeds, const auto& run, const auto& take) {
  const auto start = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> next = seeds.first;
  std::atomic<bool> goes_on = true;
  std::mutex mutex;
  const auto work = [&] {
    for (std::uint64_t seed = next++; seed < seeds.first + seeds.count && goes_on; seed = next++) {
      const auto outcome = run(seed);
      const std::lock_guard lock(mutex);
      if (!take(seed, outcome)) goes_on = false;
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() < std::max<std::uint64_t>(seeds.threads, 1)) workers.emplace_back(work);
  workers.clear();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace meander::test
