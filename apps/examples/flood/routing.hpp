#pragma once

// Flood routing by the linear diffusive wave, dQ/dt + c dQ/dx = D d2Q/dx2, in the reach below a gauge.
//
// The scheme is semi-Lagrangian and implicit. Water at x has travelled for x / c since it passed the gauge,
// so the gauge's history gives the advection exactly. The diffusion over that time is one backward Euler
// step:
//
//     Q(x) - D (x / c) Q''(x) = gauge(t - x / c)
//
// That is stable for any cell size, and spreads a wave by the variance of the exact solution. A forecast
// needs no earlier one, so any number can be solved at once.

#include <chrono>
#include <cstddef>
#include <deque>
#include <vector>

#include <meander/step.hpp>

namespace meander::flood {

struct river_reach {
  double length_km = 10;
  std::size_t cells = 200;
  /// The wave's speed, in m/s.
  double celerity = 1.5;
  /// In m2/s.
  double diffusivity = 200;
  /// How far ahead to forecast.
  std::chrono::milliseconds horizon = std::chrono::hours(1);

  double cell_m() const { return 1000 * length_km / static_cast<double>(cells); }
  /// How long before the forecast's time the water at a point passed the gauge.
  double age_s(std::size_t point) const { return static_cast<double>(point) * cell_m() / celerity; }
};

struct flow_sample {
  timestamp time = 0;
  double flow = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive& time& flow; }
};

/// A gauge's readings, by rising time.
using hydrograph = std::deque<flow_sample>;

struct routing_system {
  std::vector<double> lower;
  std::vector<double> diagonal;
  std::vector<double> upper;
  std::vector<double> rhs;
};

/// The system for the flow at the cells + 1 points from the gauge down, one horizon after the last reading.
/// Before the first reading and after the last, the gauge is taken to be steady.
routing_system forecast_system(const river_reach& reach, const hydrograph& readings);

/// Drops the readings whose water has left the reach.
void forget_passed(const river_reach& reach, hydrograph& readings);

}  // namespace meander::flood
