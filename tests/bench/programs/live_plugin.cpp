// Live sources for latency.py and soak.py, and the components that measure latency.

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "keyed_sum.hpp"

namespace meander::bench {
namespace {

/// CLOCK_MONOTONIC, which all processes of a machine share.
std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Says when each record is due, whether or not the job keeps up.
struct timetable {
  std::int64_t start_ns = 0;
  std::int64_t records_per_second = 1;

  std::int64_t due_ns(std::int64_t n) const { return start_ns + n * 1'000'000'000 / records_per_second; }
};

}  // namespace

struct probe {
  std::int64_t n;
  std::int64_t key;
  std::int64_t due_ns;  ///< 0 during the warm-up.
  std::int64_t text_bytes;
  std::int64_t visits;
};
MEANDER_FIELDS(probe, n, key, due_ns, text_bytes, visits)

/// Warms the job up until the file `cue` exists, and then emits `count` records that say when they were due.
/// Its keys follow BallastedSum in workloads.py.
class probes {
 public:
  struct options {
    std::int64_t records_per_second = 1;
    std::int64_t count = 0;
    std::string cue;
    std::int64_t ballast_keys = 0;
    std::int64_t text_bytes = 0;
    std::int64_t visit_every = 1;
    std::int64_t visit_stride = 1;
  };

  explicit probes(options chosen) : options_(std::move(chosen)) {}

  void read(source_batch<probe>& out) {
    if (next_ == 0) times_ = {monotonic_ns(), options_.records_per_second};
    if (!end_ && std::filesystem::exists(options_.cue)) {
      // A backlog from making the state is no part of the measurement.
      times_.start_ns += std::max<std::int64_t>(0, monotonic_ns() - times_.due_ns(next_));
      end_ = next_ + options_.count;
    }
    std::this_thread::sleep_for(std::chrono::nanoseconds(times_.due_ns(next_) - monotonic_ns()));
    const std::int64_t now_ns = monotonic_ns();
    for (; next_ != end_ && times_.due_ns(next_) <= now_ns && !out.full(); ++next_) {
      out.emit({next_, key_at(next_), end_ ? times_.due_ns(next_) : 0,
                next_ < options_.ballast_keys ? options_.text_bytes : 0, 0});
    }
    if (next_ == end_) out.finish();
  }
  std::int64_t position() const { return next_; }
  static void restore(std::int64_t position) {
    if (position != 0) throw fatal_error("the source was restarted, which spoils the measurement");
  }

 private:
  std::int64_t key_at(std::int64_t n) const {
    const std::int64_t ballast = options_.ballast_keys;
    constexpr auto first = static_cast<std::int64_t>(key_count);
    if (n < ballast) return first + n;
    if (ballast > 0 && n % options_.visit_every == 0) return first + n * options_.visit_stride % ballast;
    return entry_at(static_cast<std::uint64_t>(n)).key;
  }

  options options_;
  timetable times_;
  std::int64_t next_ = 0;
  std::optional<std::int64_t> end_;
};
MEANDER_FIELDS(probes::options, records_per_second, count, cue, ballast_keys, text_bytes, visit_every,
               visit_stride)

struct visited {
  std::int64_t visits = 0;
  std::string text;
};
MEANDER_FIELDS(visited, visits, text)

/// Counts each key's records, and keeps a text of the length that its first one asks for.
inline void count_visit(const probe& in, state<visited>& key, output<probe>& out) {
  if (key->visits++ == 0) key->text.assign(static_cast<std::size_t>(in.text_bytes), '.');
  out.emit({in.n, in.key, in.due_ns, static_cast<std::int64_t>(key->text.size()), key->visits});
}

/// Checks each record's place and result. At the end it writes a histogram of their latencies to `report`: on
/// each line a bucket's upper bound in microseconds, and its count.
class stopwatch {
 public:
  struct options {
    std::string report;
    std::int64_t text_bytes = 0;
  };

  explicit stopwatch(options chosen) : options_(std::move(chosen)) {}

  void write(const probe& in) {
    if (in.due_ns != 0) ++slot(buckets_, (monotonic_ns() - in.due_ns) / (1000 * bucket_us));
    if (in.n != next_) {
      throw fatal_error("record " + std::to_string(in.n) + " came in place of " + std::to_string(next_));
    }
    const std::int64_t text_bytes = std::cmp_less(in.key, key_count) ? 0 : options_.text_bytes;
    if (in.visits != ++slot(visits_, in.key) || in.text_bytes != text_bytes) {
      throw fatal_error("record " + std::to_string(in.n) + " has a wrong result");
    }
    ++next_;
  }
  void finish() const {
    std::ofstream file(options_.report);
    for (std::size_t index = 0; index < buckets_.size(); ++index) {
      if (buckets_[index] > 0) file << (index + 1) * bucket_us << ' ' << buckets_[index] << '\n';
    }
    if (!file.flush()) throw fatal_error("cannot write " + options_.report);
  }

 private:
  static constexpr std::int64_t bucket_us = 10;

  static std::int64_t& slot(std::vector<std::int64_t>& counts, std::int64_t index) {
    if (index < 0) throw fatal_error("a record has a negative key or latency");
    const auto at = static_cast<std::size_t>(index);
    if (at >= counts.size()) counts.resize(at + 1);
    return counts[at];
  }

  options options_;
  std::int64_t next_ = 0;
  std::vector<std::int64_t> visits_;
  std::vector<std::int64_t> buckets_;
};
MEANDER_FIELDS(stopwatch::options, report, text_bytes)

/// Emits `count` entries, as fast as it can until the file `cue` exists. That file holds the time at which
/// the first was due, so the timetable outlasts a restart. An entry's event time is its place in the
/// timetable.
class cued_entries {
 public:
  struct options {
    std::int64_t records_per_second = 1;
    std::int64_t count = 0;
    std::int64_t keys = 1;
    std::string cue;
  };
  static constexpr event_time_rule event_time{};

  explicit cued_entries(options chosen) : options_(std::move(chosen)) {}

  void read(source_batch<entry>& out) {
    const timetable event_times{0, options_.records_per_second};
    if (std::int64_t found = 0; !start_ns_ && std::ifstream(options_.cue) >> found) start_ns_ = found;
    if (start_ns_ && !wait_for(pause, out.stop())) return;
    const std::int64_t elapsed_ns = start_ns_ ? monotonic_ns() - *start_ns_ : INT64_MAX;
    for (; next_ < options_.count && event_times.due_ns(next_) <= elapsed_ns && !out.full(); ++next_) {
      out.emit({next_ % options_.keys, next_}, event_times.due_ns(next_) / 1'000'000);
    }
    if (next_ == options_.count) out.finish();
  }
  std::int64_t position() const { return next_; }
  void restore(std::int64_t position) { next_ = position; }

 private:
  static constexpr std::chrono::milliseconds pause{20};

  options options_;
  std::optional<std::int64_t> start_ns_;
  std::int64_t next_ = 0;
};
MEANDER_FIELDS(cued_entries::options, records_per_second, count, keys, cue)

}  // namespace meander::bench

MEANDER_PLUGIN(registry) {
  using namespace meander::bench;
  registry.source<probes>("probes");
  registry.keyed("count_visit", &probe::key, count_visit);
  registry.sink<stopwatch>("stopwatch");
  registry.source<cued_entries>("cued_entries");
}
