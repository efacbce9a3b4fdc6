#include "routing.hpp"

#include <algorithm>
#include <cmath>

namespace meander::flood {
namespace {

/// `time_ms` is counted from the last reading.
double flow_at(const hydrograph& readings, double time_ms) {
  const auto since_last = [&](const flow_sample& each) {
    return static_cast<double>(each.time - readings.back().time);
  };
  const auto later = std::ranges::upper_bound(readings, time_ms, {}, since_last);
  if (later == readings.begin()) return later->flow;
  const flow_sample& earlier = *std::prev(later);
  if (later == readings.end()) return earlier.flow;
  return std::lerp(earlier.flow, later->flow,
                   (time_ms - since_last(earlier)) / static_cast<double>(later->time - earlier.time));
}

}  // namespace

routing_system forecast_system(const river_reach& reach, const hydrograph& readings) {
  const std::vector<double> zeros(reach.cells + 1);
  routing_system system{zeros, zeros, zeros, zeros};
  for (std::size_t point = 0; point <= reach.cells; ++point) {
    const double coupling = reach.diffusivity * reach.age_s(point) / (reach.cell_m() * reach.cell_m());
    // The river leaves the reach freely: the point beyond the last mirrors the one before it.
    const bool is_last = point == reach.cells;
    system.lower[point] = is_last ? -2 * coupling : 0 - coupling;
    system.diagonal[point] = 1 + 2 * coupling;
    system.upper[point] = is_last ? 0 : 0 - coupling;
    system.rhs[point] =
        flow_at(readings, static_cast<double>(reach.horizon.count()) - 1000 * reach.age_s(point));
  }
  return system;
}

void forget_passed(const river_reach& reach, hydrograph& readings) {
  const double travel_ms = 1000 * reach.age_s(reach.cells);
  while (readings.size() > 1 && static_cast<double>(readings.back().time - readings[1].time) >= travel_ms)
    readings.pop_front();
}

}  // namespace meander::flood
