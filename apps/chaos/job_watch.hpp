#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "actors/stream/job/status.hpp"
#include "apps/client/http_client.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Follows a job and its output files from threads of its own, so that a node that hangs delays no fault.
class job_watch {
 public:
  struct sighting {
    std::string controller;
    std::optional<job_status> job;
    /// The job had certainly not ended at this time.
    instant running_at{};
    instant progressed_at{};
    /// Between two growths of the output: of the files, or without any, of the sinks' counts.
    duration longest_gap{0};
  };

  job_watch(std::vector<http_endpoint> nodes, std::string job, std::vector<std::string> output_files);

  sighting latest() const;

 private:
  void follow_status(const std::stop_token& stop);
  void follow_files(const std::stop_token& stop);
  /// Requires mutex_.
  void note_output(std::uint64_t amount);

  std::vector<http_endpoint> nodes_;
  std::string job_;
  std::vector<std::string> output_files_;

  mutable std::mutex mutex_;
  sighting seen_;
  std::uint64_t most_work_ = 0;
  std::uint64_t most_output_ = 0;
  instant output_grew_at_{};

  std::jthread status_thread_;
  std::jthread files_thread_;
};

}  // namespace meander
