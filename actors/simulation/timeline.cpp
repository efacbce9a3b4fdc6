#include "actors/simulation/timeline.hpp"

#include <algorithm>
#include <stdexcept>

#include <meander/spend.hpp>

namespace meander {

std::int64_t timeline::wall_ms() const {
  constexpr std::int64_t start_of_2020 = 1'577'836'800'000;
  return start_of_2020 + std::chrono::duration_cast<std::chrono::milliseconds>(now()).count();
}

void timeline::after(duration delay, std::function<void()> event) {
  events_.emplace(now() + std::max(delay, duration(0)), std::move(event));
}

bool timeline::run_until(const std::function<bool()>& done, instant deadline) {
  for (settle(); !done(); settle()) {
    if (events_.empty() || events_.begin()->first > deadline) {
      now_ = std::max(now_, deadline);
      return false;
    }
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  return true;
}

void timeline::settle() {
  constexpr std::uint64_t most_messages_at_one_instant = 50'000'000;
  for (std::uint64_t handled = 0; actors_->runnable() > 0; ++handled) {
    if (handled == most_messages_at_one_instant) {
      throw std::runtime_error("the simulated actors never come to rest; an endless source needs a `rate`");
    }
    detail::simulated_spending() = &spent_;
    actors_->run(dice_.below(actors_->runnable()));
    detail::simulated_spending() = nullptr;
    spent_ = {};
  }
}

void timeline::note(const envelope& letter) {
  if (observer_) observer_(letter);
  const std::uint64_t happening = letter.to.node ^ letter.content.type().hash_code();
  constexpr std::uint64_t odd_multiplier = 0x9E3779B97F4A7C15;
  fingerprint_ = (fingerprint_ ^ happening) * odd_multiplier + static_cast<std::uint64_t>(now_.count());
}

}  // namespace meander
