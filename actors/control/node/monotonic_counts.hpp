#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "actors/stream/job/status.hpp"

namespace meander {

/// Keeps the counters that one node shows from falling within a job's run. The controller's own can: a new
/// one knows a lost task only as of its last checkpoint, and new tasks begin a little behind the old.
///
/// What is shown catches up with the true counts as soon as those have passed it.
class monotonic_counts {
 public:
  void apply(cluster_status& latest);

 private:
  struct shown_job {
    std::pair<std::uint64_t, std::uint32_t> run;
    std::vector<component_status> components;
  };

  std::map<std::string, shown_job> jobs_;
};

}  // namespace meander
