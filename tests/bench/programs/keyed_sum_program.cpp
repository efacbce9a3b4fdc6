#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "keyed_sum.hpp"

namespace meander::bench {
namespace {

constexpr const char* usage =
    "usage: keyed_sum run COUNT REPORT SINK_RATE   runs the job; a SINK_RATE of 0 is no limit\n"
    "       keyed_sum expect COUNT                 prints the sum that the sink must report\n";

bool run_keyed_sum(std::uint64_t count, const tally::options& sink) {
  job sums("keyed_sum");
  sums.set({"checkpoint_interval", std::chrono::seconds(1)});
  sums.source("numbers", generator(count, [](std::uint64_t n) { return entry_at(n); }))
      .keyed("sums", &entry::key, add_up)
      .tasks(2)
      .sink("out", tally(sink));
  return sums.run().finished;
}

/// The same work as a plain loop.
std::int64_t expected_sum(std::uint64_t count) {
  std::vector<std::int64_t> sums(key_count);
  std::int64_t total = 0;
  for (std::uint64_t n = 0; n < count; ++n) {
    const entry in = entry_at(n);
    total += sums[in.key] += in.amount;
  }
  return total;
}

int obey(const std::vector<std::string>& words) {
  if (words.size() == 4 && words[0] == "run") {
    return run_keyed_sum(std::stoull(words[1]), {words[2], std::stod(words[3])}) ? 0 : 1;
  }
  if (words.size() == 2 && words[0] == "expect") {
    std::cout << expected_sum(std::stoull(words[1])) << '\n';
    return 0;
  }
  std::cerr << usage;
  return 2;
}

}  // namespace
}  // namespace meander::bench

int main(int count, char** words) {
  try {
    return meander::bench::obey({words + 1, words + count});
  } catch (const std::exception& error) {
    std::cerr << "keyed_sum: " << error.what() << '\n';
    return 1;
  }
}
