// Chooses among a module's operations by the performance models of the ASSISTANT paper, with the times that
// the module's head has measured.

#include <fmt/core.h>

#include <algorithm>

#include "builtins.hpp"
#include "flow_model.hpp"
#include "payoff.hpp"

namespace meander::policies {

struct switch_options {
  std::chrono::milliseconds horizon{60'000};
  std::chrono::milliseconds window{5'000};

  void check() const {
    check_horizon(horizon);
    check_window(window);
  }
};
MEANDER_FIELDS(switch_options, horizon, window)

namespace {

struct performance {
  /// Between results while there is input, and for one record.
  double service = 0;
  double latency = 0;
};

/// An operation that has never run is taken to need as much work for a record as `running`, perfectly shared.
performance predict(const operation_facts& operation, const operation_facts& running,
                    std::size_t present_workers) {
  const operation_facts& timed = operation.work_seconds > 0 ? operation : running;
  const bool keeps_workers = &operation == &running || operation.tasks == 0;
  const auto workers = static_cast<double>(keeps_workers ? present_workers : operation.tasks);
  const double whole = timed.work_seconds * timed.parts;
  return {std::max({timed.emit_seconds, whole / workers, timed.collect_seconds}),
          timed.emit_seconds + (operation.data_parallel ? whole / workers : whole) + timed.collect_seconds};
}

bool has_nodes(const cluster_view& view, const component_facts& component, const operation_facts& operation) {
  return std::ranges::any_of(component.fit_nodes, [&](const std::string& name) {
    const node_facts& node = *view.node(name);
    return node.available() && std::ranges::all_of(operation.required_labels, [&](const auto& wanted) {
             const auto label = node.labels.find(wanted.first);
             return label != node.labels.end() && (wanted.second.empty() || label->second == wanted.second);
           });
  });
}

class switcher final : public policy {
 public:
  using options = switch_options;

  explicit switcher(const options& chosen) : chosen_(chosen) {}

  void observe(const cluster_view& now, proposals& out) override {
    const auto model = flow_model::over(now, chosen_.window);
    for (const component_facts& component : now.job().components) {
      if (component.operations.size() < 2 || !now.steers(component) || now.job().adapting) continue;
      const operation_facts& running =
          *std::ranges::find(component.operations, component.operation, &operation_facts::name);
      if (!has_nodes(now, component, running)) {
        flee(now, component, out);
      } else if (model && running.work_seconds > 0) {
        improve(*model, model->stages()[static_cast<std::size_t>(&component - now.job().components.data())],
                running, out);
      }
    }
  }

 private:
  static void flee(const cluster_view& now, const component_facts& component, proposals& out) {
    for (const operation_facts& other : component.operations) {
      if (!has_nodes(now, component, other)) continue;
      out.adapt({change::switch_to(component.name, other.name)},
                fmt::format("no node is left for the operation {}", component.operation));
      return;
    }
  }

  /// Throughput comes first. Among operations that keep up with room to spare, latency decides.
  void improve(const flow_model& model, const stage& module, const operation_facts& running,
               proposals& out) const {
    constexpr double comfortable = 0.7;
    const component_facts& component = *module.facts;
    const performance present = predict(running, running, component.tasks.size());
    const bool is_behind = model.held_back() && present.service * module.records_in > comfortable;
    const auto cost_of = [&](const performance& each) { return is_behind ? each.service : each.latency; };

    const operation_facts* best = &running;
    performance promised = present;
    for (const operation_facts& other : component.operations) {
      const performance expected = predict(other, running, component.tasks.size());
      const bool keeps_up =
          is_behind || (!model.held_back() && expected.service * module.records_in <= comfortable);
      if (!keeps_up || !has_nodes(model.view(), component, other) || cost_of(expected) >= cost_of(promised))
        continue;
      best = &other;
      promised = expected;
    }
    // Either protocol takes about as long as one record does; the head picks the cheaper from its queues.
    const double cost = model.adaptation_seconds(0) + std::min(present.latency, promised.latency);
    if (module.records_in == 0 || !pays_off(cost_of(promised) * 1.1, cost_of(present), cost, chosen_.horizon))
      return;
    out.adapt({change::switch_to(component.name, best->name)},
              fmt::format("{} should {} {:.3g} ms instead of {:.3g} ms", best->name,
                          is_behind ? "give a result every" : "answer in", 1000 * cost_of(promised),
                          1000 * cost_of(present)));
  }

  options chosen_;
};

}  // namespace

void add_switch(registry& types) {
  add_described<switcher>(types, "switch",
                          "Picks the operation of a parallel module that keeps up and answers soonest",
                          {horizon_help(), {"window", "how long the input is measured; 5s by default"}});
}

}  // namespace meander::policies
