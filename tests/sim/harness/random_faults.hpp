#pragma once

#include <string>
#include <vector>

#include "actors/runtime/faults/fault.hpp"
#include "actors/simulation/simulated_cluster.hpp"

namespace meander::test {

/// Draws faults that a job must survive, but for `corrupt`, on which it may also stop loudly.
class fault_source {
 public:
  fault_source(dice& random, const simulation_settings& cluster, std::size_t replicas);

  /// `seen` is the cluster's present status, if it has one.
  fault next(const result<cluster_status>& seen);
  /// A copy of a folder or of the store, to go back to.
  fault next_snapshot();
  fault next_crash();
  fault next_crash_in_adaptation();
  bool only_kills() const { return only_kills_; }

 private:
  std::string any_node();
  /// An old folder, a cut log, an old store, a stranger or a failing replica.
  fault next_mishap(fault blow);
  bool store_survives_loss_of(const std::string& node, const result<cluster_status>& seen) const;

  dice& random_;
  simulation_settings cluster_;
  /// How many more disks can be lost.
  std::size_t losses_left_;
  std::vector<std::string> snapshots_;
  bool only_kills_;
  bool may_corrupt_;
};

std::string describe(const fault& blow);

}  // namespace meander::test
