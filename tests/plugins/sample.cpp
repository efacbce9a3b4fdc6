// The plug-in "sample": components for tests of whole jobs. Those that take `item` suit a `generate` source
// with the fields n and key. Some must go on reading the state that they saved in tests/system/stored.

#include <chrono>
#include <cstdint>
#include <string>

#include <meander/meander.hpp>

using namespace std::chrono_literals;

struct reading {
  std::string site;
  double cfs;
};
MEANDER_FIELDS(reading, site, cfs)

struct peak {
  double cfs = 0;
  void serialize(auto& archive, unsigned /*version*/) { archive& cfs; }
};

void new_peaks(const reading& in, meander::state<peak>& top, meander::output<reading>& out) {
  if (in.cfs <= top->cfs) return;
  top->cfs = in.cfs;
  out.emit(in);
}

struct item {
  std::int64_t n = 0;
  std::int64_t key = 0;
};
MEANDER_FIELDS(item, n, key)

struct window_total {
  std::int64_t key = 0;
  std::int64_t end = 0;
  std::int64_t sum = 0;
};
MEANDER_FIELDS(window_total, key, end, sum)

/// Sums n by key, from a key's first record until `after` later in event time or, if so told, by the clock.
struct timed_sum {
  struct options {
    std::chrono::milliseconds after = 1s;
    bool on_clock = false;
  };
  using total = meander::state<std::int64_t, std::int64_t>;

  explicit timed_sum(const options& chosen) : chosen(chosen) {}

  void process(const item& in, total& sum, meander::output<window_total>& /*out*/,
               meander::context& at) const {
    if (sum.peek() == nullptr) {
      if (chosen.on_clock) {
        sum.set_clock_timer(at.clock() + chosen.after.count());
      } else {
        sum.set_timer(at.time() == meander::no_time ? meander::end_of_time
                                                    : at.time() + chosen.after.count());
      }
    }
    *sum += in.n;
  }

  static void on_timer(meander::timer fired, total& sum, meander::output<window_total>& out) {
    out.emit({sum.key(), fired.time, *sum});
    sum.clear();
  }

  options chosen;
};
MEANDER_FIELDS(timed_sum::options, after, on_clock)

/// Replaces n by the sum of all so far.
struct sum_so_far {
  void process(const item& in, meander::output<item>& out) { out.emit({sum += in.n, in.key}); }
  void save(meander::output_archive& out) const { out << sum; }
  void restore(meander::input_archive& in) { in >> sum; }

  std::int64_t sum = 0;
};

/// Passes items on, but throws for the one whose n is `at`.
struct throw_on {
  struct options {
    std::int64_t at = 0;
    std::string exception = "standard";

    void check() const {
      if (exception == "standard" || exception == "fatal" || exception == "other") return;
      throw meander::option_error("exception", "must be standard, fatal or other");
    }
  };

  explicit throw_on(options chosen) : chosen(std::move(chosen)) {}

  item process(const item& in) const {
    if (in.n != chosen.at) return in;
    const std::string message = "refusing record " + std::to_string(in.n);
    if (chosen.exception == "fatal") throw meander::fatal_error(message);
    if (chosen.exception == "other") throw in.n;
    throw std::runtime_error(message);
  }

  options chosen;
};
MEANDER_FIELDS(throw_on::options, at, exception)

struct stamped {
  std::int64_t n = 0;
  std::int64_t stamp_ns = 0;
};
MEANDER_FIELDS(stamped, n, stamp_ns)

/// Breaks the rule that a replay repeats itself.
stamped read_system_clock(const item& in) {
  return {in.n, std::chrono::system_clock::now().time_since_epoch() / 1ns};
}

/// Takes `delay` over each item, and keeps none.
class slow_sink {
 public:
  struct options {
    std::chrono::milliseconds delay = 1ms;
  };

  explicit slow_sink(const options& chosen) : delay_(chosen.delay) {}

