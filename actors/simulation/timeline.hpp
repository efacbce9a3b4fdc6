#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <random>

#include "actors/runtime/actor_host.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Random choices that follow from a seed alone, whatever the standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }
  /// In [0, count).
  std::uint64_t below(std::uint64_t count) { return next() % count; }
  /// In [least, most].
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(below(static_cast<std::uint64_t>(most - least) + 1));
  }
  duration between(duration least, duration most) { return duration(between(least.count(), most.count())); }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  const auto& pick(const auto& choices) { return *(std::begin(choices) + below(std::size(choices))); }

 private:
  std::mt19937_64 engine_;
};

/// Simulated time, and the one thread on which everything happens. Actors with mail run in a random order
/// and take no time unless they spend() it; the clock moves on to the next event only when none has any.
class timeline final : public clock {
 public:
  explicit timeline(std::uint64_t seed) : dice_(seed) {}

  /// Within an actor, it includes what that has spent.
  instant now() const override { return now_ + spent(); }
  duration thread_time() const override { return turn_.used_before + spent_; }
  std::int64_t wall_ms() const override;

  /// How the machine of the actor that is running turns its work into time.
  struct turn {
    duration used_before{0};
    /// Until a processor is free, and how much longer work takes for sharing that with other programs.
    duration wait{0};
    double stretch = 1;
  };
  void begin_turn(const turn& next) {
    turn_ = next;
    ++turns_;
  }
  /// How many have begun. The tasks of a stage handle many letters in one.
  std::uint64_t turns() const { return turns_; }

  dice& random() { return dice_; }
  stepped_host& actors() { return *actors_; }
  /// Events due at the same time happen in the order given.
  void after(duration delay, std::function<void()> event);

  /// Returns as soon as `done` holds, which is asked whenever the actors are at rest, or false at `deadline`.
  bool run_until(const std::function<bool()>& done, instant deadline);
  /// Lets the actors handle the mail that they have.
  void settle();
  /// What the actor that is running has spent on the letter at hand.
  duration spent() const {
    return spent_.count() == 0 ? spent_
                               : turn_.wait + std::chrono::duration_cast<duration>(spent_ * turn_.stretch);
  }

  /// Folds a delivery into the fingerprint, by which two runs can be compared, and shows it to the observer.
  void note(const envelope& letter);
  void observe(std::function<void(const envelope&)> observer) { observer_ = std::move(observer); }
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  dice dice_;
  instant now_{0};
  duration spent_{0};
  turn turn_;
  std::uint64_t turns_ = 0;
  std::uint64_t fingerprint_ = 0;
  std::function<void(const envelope&)> observer_;
  std::unique_ptr<stepped_host> actors_ = make_stepped_host();
  std::multimap<instant, std::function<void()>> events_;
};

}  // namespace meander
