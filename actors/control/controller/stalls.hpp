#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "actors/control/cluster_state.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Notices the jobs in which nothing has moved for a while, whatever the cause.
class stall_watch {
 public:
  /// Longer than any failover, and than most steps.
  static constexpr duration patience = std::chrono::seconds(10);

  void observe(const job_record& job, const cluster_state& cluster, instant now);
  void forget(const std::string& job) { jobs_.erase(job); }

  /// What a job that stands still waits for. Empty if it moves, or merely has no input.
  std::string explain(const job_record& job, const cluster_state& cluster, instant now) const;

 private:
  struct sighting {
    std::uint64_t fingerprint = 0;
    instant since{0};
  };

  std::map<std::string, sighting> jobs_;
};

}  // namespace meander
