#pragma once

#include <string>

#include "actors/protocol/fault.hpp"
#include "actors/simulation/simulated_cluster.hpp"

namespace meander::test {

/// Draws faults that a job must survive, but for `corrupt`, on which it may also stop loudly.
class fault_source {
 public:
  fault_source(dice& random, const simulation_settings& cluster, std::size_t replicas);

  fault next();
  fault next_crash();
  fault next_crash_in_adaptation();
  bool only_kills() const { return only_kills_; }

 private:
  std::string any_node();

  dice& random_;
  simulation_settings cluster_;
  /// How many more disks can be lost.
  std::size_t wipes_left_;
  bool only_kills_;
  bool may_corrupt_;
};

std::string describe(const fault& blow);

}  // namespace meander::test
