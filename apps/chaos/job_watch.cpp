#include "apps/chaos/job_watch.hpp"

#include <algorithm>

#include <meander/source.hpp>

#include "apps/setup/remote_cluster.hpp"
#include "storage/base/disk.hpp"

namespace meander {

using namespace std::chrono_literals;

job_watch::job_watch(std::vector<http_endpoint> nodes, std::string job, std::vector<std::string> output_files)
    : nodes_(std::move(nodes)),
      job_(std::move(job)),
      output_files_(std::move(output_files)),
      seen_{.progressed_at = system_clock().now()},
      status_thread_([this](const std::stop_token& stop) { follow_status(stop); }),
      files_thread_([this](const std::stop_token& stop) { follow_files(stop); }) {}

job_watch::sighting job_watch::latest() const {
  const std::lock_guard lock(mutex_);
  return seen_;
}

void job_watch::follow_status(const std::stop_token& stop) {
  constexpr auto least_patience = 200ms;
  constexpr auto most_patience = 3000ms;
  auto patience = least_patience;
  // Every node is asked in turn, since one that is cut off may still take itself for the controller.
  for (std::size_t turn = 0; wait_for(20ms, stop); ++turn) {
    const instant asked_at = system_clock().now();
    const auto cluster = remote_cluster(nodes_[turn % nodes_.size()]).status_once(patience);
    const job_status* job = cluster ? cluster->job(job_) : nullptr;
    patience = job != nullptr ? least_patience : std::min(patience + 50ms, most_patience);
    if (job == nullptr) continue;

    const std::lock_guard lock(mutex_);
    seen_.controller = cluster->controller;
    seen_.job = *job;
    if (has_ended(job->state)) return;
    seen_.running_at = asked_at;
    std::uint64_t work = 0;
    std::uint64_t written = 0;
    for (const component_status& component : job->components) {
      work += component.total().in + component.total().out;
      if (component.sink) written += component.total().in;
    }
    if (work > most_work_) seen_.progressed_at = system_clock().now();
    most_work_ = std::max(most_work_, work);
    if (output_files_.empty()) note_output(written);
  }
}

void job_watch::follow_files(const std::stop_token& stop) {
  while (!output_files_.empty() && wait_for(5ms, stop)) {
    std::uint64_t bytes = 0;
    for (const std::string& path : output_files_) {
      if (const auto entry = system_disk().inspect(path)) bytes += entry->size;
    }
    const std::lock_guard lock(mutex_);
    note_output(bytes);
  }
}

void job_watch::note_output(std::uint64_t amount) {
  if (amount <= most_output_) return;
  const instant now = system_clock().now();
  if (most_output_ > 0) seen_.longest_gap = std::max(seen_.longest_gap, now - output_grew_at_);
  most_output_ = amount;
  output_grew_at_ = now;
}

}  // namespace meander
