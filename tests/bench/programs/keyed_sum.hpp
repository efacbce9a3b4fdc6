#pragma once

// The keyed sum through the typed API: records (key, 1), a running sum for each key, and a counting sink.

#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include <meander/meander.hpp>

namespace meander::bench {

inline constexpr std::uint64_t key_count = 100'000;

struct entry {
  std::int64_t key;
  std::int64_t amount;
};
MEANDER_FIELDS(entry, key, amount)

inline entry entry_at(std::uint64_t n) {
  return {static_cast<std::int64_t>(((n * 0x9E3779B97F4A7C15) >> 32) % key_count), 1};
}

inline void add_up(const entry& in, state<std::int64_t>& sum, output<entry>& out) {
  out.emit({in.key, *sum += in.amount});
}

/// Counts and sums its input. It appends a line of JSON to `report` at its first result, at each checkpoint
/// and at the end.
class tally {
 public:
  struct options {
    std::string report;
    double records_per_second = 0;  ///< Makes the sink this slow; 0 for no limit.
  };

  explicit tally(options chosen) : options_(std::move(chosen)) {}

  void write(const entry& in) {
    ++records_;
    sum_ += in.amount;
  }
  void flush() {
    if (flushed_ == 0) report("first");
    const auto fresh = static_cast<double>(records_ - std::exchange(flushed_, records_));
    if (options_.records_per_second > 0) {
      std::this_thread::sleep_for(std::chrono::duration<double>(fresh / options_.records_per_second));
    }
  }
  void finish() const { report("end"); }

  void save(output_archive& out) const {
    out << records_ << sum_;
    report("checkpoint");
  }
  void restore(input_archive& in) {
    in >> records_ >> sum_;
    flushed_ = records_;
  }

 private:
  void report(const char* event) const {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    std::ofstream file(options_.report, std::ios::app);
    file << R"({"event":")" << event << R"(","monotonic_ns":)" << now.count() << R"(,"records":)" << records_
         << R"(,"sum":)" << sum_ << "}\n";
    if (!file.flush()) throw fatal_error("cannot write " + options_.report);
  }

  options options_;
  std::int64_t records_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t flushed_ = 0;
};
MEANDER_FIELDS(tally::options, report, records_per_second)

}  // namespace meander::bench
