#include "apps/cli/console/top_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

std::string rounded_cell(double number) {
  return grouped(static_cast<std::uint64_t>(std::llround(std::max(number, 0.0))));
}

std::string percent_cell(double share) {
  return rounded_cell(share * 100) + "%";
}

std::string top_nodes(const cluster_snapshot& cluster) {
  text_table table("llrrr");
  table.add({"NODE", "STATE", "CPU", "FOREIGN", "MEMORY"});
  for (const node_status& node : cluster.status.nodes) {
    std::vector<std::string> row{
        node.name, state_of(node) + (node.name == cluster.status.controller ? ", controller" : "")};
    if (const node_facts* facts = cluster.node(node.name)) {
      row.insert(row.end(), {percent_cell(facts->own_load()), percent_cell(facts->foreign_load()),
                             rounded_cell(facts->history.latest().memory_bytes / 1e6) + " MB"});
    }
    table.add(std::move(row));
  }
  return table.text();
}

std::string top_jobs(const cluster_snapshot& cluster) {
  text_table table("lrrrll");
  table.add({"JOB", "READ/S", "WRITTEN/S", "LATENCY P99", "BOTTLENECK", "STATE"});
  for (const job_status& job : cluster.status.jobs) {
    const job_facts* facts = cluster.job(job.name);
    if (facts == nullptr) continue;
    const double latency_ms = facts->history.latest().latency_p99_ms;
    table.add({job.name, rounded_cell(facts->history.mean(&job_reading::records_in)),
               rounded_cell(facts->history.mean(&job_reading::records_out)),
               latency_ms > 0 ? fmt::format("{:.1f} ms", latency_ms) : "-",
               facts->bottleneck.empty() ? "-" : facts->bottleneck, state_and_reason(job)});
  }
  return table.text();
}

/// A head, if there is one, sees the component's whole stream.
double component_total(const component_facts& component, double task_reading::*field) {
  if (component.head) return component.head->history.mean(field);
  double sum = 0;
  for (const task_facts& task : component.tasks) sum += task.history.mean(field);
  return sum / component.copies;
}

double component_peak(const component_facts& component, double task_reading::*field) {
  double peak = component.head ? component.head->history.mean(field) : 0;
  for (const task_facts& task : component.tasks) peak = std::max(peak, task.history.mean(field));
  return peak;
}

std::vector<std::string> top_row(const job_facts& job, const component_facts& component) {
  std::set<std::string> nodes;
  for (const task_facts& task : component.tasks) nodes.insert(task.node_name);
  return {job.name + "/" + component.name,
          component.type,
          grouped(component.tasks.size()),
          rounded_cell(component_total(component, &task_reading::records_in)),
          rounded_cell(component_total(component, &task_reading::records_out)),
          percent_cell(component_peak(component, &task_reading::busy)),
          percent_cell(component_peak(component, &task_reading::blocked)),
          rounded_cell(component_peak(component, &task_reading::backlog)),
          joined({nodes.begin(), nodes.end()}, ",")};
}

std::string top_components(const cluster_facts& cluster) {
  std::multimap<double, std::vector<std::string>, std::greater<>> rows;
  for (const job_facts& job : cluster.jobs) {
    for (const component_facts& component : job.components) {
      // In steps of a tenth, so that rows do not trade places at every look.
      rows.emplace(std::floor(component_peak(component, &task_reading::busy) * 10), top_row(job, component));
    }
  }
  text_table table("llrrrrrrl");
  table.add({"COMPONENT", "TYPE", "TASKS", "IN/S", "OUT/S", "BUSY", "BLOCKED", "BACKLOG", "NODES"});
  for (const auto& [busy, row] : rows) table.add(row);
  return table.text();
}

}  // namespace

std::string top_report(const cluster_snapshot& cluster) {
  if (cluster.facts->jobs.empty()) return top_nodes(cluster) + "\nNo job is running.\n";
  return top_nodes(cluster) + "\n" + top_jobs(cluster) + "\n" + top_components(*cluster.facts);
}

}  // namespace meander
