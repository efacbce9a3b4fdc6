#include "flow_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace meander::policies {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
/// A source that lacks credit for this share of the time is held back.
constexpr double blocked_share = 0.3;

std::size_t index_of(const cluster_view& view, const node_facts& node) {
  return static_cast<std::size_t>(&node - view.nodes().data());
}

/// What the component as a whole takes or gives.
double flow_of(const component_facts& component, double task_reading::*field, timestamp since) {
  return component.head ? component.head->history.mean(field, since)
                        : component.total(field, since) / component.copies;
}

double ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

bool is_crowded(const node_facts& node) {
  return node.own_load() + node.foreign_load() > 0.85;
}

/// Whether a task is always at work, and spends much of that time waiting for a processor.
bool is_short_of_processor(const cluster_view& view, const component_facts& component, timestamp since) {
  return std::ranges::any_of(component.tasks, [&](const task_facts& task) {
    const node_facts* host = view.node(task.node_name);
    const double busy = task.history.mean(&task_reading::busy, since);
    return host != nullptr && is_crowded(*host) && busy >= 0.9 &&
           busy - task.history.mean(&task_reading::cpu, since) >= blocked_share;
  });
}

}  // namespace

std::optional<flow_model> flow_model::of(const cluster_view& view, timestamp window_ms,
                                         double least_seconds) {
  if (view.job().adapting) return std::nullopt;
  // The first reading after an adaptation began before its end.
  const timestamp since = std::max(view.time() - window_ms, view.job().adapted_at + 500);
  flow_model model(view);
  for (const component_facts& component : view.job().components) {
    if (!model.add_stage(component, since, least_seconds)) return std::nullopt;
  }
  model.measure_cluster(since);
  model.held_back_ =
      model.held_back_ && model.strains(model.present_).front().level * model.measured_speed_ >= 0.5;
  return model;
}

bool flow_model::add_stage(const component_facts& component, timestamp since, double least_seconds) {
  stage next{&component};
  carry_flow(next, since);
  const bool is_source = component.structure == structure::source;
  const double measured =
      flow_of(component, is_source ? &task_reading::records_out : &task_reading::records_in, since);
  // Nothing tells what its records cost.
  if (measured == 0 && next.records_in > 0 && held_back_) return false;
  const double scale = measured > 0 ? (is_source ? next.records_out : next.records_in) / measured : 1;

  const auto add_unit = [&](const task_facts& task, double share) {
    const node_facts* host = view_->node(task.node_name);
    if (host == nullptr || !host->up || task.history.seconds(since) < least_seconds) return false;
    const double cpu = task.history.mean(&task_reading::cpu, since);
    const double busy = task.history.mean(&task_reading::busy, since);
    // On a full node, a task that is busy without a processor is waiting for one. Elsewhere it waits for
    // something that will go along with it.
    const double time = is_crowded(*host) ? std::min(cpu, 1.0) : busy;
    units_.push_back({&task, stages_.size(), share, cpu * scale, time * scale, busy});
    present_.push_back(index_of(*view_, *host));
    return true;
  };
  const double all = component.total(&task_reading::records_in, since) / component.copies;
  const double even = static_cast<double>(component.copies) / static_cast<double>(component.tasks.size());
  for (const task_facts& task : component.tasks) {
    next.workers.push_back(units_.size());
    if (!add_unit(task, all > 0 ? task.history.mean(&task_reading::records_in, since) / all : even))
      return false;
  }
  next.ports = component.head ? std::vector{units_.size()} : next.workers;
  if (next.workers.empty() || (component.head && !add_unit(*component.head, 1))) return false;
  stages_.push_back(std::move(next));
  return true;
}

void flow_model::carry_flow(stage& next, timestamp since) {
  const component_facts& component = *next.facts;
  const double taken = flow_of(component, &task_reading::records_in, since);
  const double given = flow_of(component, &task_reading::records_out, since);
  if (component.structure == structure::source) {
    const bool is_blocked = flow_of(component, &task_reading::blocked, since) >= blocked_share ||
                            is_short_of_processor(*view_, component, since);
    const bool falls_short = is_blocked && (component.rate == 0 || given < 0.95 * component.rate);
    held_back_ = held_back_ || falls_short;
    if (is_blocked && component.rate == 0) wanted_speed_ = unbounded;
    // A paced source that has been held up runs fast for a moment.
    next.records_out = component.rate > 0 && (is_blocked || given > component.rate) ? component.rate : given;
    if (falls_short) measured_speed_ = std::min(measured_speed_, ratio(given, next.records_out));
  } else {
    for (const std::string& name : component.inputs) {
      const auto input = std::ranges::find(stages_, name, [](const stage& each) { return each.facts->name; });
      if (input == stages_.end()) continue;
      next.inputs.push_back(static_cast<std::size_t>(input - stages_.begin()));
      next.records_in += input->records_out;
      next.bytes_in += input->bytes_out;
    }
    // Feedback cannot be carried forward, and a dead-letter file takes other records than its inputs give.
    const auto is_starved = [&] { return component.sink && taken < next.records_in / 100; };
    if (next.inputs.size() < component.inputs.size() || is_starved()) next.records_in = taken;
    if (is_starved() || next.records_in == 0) next.inputs.clear();
    next.records_out = next.records_in * ratio(given, taken);
  }
  next.bytes_out = next.records_out * ratio(flow_of(component, &task_reading::bytes_out, since), given);
}

