#include "apps/server/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

/// As `job="rivers",component="weekly"`.
class metric_labels {
 public:
  metric_labels with(std::string_view name, std::string_view value) const {
    metric_labels longer = *this;
    longer.text_ += fmt::format("{}{}=\"", text_.empty() ? "" : ",", name);
    for (const char letter : printable(value)) {
      if (letter == '\\' || letter == '"') longer.text_ += '\\';
      longer.text_ += letter;
    }
    longer.text_ += '"';
    return longer;
  }
  std::string braced() const { return text_.empty() ? "" : "{" + text_ + "}"; }

 private:
  std::string text_;
};

/// Takes samples in any order, since the format wants those of one metric together.
class exposition {
 public:
  /// A name that ends in `_total` is a counter's, and any other a gauge's.
  template <class Number>
  void add(const std::string& name, std::string_view help, const metric_labels& labels, Number value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP meander_{0} {1}\n# TYPE meander_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    family += fmt::format("meander_{}{} {}\n", name, labels.braced(), +value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void expose_node(exposition& out, const cluster_snapshot& cluster, const node_status& node) {
  const metric_labels labels = metric_labels().with("node", node.name);
  out.add("node_up", "Whether the node is up.", labels, node.up);
  out.add("node_draining", "Whether the node is being emptied.", labels, node.draining);
  out.add("node_controller", "Whether the node is the controller.", labels,
          node.name == cluster.status.controller);
  out.add("node_disk_trouble", "Whether the node's disk is out of order.", labels, !node.trouble.empty());
  const node_facts* facts = cluster.node(node.name);
  if (facts == nullptr) return;
  const node_reading latest = facts->history.latest();
  out.add("node_cpu_ratio", "The share of the processors that the node uses.", labels,
          facts->history.mean(&node_reading::own_load));
  out.add("node_foreign_cpu_ratio", "The share of the processors that other programs use.", labels,
          facts->history.mean(&node_reading::foreign_load));
  out.add("node_memory_bytes", "The memory of the node's process.", labels, latest.memory_bytes);
  out.add("node_disk_free_bytes", "The room left for the node's data folder.", labels,
          latest.free_disk_bytes);
}

void expose_link(exposition& out, const link_facts& link) {
  const metric_labels labels = metric_labels().with("from", link.from).with("to", link.to);
  out.add("link_bytes_per_second", "What one node sends to another.", labels,
          link.history.mean(&link_reading::bytes));
  if (const double ms = link.history.typical(&link_reading::round_trip_ms); ms > 0) {
    out.add("link_round_trip_seconds", "The round trip between two nodes.", labels, ms / 1000);
  }
}

void expose_task(exposition& out, const metric_labels& labels, const task_status& task) {
  out.add("task_records_in_total", "Records that the task has taken.", labels, task.counts.in);
  out.add("task_records_out_total", "Records that the task has put out.", labels, task.counts.out);
  out.add("task_restarts_total", "How often the task was started again.", labels, task.restarts);
  out.add("task_info", "Where the task runs.", labels.with("node", task.node), 1);
}

void expose_load(exposition& out, const metric_labels& labels, const history<task_reading>& load) {
  if (load.readings.empty()) return;
  out.add("task_busy_ratio", "The share of its time in which the task works.", labels,
          load.mean(&task_reading::busy));
  out.add("task_blocked_ratio", "The share of its time in which the task's consumers hold it back.", labels,
          load.mean(&task_reading::blocked));
  out.add("task_backlog_steps", "Steps by which the task is behind its inputs.", labels,
          load.latest().backlog);
  out.add("task_state_bytes", "The size of the task's latest checkpoint.", labels, load.latest().state_bytes);
}

void expose_component(exposition& out, const metric_labels& labels, const component_status& component,
                      const component_facts* facts) {
  const record_counts total = component.total();
  out.add("component_records_in_total", "Records that the component has taken.", labels, total.in);
  out.add("component_records_out_total", "Records that the component has put out.", labels, total.out);
  out.add("component_rejected_records_total", "Records that the component has rejected.", labels,
          total.rejected);
  out.add("component_late_records_total", "Records that came too late for the component.", labels,
          total.late);
  out.add("component_kept_rejects", "Late and bad records that are kept with the job.", labels,
          component.kept_rejects);
  if (const auto time = component.time.watermark) {
    out.add("component_watermark_timestamp_seconds", "How far event time has come in its slowest task.",
            labels, static_cast<double>(*time) / 1000);
  }
  out.add("component_tasks", "The component's tasks, with their copies.", labels, component.tasks.size());
  for (std::size_t index = 0; index < component.tasks.size(); ++index) {
    const metric_labels of_task = labels.with("task", std::to_string(index));
    expose_task(out, of_task, component.tasks[index]);
    if (facts != nullptr && index < facts->tasks.size())
      expose_load(out, of_task, facts->tasks[index].history);
  }
}

void expose_job(exposition& out, const cluster_snapshot& cluster, const job_status& job) {
  // Prometheus keeps the label `job` for its own use.
  const metric_labels labels = metric_labels().with("meander_job", job.name);
  for (int each = 0; each <= static_cast<int>(job_state::cancelled); ++each) {
    const auto state = static_cast<job_state>(each);
    out.add("job_state", "Whether the job is in this state.", labels.with("state", to_string(state)),
            job.state == state);
  }
  out.add("job_step", "The job's latest step.", labels, job.step);
  out.add("job_stable_step", "The step from which the job would recover.", labels, job.stable_step);
  out.add("job_replicas", "The copies that each checkpoint should have.", labels, job.replicas);
  out.add("job_checkpoint_copies", "The fewest live copies of any part of the stable checkpoint.", labels,
          job.copies);
  out.add("job_adaptations_total", "Adaptations that were asked for.", labels,
          job.history.empty() ? 0 : job.history.back().aid);
  for (const component_status& component : job.components) {
    expose_component(out, labels.with("component", component.name), component,
                     cluster.component(job.name, component.name));
  }
  const job_facts* facts = cluster.job(job.name);
  if (facts == nullptr) return;
  out.add("job_checkpoint_timestamp_seconds", "When the stable step last rose.", labels,
          facts->stable_at / 1000);
  const job_reading latest = facts->history.latest();
  if (latest.latency_p99_ms == 0) return;
  out.add("job_latency_p50_seconds", "The median time from a step's sealing to the slowest sink.", labels,
          latest.latency_p50_ms / 1000);
  out.add("job_latency_p99_seconds", "The 99th percentile of that time.", labels,
          latest.latency_p99_ms / 1000);
}

}  // namespace

std::string metrics_text(const result<cluster_snapshot>& cluster) {
  exposition out;
  out.add("controller_reachable", "Whether this node reaches the controller.", {},
          static_cast<bool>(cluster));
  if (!cluster) return out.text();
  out.add("store_trouble", "Whether the controller cannot use the store.", {},
          !cluster->status.store_trouble.empty());
  for (const node_status& node : cluster->status.nodes) expose_node(out, *cluster, node);
  for (const link_facts& link : cluster->facts->links) expose_link(out, link);
  for (const job_status& job : cluster->status.jobs) expose_job(out, *cluster, job);
  return out.text();
}

}  // namespace meander
