#include "apps/chaos/event_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

/// An event that was sent but not acknowledged may arrive or not.
output_difference compare_probes(const std::vector<std::uint64_t>& acknowledged, const received_events& got) {
  std::string expected;
  std::string actual;
  for (std::size_t index = 0; index < acknowledged.size(); ++index) {
    const std::string arrived = index < got.probes.size() ? got.probes[index] : "";
    std::uint64_t number = 1;
    while (number <= acknowledged[index]) expected += probe_event(index + 1, number++);
    while (arrived.find(probe_event(index + 1, number)) != std::string::npos)
      expected += probe_event(index + 1, number++);
    actual += arrived;
  }
  return compare_outputs(expected, actual);
}

std::string sorted_lines(const std::string& text) {
  std::vector<std::string> lines = split_at('\n', text);
  std::erase(lines, "");
  std::ranges::sort(lines);
  return joined(lines, "\n") + (lines.empty() ? "" : "\n");
}

/// The job's events do not say who published them, so their order is checked only if one publisher did.
output_difference compare_job_events(const trial_job& job, const trial_result& undisturbed,
                                     const trial_result& disturbed, const std::string& got) {
  const std::vector<std::string> publishers = components_of_type(job.graph, "publish");
  if (std::ranges::any_of(publishers, [&](const std::string& name) { return job.varying.contains(name); })) {
    const std::uint64_t due = events_due(job, disturbed.job);
    const auto count = static_cast<std::uint64_t>(std::ranges::count(got, '\n'));
    return {.records = due, .lost = due - std::min(due, count), .repeated = count - std::min(due, count)};
  }
  const std::string& expected = undisturbed.events.live.others;
  if (publishers.size() + (job.events.empty() ? 0 : 1) == 1) return compare_outputs(expected, got);
  return compare_outputs(sorted_lines(expected), sorted_lines(got));
}

}  // namespace

void judge_events(const trial_job& job, const trial_result& undisturbed, const trial_result& disturbed,
                  verdict& found) {
  const event_record& events = disturbed.events;
  // Brokers may rightly wait for a node that has stopped over a flipped bit.
  if (events.acknowledged.empty() || !found.loud_stop.empty()) return;
  found.problems.insert(found.problems.end(), events.problems.begin(), events.problems.end());
  const auto add = [&](const std::string& what, output_difference difference) {
    if (!difference.none())
      found.problems.push_back(fmt::format("{}: {}", what, difference_text(difference)));
    found.events.push_back({what, std::move(difference)});
  };
  for (const auto& [when, got] :
       {std::pair("as they came", &events.live), {"read afterwards", &events.afterwards}}) {
    add(fmt::format("acknowledged events, {}", when), compare_probes(events.acknowledged, *got));
    if (disturbed.unfinished.empty() && uses_brokers(job.graph))
      add(fmt::format("the job's events, {}", when),
          compare_job_events(job, undisturbed, disturbed, got->others));
  }
}

}  // namespace meander
