#include "actors/control/monitor/metrics_history.hpp"

#include <algorithm>
#include <utility>

#include "actors/control/placement.hpp"

namespace meander {
namespace {

template <class Reading>
auto first_after(const std::vector<Reading>& readings, timestamp since) {
  return std::ranges::upper_bound(readings, since, {}, &Reading::at);
}

/// Times must rise for `since` to work, whatever the wall clock does.
template <class Reading>
void append(history<Reading>& past, Reading reading, timestamp now) {
  reading.at = past.readings.empty() ? now : std::max(now, past.readings.back().at + 1);
  past.readings.push_back(std::move(reading));
}

/// Returns whether nothing is left.
template <class Reading>
bool forget_until(history<Reading>& past, timestamp until) {
  past.readings.erase(past.readings.begin(), first_after(past.readings, until));
  return past.readings.empty();
}

template <class Reading>
history<Reading> part_after(const history<Reading>& past, timestamp since) {
  return {{first_after(past.readings, since), past.readings.end()}};
}

std::vector<operation_facts> operations_of(const component_plan& component, const task_report* head) {
  const auto seconds = [](std::chrono::nanoseconds time) {
    return std::chrono::duration<double>(time).count();
  };
  std::vector<operation_facts> operations;
  for (const graph_operation& each : component.operations) {
    const bool is_timed = head != nullptr && head->module && operations.size() < head->module->times.size();
    const work_times times = is_timed ? head->module->times[operations.size()] : work_times{};
    operations.push_back({each.name, each.data_parallel, each.tasks, each.required_labels,
                          seconds(times.emit), seconds(times.work), seconds(times.collect), times.parts});
  }
  return operations;
}

}  // namespace

void metrics_history::take(const node_summary& summary, timestamp now) {
  node_log& node = nodes_[summary.node];
  node.cores = summary.cores;
  append(node.past, summary.machine, now);
  for (const auto& [peer, reading] : summary.links) append(links_[{peer, summary.node}], reading, now);
  for (const task_summary& each : summary.tasks) {
    task_log& task = tasks_[each.id];
    if (each.attempt < task.attempt) continue;
    if (each.attempt > task.attempt) task = {each.attempt};
    append(task.past, each.reading, now);
    task.hot_keys = each.hot_keys;
    task.rate = each.rate;
  }
}

void metrics_history::close_round(const msg::briefing& briefing, timestamp now) {
  const timestamp before = std::exchange(closed_at_, now);
  std::map<std::uint64_t, job_log> running;
  for (const job_record& job : briefing.jobs) {
    job_log& kept = running[job.incarnation] = std::move(jobs_[job.incarnation]);
    if (std::exchange(kept.stable, job.stable) != job.stable || kept.stable_at == 0) kept.stable_at = now;
    job_reading reading = read_job(job, briefing);
    reading.seconds = before == 0 ? 0 : static_cast<double>(now - before) / 1000;
    append(kept.past, std::move(reading), now);
    forget_until(kept.past, now - window_ms);
  }
  jobs_ = std::move(running);

  const auto forget_old = [&](auto& logs, const auto& past_of) {
    for (auto each = logs.begin(); each != logs.end();)
      each = forget_until(std::invoke(past_of, each->second), now - window_ms) ? logs.erase(each)
                                                                               : std::next(each);
  };
  forget_old(nodes_, &node_log::past);
  forget_old(tasks_, &task_log::past);
  forget_old(links_, std::identity{});
}

const metrics_history::task_log* metrics_history::log_of(const task_id& id, const task_plan& task) const {
  const auto found = tasks_.find(id);
  return found != tasks_.end() && found->second.attempt == task.attempt ? &found->second : nullptr;
}

job_reading metrics_history::read_job(const job_record& job, const msg::briefing& briefing) const {
  job_reading reading;
  reading.step = reading.stable_step = static_cast<double>(job.stable);
  for_each_worker(job, [&](const task_id&, const component_plan&, const task_plan& worker) {
    reading.restarts += worker.restarts;
  });
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    reading.restarts += task.restarts;
    if (const auto report = briefing.reports.find(id); report != briefing.reports.end())
      reading.step = std::max(reading.step, static_cast<double>(report->second.step));
    const task_log* log = log_of(id, task);
    if (log == nullptr || task.standby || !briefing.cluster.is_up(task.node)) return;
    const task_reading latest = log->past.latest();
    reading.state_bytes += latest.state_bytes / component.copies;
    if (component.structure == structure::source) reading.records_in += latest.records_out;
    if (!component.sink) return;
    reading.records_out += latest.records_in;
    reading.latency_p50_ms = std::max(reading.latency_p50_ms, latest.latency_p50_ms);
    reading.latency_p99_ms = std::max(reading.latency_p99_ms, latest.latency_p99_ms);
  });
  for (const auto& [id, node] : briefing.cluster.nodes) {
    if (briefing.cluster.is_down(id)) reading.down_nodes.push_back(node.info.name);
  }
  return reading;
}

