#include "apps/forms/reports.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include <meander/time.hpp>

#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

std::string first_one(const std::string& place) {
  return place.empty() ? "" : "; first: " + printable(place);
}

std::string weak_points(const std::vector<std::string>& points) {
  std::string text;
  for (const std::string& point : points) text += "Single point of failure: " + printable(point) + '\n';
  return text;
}

std::string node_table(const cluster_status& cluster) {
  text_table table;
  table.add({"NODE", "STATE", "ADDRESS", "LABELS", "NOTES"});
  for (const node_status& node : cluster.nodes) {
    std::vector<std::string> labels;
    for (const auto& [key, value] : node.labels) labels.push_back(fmt::format("{}={}", key, value));
    std::vector<std::string> notes;
    if (node.name == cluster.controller) notes.emplace_back("controller");
    if (!node.store.empty()) notes.emplace_back(node.store == "voter" ? "store" : "store standby");
    if (node.draining && node.remaining.empty() && node.stuck.empty()) notes.emplace_back("drained");
    if (!node.trouble.empty()) notes.push_back(node.trouble);
    table.add({node.name, state_of(node), node.address, joined(labels, ","), joined(notes, "; ")});
  }
  return table.text();
}

std::string span_text(std::chrono::duration<double, std::milli> time) {
  if (time.count() >= 1000) return fmt::format("{:.2f} s", time.count() / 1000);
  return fmt::format("{:.3g} ms", time.count());
}

std::string utc_text(std::int64_t ms_since_1970) {
  const std::time_t seconds = ms_since_1970 / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  if (::gmtime_r(&seconds, &parts) != nullptr) std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
  return text.data();
}

/// A job that is over for good, or has made no checkpoint yet, has no copies to miss.
std::string steps_text(const job_status& job) {
  const bool needs_copies =
      job.state != job_state::finished && job.state != job_state::cancelled && job.stable_step > 0;
  return fmt::format("Step {}, stable step {}, replicas {}{}\n", job.step, job.stable_step, job.replicas,
                     needs_copies ? fmt::format(", copies {}", job.copies) : "");
}

std::string detail_of(const adaptation_entry& entry) {
  if (!entry.switched) return entry.detail;
  const auto& [rolled_back, predicted, measured, redone] = *entry.switched;
  return fmt::format("{}, predicted {}, measured {}",
                     rolled_back ? "by rollback of " + counted(redone, "record") : "by rollforward",
                     span_text(predicted), span_text(measured));
}

std::string watermarks_text(const job_status& job) {
  std::string text;
  for (const component_status& component : job.components) {
    const auto& [watermark, too_far_ahead] = component.time;
    if (watermark)
      text += fmt::format("{}: watermark {}\n", printable(component.name), format_time(*watermark));
    if (!too_far_ahead) continue;
    text += fmt::format("{}: the time {} is beyond `max_ahead`, and did not move the watermark\n",
                        printable(component.name), format_time(*too_far_ahead));
  }
  return text;
}

std::string adapting_text(const job_status& job) {
  std::string text;
  for (const component_status& component : job.components) {
    if (!component.operations.empty()) {
      text += printable(fmt::format("{}: its tasks are the workers of '{}'; its head is on {}",
                                    component.name, component.operation,
                                    component.head.empty() ? "no node yet" : component.head)) +
              '\n';
    }
    if (component.copies == 1) continue;
    text += fmt::format("{}: {} copies of each task, listed side by side; {}\n", printable(component.name),
                        component.copies, component.copies == 2 ? "the first result wins" : "they vote");
  }
  for (const policy_status& policy : job.policies) {
    text += printable(fmt::format("Policy {}{}{}{}", policy.name, policy.advises ? " (advises)" : "",
                                  policy.note.empty() ? "" : ": ", policy.note)) +
            '\n';
  }
  for (const adaptation_entry& entry : job.history) {
    if (!entry.has_ended()) text += "Under way: " + describe(entry) + '\n';
  }
  return text;
}

}  // namespace

std::string to_string(adaptation_entry::outcome state) {
  constexpr std::array names{"queued", "running", "committed", "refused", "aborted", "advised", "noted"};
  return names.at(static_cast<std::size_t>(state));
}

std::string state_of(const node_status& node) {
  if (!node.up) return "down";
  return node.draining ? "draining" : "up";
}

std::string describe(const submit_receipt& receipt) {
  switch (receipt.what) {
    case submit_receipt::outcome::started:
      return fmt::format("{}: started, replicas: {}", receipt.job, receipt.replicas);
    case submit_receipt::outcome::resumed:
      return fmt::format("{}: resuming from step {}, replicas: {}", receipt.job, receipt.from_step,
                         receipt.replicas);
    case submit_receipt::outcome::already_finished:
      break;
  }
  return receipt.job + ": already finished; --fresh runs it again from the start";
}