void flow_model::measure_cluster(timestamp since) {
  constexpr double least_capacity = 0.05;
  for (const node_facts& node : view_->nodes()) capacity_.push_back(node.cores * (1 - node.foreign_load()));
  for (const job_facts& other : view_->cluster().jobs) {
    if (other.name == view_->job().name) continue;
    for (const component_facts& component : other.components) {
      for (const task_facts& task : component.tasks) {
        if (const node_facts* host = view_->node(task.node_name))
          capacity_[index_of(*view_, *host)] -= task.history.mean(&task_reading::cpu, since);
      }
    }
  }
  for (double& each : capacity_) each = std::max(each, least_capacity);

  best_bandwidth_.resize(capacity_.size());
  for (const link_facts& link : view_->cluster().links) {
    const node_facts* from = view_->node(link.from);
    const node_facts* to = view_->node(link.to);
    const double measured = link.history.typical(&link_reading::bandwidth);
    if (from == nullptr || to == nullptr || measured == 0) continue;
    const std::pair ends(index_of(*view_, *from), index_of(*view_, *to));
    const double known = bandwidths_[ends] =
        std::max(measured, link.history.mean(&link_reading::bytes, since));
    for (const std::size_t end : {ends.first, ends.second})
      best_bandwidth_[end] = std::max(best_bandwidth_[end], known);
  }
}

double flow_model::bandwidth(std::size_t from, std::size_t to) const {
  for (const auto& ends : {std::pair(from, to), std::pair(to, from)}) {
    if (const auto known = bandwidths_.find(ends); known != bandwidths_.end()) return known->second;
  }
  const auto best_of = [&](std::size_t node) {
    return best_bandwidth_[node] > 0 ? best_bandwidth_[node] : unbounded;
  };
  return std::min(best_of(from), best_of(to));
}

std::vector<strain> flow_model::strains(const layout& places) const {
  std::vector<strain> all;
  std::map<std::size_t, double> cpu;
  for (std::size_t each = 0; each < units_.size(); ++each) {
    all.push_back({strain::resource::task, units_[each].time, each});
    cpu[places[each]] += units_[each].cpu;
  }
  for (const auto& [node, asked] : cpu)
    all.push_back({strain::resource::node, asked / capacity_[node], node});

  std::map<std::pair<std::size_t, std::size_t>, double> traffic;
  const auto send = [&](const std::vector<std::size_t>& senders, const std::vector<std::size_t>& receivers,
                        double bytes) {
    for (const std::size_t from : senders) {
      for (const std::size_t to : receivers) {
        if (places[from] != places[to])
          traffic[{places[from], places[to]}] += bytes * units_[from].share * units_[to].share;
      }
    }
  };
  for (const stage& each : stages_) {
    for (const std::size_t input : each.inputs)
      send(stages_[input].ports, each.ports, stages_[input].bytes_out);
    if (!each.facts->head) continue;
    send(each.ports, each.workers, each.bytes_in);
    send(each.workers, each.ports, each.bytes_out);
  }
  for (const auto& [ends, bytes] : traffic)
    all.push_back(
        {strain::resource::link, bytes / bandwidth(ends.first, ends.second), ends.first, ends.second});
  std::ranges::stable_sort(all, std::greater{}, &strain::level);
  return all;
}

double flow_model::speed(const layout& places) const {
  return std::min(wanted_speed_, 1 / std::max(strains(places).front().level, 1e-9));
}

double flow_model::processor_bound() const {
  double offered = 0;
  for (std::size_t node = 0; node < capacity_.size(); ++node) {
    const auto may_use = [&](const stage& each) { return may_host(node, *each.facts); };
    if (std::ranges::count(present_, node) > 0 || std::ranges::any_of(stages_, may_use))
      offered += capacity_[node];
  }
  double asked = 0;
  for (const unit& each : units_) asked += each.cpu;
  return asked > 0 ? offered / asked : unbounded;
}

bool flow_model::may_host(std::size_t node, const component_facts& component) const {
  const node_facts& host = view_->nodes()[node];
  return host.available() && !host.history.readings.empty() &&
         std::ranges::count(component.fit_nodes, host.name) > 0;
}

double flow_model::adaptation_seconds(double state_bytes) const {
  constexpr double least_seconds = 0.5;
  // About what a node restores in a second.
  double slowest = 100e6;
  for (const strain& each : strains(present_)) {
    if (each.of == strain::resource::link) slowest = std::min(slowest, bandwidth(each.first, each.second));
  }
  return least_seconds + state_bytes / slowest;
}

}  // namespace meander::policies
