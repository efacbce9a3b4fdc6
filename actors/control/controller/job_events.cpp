#include "actors/control/controller/job_events.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace meander {
namespace {

job_event event_of_end(const job_record& job) {
  if (!job.reason.empty()) {
    return {log_level::warning, "job_ended", fmt::format("job '{}' has ended: {}", job.name, job.reason)};
  }
  const char* how = job.phase == job_phase::finished  ? "finished"
                    : job.phase == job_phase::stopped ? "stopped"
                                                      : "been cancelled";
  return {log_level::info, "job_ended", fmt::format("job '{}' has {}", job.name, how)};
}

void add_restarts(const job_record& before, const job_record& after, std::vector<job_event>& news) {
  for (std::size_t part = 0; part < std::min(before.components.size(), after.components.size()); ++part) {
    const auto& earlier = before.components[part].tasks;
    const component_plan& component = after.components[part];
    for (std::size_t index = 0; index < component.tasks.size(); ++index) {
      const task_plan& task = component.tasks[index];
      const auto same = std::ranges::find(earlier, task.serial, &task_plan::serial);
      if (same == earlier.end() || same->restarts >= task.restarts) continue;
      news.push_back({log_level::warning, "task_restarted",
                      fmt::format("job '{}': task {}/{} starts again from step {}", after.name,
                                  component.name, index, after.stable)});
    }
  }
}

void add_adaptations(const job_record& before, const job_record& after, std::vector<job_event>& news) {
  for (const adaptation_entry& entry : after.history) {
    if (!entry.is_past_adaptation()) continue;
    const auto same = std::ranges::find(before.history, entry.aid, &adaptation_entry::aid);
    if (same != before.history.end() && same->has_ended()) continue;
    const bool committed = entry.state == adaptation_entry::outcome::committed;
    news.push_back(
        {log_level::info, "adaptation_ended",
         fmt::format("job '{}': adaptation {} ({}), asked by {}, {}", after.name, entry.aid, entry.what,
                     entry.who, committed ? "is committed" : "was not made: " + entry.detail)});
  }
}

}  // namespace

std::vector<job_event> events_between(const job_record* before, const job_record& after) {
  const bool was_active = before != nullptr && before->active();
  if (!was_active && after.active()) {
    return {{log_level::info, "job_started",
             fmt::format("job '{}' starts from step {}", after.name, after.stable)}};
  }
  std::vector<job_event> news;
  if (!was_active) return news;
  add_restarts(*before, after, news);
  add_adaptations(*before, after, news);
  if (!after.active()) news.push_back(event_of_end(after));
  return news;
}

}  // namespace meander
