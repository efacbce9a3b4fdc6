#include "actors/control/node/monotonic_counts.hpp"

#include <algorithm>

namespace meander {
namespace {

using counter = std::uint64_t record_counts::*;

/// Each share starts from what was shown for it, and gains towards its true count only as far as the total
/// has risen. So no share falls, and the total is the true one or the last that was shown.
void keep_rising(const component_status& before, component_status& now, counter which) {
  std::vector<std::uint64_t> shares(now.tasks.size() / now.copies);
  for (std::size_t task = 0; task < before.tasks.size(); task += before.copies)
    shares[task / before.copies % shares.size()] += before.tasks[task].counts.*which;
  const std::uint64_t shown_total = before.total().*which;
  std::uint64_t rise = std::max(now.total().*which, shown_total) - shown_total;
  for (std::size_t task = 0; task < now.tasks.size(); ++task) {
    std::uint64_t& count = now.tasks[task].counts.*which;
    if (task % now.copies != 0) {
      if (before.tasks.size() == now.tasks.size()) count = std::max(count, before.tasks[task].counts.*which);
      continue;
    }
    const std::uint64_t shown = shares[task / now.copies];
    const std::uint64_t gain = std::min(rise, std::max(count, shown) - shown);
    count = shown + gain;
    rise -= gain;
  }
}

void keep_rising(const component_status& before, component_status& now) {
  if (now.tasks.size() < now.copies) return;
  for (const counter which :
       {&record_counts::in, &record_counts::out, &record_counts::rejected, &record_counts::late}) {
    keep_rising(before, now, which);
  }
  for (std::size_t task = 0; task < std::min(before.tasks.size(), now.tasks.size()); ++task)
    now.tasks[task].restarts = std::max(now.tasks[task].restarts, before.tasks[task].restarts);
}

}  // namespace

void monotonic_counts::apply(cluster_status& latest) {
  const auto earlier = std::exchange(jobs_, {});
  for (job_status& job : latest.jobs) {
    if (const auto shown = earlier.find(job.name); shown != earlier.end() && shown->second.run == job.run) {
      for (const component_status& before : shown->second.components) {
        const auto same = std::ranges::find(job.components, before.name, &component_status::name);
        if (same != job.components.end()) keep_rising(before, *same);
      }
    }
    jobs_[job.name] = {job.run, job.components};
  }
}

}  // namespace meander
