#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "actors/stream/job/status.hpp"
#include "apps/chaos/scenario.hpp"
#include "apps/client/http_client.hpp"

namespace meander {

struct adaptation_outcome {
  timed_change planned;
  /// As last seen in the job's history. Its AID is 0 if the controller never queued it.
  adaptation_entry entry;
};

/// Asks for a schedule's adaptations from a thread of its own, so that a lost controller delays no fault.
class reshaper {
 public:
  /// The schedule's times count from `start`.
  reshaper(std::vector<http_endpoint> nodes, std::string job, const std::vector<timed_change>& schedule,
           instant start);

  /// What has happened since the last call, as lines for the timeline.
  std::vector<std::string> news(const job_status& seen);
  std::vector<adaptation_outcome> outcomes() const;

 private:
  void ask_all(const std::stop_token& stop);
  /// Fails as `unavailable` only once a stop is requested.
  result<std::uint64_t> ask(std::size_t index, const std::stop_token& stop) const;

  std::vector<http_endpoint> nodes_;
  std::string job_;
  instant start_;

  mutable std::mutex mutex_;  ///< Guards the entries of outcomes_, and news_.
  std::vector<adaptation_outcome> outcomes_;
  std::vector<std::string> news_;

  std::jthread thread_;
};

}  // namespace meander
