#include "apps/meander/reports.hpp"

#include <fmt/core.h>

#include <array>

#include "apps/meander/terminal.hpp"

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
    if (!node.trouble.empty()) notes.push_back(node.trouble);
    table.add({node.name, node.up ? "up" : "down", node.address, joined(labels, ","), joined(notes, "; ")});
  }
  return table.text();
}

}  // namespace

std::string to_string(job_state state) {
  constexpr std::array names{"running", "waiting", "stopped", "finished", "failed", "cancelled"};
  return names.at(static_cast<std::size_t>(state));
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
  return fmt::format("Job {}: {}\nStep {}, stable step {}, replicas {}, copies {}\n", printable(job.name),
                     state_and_reason(job), job.step, job.stable_step, job.replicas, job.copies) +
         table.text() + loss_report(job) + weak_points(job.single_points_of_failure);
}

std::string cluster_report(const cluster_status& cluster) {
  std::string text = node_table(cluster);
  if (!cluster.store_trouble.empty()) text += "Store: " + printable(cluster.store_trouble) + '\n';
  text += weak_points(cluster.single_points_of_failure);
  if (cluster.jobs.empty()) text += "\nNo jobs.\n";
  for (const job_status& job : cluster.jobs) text += '\n' + job_report(job);
  return text;
}

}  // namespace meander