std::string state_and_reason(const job_status& job) {
  return to_string(job.state) + (job.reason.empty() ? "" : ": " + printable(job.reason));
}

std::string progress_text(const job_status& job) {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  record_counts all;
  for (const component_status& component : job.components) {
    const record_counts total = component.total();
    if (component.operation == "source") read += total.out;
    if (component.sink) written += total.in;
    all += total;
  }
  std::string text = fmt::format("{}: {} read, {} written", job.name, grouped(read), grouped(written));
  if (all.rejected > 0) text += ", " + grouped(all.rejected) + " rejected";
  if (all.late > 0) text += ", " + grouped(all.late) + " late";
  return fmt::format("{}, step {} (stable {})", text, job.step, job.stable_step);
}

std::string loss_report(const job_status& job) {
  std::string text;
  std::uint64_t kept = 0;
  for (const component_status& component : job.components) {
    const record_counts total = component.total();
    if (total.rejected > 0) {
      text += fmt::format("{}: {}{}\n", printable(component.name), counted(total.rejected, "rejected record"),
                          first_one(total.first_rejection));
    }
    if (total.late > 0) {
      text += fmt::format("{}: {}{}\n", printable(component.name), counted(total.late, "late record"),
                          first_one(total.first_late));
    }
    kept += component.kept_rejects;
  }
  if (kept > 0) {
    text += fmt::format("Kept with the job: {}; see `meander rejects {}`\n", counted(kept, "record"),
                        printable(job.name));
  }
  return text;
}

std::string summary_report(const job_status& job) {
  text_table table("lrrrr");
  table.add({"COMPONENT", "IN", "OUT", "REJECTED", "LATE"});
  for (const component_status& component : job.components) {
    const record_counts total = component.total();
    table.add({component.name, grouped(total.in), grouped(total.out), grouped(total.rejected),
               grouped(total.late)});
  }
  return table.text() + loss_report(job);
}

std::string job_report(const job_status& job) {
  text_table table("llrlrrrrr");
  table.add({"COMPONENT", "TYPE", "TASK", "NODE", "RESTARTS", "IN", "OUT", "REJECTED", "LATE"});
  for (const component_status& component : job.components) {
    for (std::size_t i = 0; i < component.tasks.size(); ++i) {
      const task_status& task = component.tasks[i];
      table.add({component.name, component.type, std::to_string(i), task.node.empty() ? "-" : task.node,
                 grouped(task.restarts), grouped(task.counts.in), grouped(task.counts.out),
                 grouped(task.counts.rejected), grouped(task.counts.late)});
    }
  }
  return fmt::format("Job {}: {}\n", printable(job.name), state_and_reason(job)) + steps_text(job) +
         table.text() + watermarks_text(job) + adapting_text(job) + loss_report(job) +
         weak_points(job.single_points_of_failure);
}

std::string describe(const adaptation_entry& entry) {
  std::string text = fmt::format("adaptation {}, {}: {}", entry.aid, entry.what, to_string(entry.state));
  if (entry.state == adaptation_entry::outcome::committed) {
    text += fmt::format(" in {}, with a pause of {}", span_text(entry.took), span_text(entry.pause));
  }
  const std::string detail = detail_of(entry);
  return printable(detail.empty() ? text : text + ": " + detail);
}

std::string history_report(const job_status& job) {
  if (job.history.empty()) return printable(job.name) + " has had no adaptations.\n";
  text_table table("rlllrr");
  table.add({"AID", "ASKED", "WHAT", "OUTCOME", "DURATION", "PAUSE", "WHO", "WHY", "DETAIL"});
  for (const adaptation_entry& entry : job.history) {
    const bool ran = entry.state == adaptation_entry::outcome::committed ||
                     entry.state == adaptation_entry::outcome::aborted;
    table.add({std::to_string(entry.aid), utc_text(entry.asked_at), entry.what, to_string(entry.state),
               ran ? span_text(entry.took) : "-", ran ? span_text(entry.pause) : "-", entry.who,
               entry.why.empty() ? "-" : entry.why, detail_of(entry)});
  }
  return table.text();
}

std::string drain_report(const node_status& node) {
  std::string text;
  for (const std::string& part : node.remaining)
    text += printable("Yet to leave " + node.name + ": " + part) + '\n';
  for (const std::string& part : node.stuck) text += printable("Stuck on " + node.name + ": " + part) + '\n';
  return text;
}

std::string cluster_report(const cluster_status& cluster) {
  std::string text = node_table(cluster);
  for (const node_status& node : cluster.nodes) text += drain_report(node);
  if (!cluster.store_trouble.empty()) text += "Store: " + printable(cluster.store_trouble) + '\n';
  text += weak_points(cluster.single_points_of_failure);
  if (cluster.jobs.empty()) text += "\nNo jobs.\n";
  for (const job_status& job : cluster.jobs) text += '\n' + job_report(job);
  return text;
}

}  // namespace meander