  void write(const item& /*in*/, meander::context& at) const { meander::wait_for(delay_, at.task().stop); }

 private:
  std::chrono::milliseconds delay_;
};
MEANDER_FIELDS(slow_sink::options, delay)

/// A live source of `count` items, `burst` at a time after each `pause`. Their key is n modulo `keys`.
class live_counter {
 public:
  struct options {
    std::int64_t count = INT64_MAX;
    std::chrono::milliseconds pause = 1ms;
    std::uint32_t burst = 1;
    std::uint32_t keys = 10;

    void check() const {
      if (burst == 0) throw meander::option_error("burst", "must be at least 1");
      if (keys == 0) throw meander::option_error("keys", "must be at least 1");
    }
  };

  explicit live_counter(const options& chosen) : chosen_(chosen) {}

  void read(meander::source_batch<item>& out) {
    if (!meander::wait_for(chosen_.pause, out.stop())) return;
    for (std::uint32_t left = chosen_.burst; left > 0 && next_ < chosen_.count && !out.full();
         --left, ++next_) {
      out.emit({next_, next_ % chosen_.keys});
    }
    if (next_ >= chosen_.count) out.finish();
  }
  std::int64_t position() const { return next_; }
  void restore(std::int64_t position) { next_ = position; }

 private:
  options chosen_;
  std::int64_t next_ = 0;
};
MEANDER_FIELDS(live_counter::options, count, pause, burst, keys)

struct addend {
  std::int64_t k = 0;
  std::int64_t v = 0;
};
MEANDER_FIELDS(addend, k, v)

struct running_total {
  std::int64_t k = 0;
  std::int64_t sum = 0;
};
MEANDER_FIELDS(running_total, k, sum)

/// Adds v times `factor` to the sum of its k, and puts that out.
struct scaled_sum {
  struct options {
    std::int64_t factor = 1;
  };

  explicit scaled_sum(const options& chosen) : factor(chosen.factor) {}

  void process(const addend& in, meander::state<std::int64_t>& sum,
               meander::output<running_total>& out) const {
    out.emit({in.k, *sum += in.v * factor});
  }

  std::int64_t factor;
};
MEANDER_FIELDS(scaled_sum::options, factor)

/// Replaces n by its key's sum so far. At the item whose n is `at`, it asks to be split into `into` tasks.
struct ask_split {
  struct options {
    std::int64_t at = 0;
    std::uint16_t into = 2;
  };

  explicit ask_split(const options& chosen) : chosen(chosen) {}

  void process(const item& in, meander::state<std::int64_t>& sum, meander::output<item>& out,
               meander::context& at) const {
    if (in.n == chosen.at)
      at.ask(meander::change::split("", chosen.into), "reached record " + std::to_string(in.n));
    out.emit({* sum += in.n, in.key});
  }

  options chosen;
};
MEANDER_FIELDS(ask_split::options, at, into)

/// Passes items on, and refuses every adaptation with its `excuse`.
struct stubborn {
  struct options {
    std::string excuse = "I like it as it is";
  };

  explicit stubborn(options chosen) : chosen(std::move(chosen)) {}

  static item process(const item& in) { return in; }
  void prepare(const meander::change& /*proposed*/) const { throw std::runtime_error(chosen.excuse); }

  options chosen;
};
MEANDER_FIELDS(stubborn::options, excuse)

MEANDER_PLUGIN(registry) {
  registry.keyed("new_peaks", &reading::site, new_peaks);
  registry.keyed<timed_sum>("timed_sum", &item::key);
  registry.sequential<sum_so_far>("sum_so_far");
  registry.function<throw_on>("throw_on");
  registry.function("read_system_clock", read_system_clock);
  registry.sink<slow_sink>("slow_sink");
  registry.source<live_counter>("live_counter");
  registry.keyed<scaled_sum>("scaled_sum", &addend::k);
  registry.keyed<ask_split>("ask_split", &item::key);
  registry.function<stubborn>("stubborn");
}