cluster_facts metrics_history::facts(const msg::briefing& briefing, timestamp since, timestamp now) const {
  const cluster_state& cluster = briefing.cluster;
  cluster_facts all{now};
  for (const auto& [id, member] : cluster.nodes) {
    const auto broker = std::ranges::find(brokers_, member.info.name, &node_facts::name);
    node_facts& node =
        all.nodes.emplace_back(broker != brokers_.end() ? *broker : node_facts{member.info.name});
    node.up = cluster.is_up(id);
    node.draining = member.draining;
    node.labels = member.info.labels;
    if (const auto log = nodes_.find(id); log != nodes_.end()) {
      node.cores = log->second.cores;
      node.history = part_after(log->second.past, since);
    }
  }
  std::ranges::sort(all.nodes, {}, &node_facts::name);
  for (const auto& [ends, past] : links_) {
    if (!cluster.nodes.contains(ends.first) || !cluster.nodes.contains(ends.second)) continue;
    all.links.push_back({cluster.name_of(ends.first), cluster.name_of(ends.second), part_after(past, since)});
  }
  for (const job_record& job : briefing.jobs) all.jobs.push_back(describe(job, briefing, since));
  return all;
}

job_facts metrics_history::describe(const job_record& job, const msg::briefing& briefing,
                                    timestamp since) const {
  job_facts shown{
      .name = job.name, .adapting = job.adapting || !job.queue.empty(), .adapted_at = last_adapted_at(job)};
  if (const adaptation_entry* last = last_adaptation(job))
    shown.adaptation_seconds = std::chrono::duration<double>(last->took).count();
  if (const auto log = jobs_.find(job.incarnation); log != jobs_.end()) {
    shown.stable_at = log->second.stable_at;
    shown.history = part_after(log->second.past, since);
  }
  for (std::size_t number = 0; number < job.components.size(); ++number) {
    const component_plan& component = job.components[number];
    if (!component.name.empty() && !is_on_trial(job, component, component.tasks.front()))
      shown.components.push_back(describe(job, number, briefing, since));
  }

  double busiest = 0.5;
  const auto compare = [&](const task_id& id, const component_plan& component, const task_plan& task) {
    const task_log* log = task.standby ? nullptr : log_of(id, task);
    const double busy = log == nullptr ? 0 : log->past.mean(&task_reading::busy, closed_at_ - 3000);
    if (busy >= busiest) std::tie(busiest, shown.bottleneck) = std::tie(busy, component.name);
  };
  for_each_task(job, compare);
  for_each_worker(job, compare);
  return shown;
}

component_facts metrics_history::describe(const job_record& job, std::size_t number,
                                          const msg::briefing& briefing, timestamp since) const {
  const component_plan& plan = job.components[number];
  const bool has_keys = plan.structure == structure::keyed && !plan.origin;
  component_facts shown{
      .name = plan.name,
      .type = plan.type,
      .structure = plan.structure,
      .inputs = plan.inputs,
      .sink = plan.sink,
      .pinned = plan.pinned,
      .scalable = (has_keys || !plan.operations.empty()) && !plan.pinned && plan.copies == 1,
      .copies = plan.copies};
  for (const auto& [id, node] : briefing.cluster.nodes) {
    if (briefing.cluster.is_up(id) && unfitness(job, plan, node.info).empty())
      shown.fit_nodes.push_back(node.info.name);
  }
  std::ranges::sort(shown.fit_nodes);

  const auto facts_of = [&](const task_plan& task, std::size_t index) {
    task_facts made{static_cast<std::uint16_t>(index), briefing.cluster.name_of(task.node)};
    if (const task_log* log = log_of(job.id_of(number, task), task)) {
      made.history = part_after(log->past, since);
      made.hot_keys = log->hot_keys;
      shown.rate = log->rate;
    }
    return made;
  };
  for (const worker_plan& worker : plan.workers) {
    if (!worker.retiring) shown.tasks.push_back(facts_of(worker, shown.tasks.size()));
  }
  if (!shown.tasks.empty()) shown.head = facts_of(plan.tasks.front(), change::head);
  for (const task_plan& task : plan.tasks) {
    if (!shown.head && !task.standby) shown.tasks.push_back(facts_of(task, shown.tasks.size()));
  }

  const auto head = briefing.reports.find(job.id_of(number, plan.tasks.front()));
  shown.operations = operations_of(plan, head == briefing.reports.end() ? nullptr : &head->second);
  if (!shown.operations.empty()) shown.operation = shown.operations.at(plan.operation).name;
  return shown;
}

}  // namespace meander
