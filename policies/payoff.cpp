#include "payoff.hpp"

#include <meander/option_types.hpp>

namespace meander::policies {

option_help horizon_help() {
  return {"horizon", "the time in which a change must repay its cost; 60s by default"};
}

void check_horizon(std::chrono::milliseconds horizon) {
  if (horizon < std::chrono::seconds(1)) throw option_error("horizon", "must be at least 1s");
}

void check_window(std::chrono::milliseconds window) {
  if (window < std::chrono::milliseconds(500) || window > std::chrono::seconds(50))
    throw option_error("window", "must be from 500ms to 50s");
}

bool pays_off(double before, double after, double cost_seconds, std::chrono::milliseconds horizon) {
  constexpr double least_gain = 1.1;
  return after >= least_gain * before &&
         std::chrono::duration<double>(horizon).count() * (1 - before / after) > cost_seconds;
}

}  // namespace meander::policies
