#include "relocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace meander::policies {
namespace {

/// These keep a search short in a large job or cluster.
constexpr std::size_t most_moves = 8;
constexpr std::size_t most_units_tried = 8;
constexpr std::size_t most_spare_nodes_tried = 8;

/// Close to the highest strain, but it also falls when one of two equal bottlenecks is relieved.
double tension(const flow_model& model, const layout& places) {
  double sum = 0;
  for (const strain& each : model.strains(places)) sum += std::pow(each.level, 4);
  return std::pow(sum, 0.25);
}

strain worst_node_or_link(const flow_model& model, const layout& places) {
  const std::vector<strain> all = model.strains(places);
  return *std::ranges::find_if(all, [](const strain& each) { return each.of != strain::resource::task; });
}

/// The units on the most strained node or link, the costliest first.
std::vector<std::size_t> culprits(const flow_model& model, const layout& places) {
  const strain worst = worst_node_or_link(model, places);
  std::vector<std::size_t> found;
  for (std::size_t each = 0; each < places.size(); ++each) {
    if (places[each] == worst.first || (worst.of == strain::resource::link && places[each] == worst.second))
      found.push_back(each);
  }
  std::ranges::stable_sort(found, std::greater{}, [&](std::size_t each) { return model.units()[each].cpu; });
  found.resize(std::min(found.size(), most_units_tried));
  return found;
}

/// The nodes with the most to spare, and some that the job has already.
std::set<std::size_t> destinations(const flow_model& model, const layout& places) {
  std::vector<double> spare;
  for (std::size_t node = 0; node < model.view().nodes().size(); ++node)
    spare.push_back(model.view().nodes()[node].available() ? model.capacity(node) : -1e9);
  for (std::size_t each = 0; each < places.size(); ++each) spare[places[each]] -= model.units()[each].cpu;
  std::vector<std::size_t> nodes(spare.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, std::greater{}, [&](std::size_t node) { return spare[node]; });
  nodes.resize(std::min(nodes.size(), most_spare_nodes_tried));
  std::set<std::size_t> chosen(nodes.begin(), nodes.end());
  for (const std::size_t node : places) {
    if (chosen.size() < 2 * most_spare_nodes_tried) chosen.insert(node);
  }
  return chosen;
}

layout improved(const flow_model& model, layout places) {
  for (std::size_t moves = 0; moves < most_moves; ++moves) {
    layout best = places;
    double least = 0.99 * tension(model, places);
    const std::set<std::size_t> nodes = destinations(model, places);
    for (const std::size_t which : culprits(model, places)) {
      for (const std::size_t node : nodes) {
        if (!may_move(model, which, node, places)) continue;
        layout tried = places;
        tried[which] = node;
        if (const double found = tension(model, tried); found < least)
          std::tie(least, best) = std::tie(found, tried);
      }
    }
    if (best == places) break;
    places = std::move(best);
  }
  return places;
}

/// Takes back the moves that the speed does not need.
layout without_idle_moves(const flow_model& model, layout places) {
  // A paced job keeps some room for its rate to vary.
  const auto worth = [&](const layout& tried) {
    return std::min(1.25 * model.wanted_speed(), 1 / model.strains(tried).front().level);
  };
  const double enough = 0.98 * worth(places);
  for (std::size_t each = 0; each < places.size(); ++each) {
    const std::size_t moved_to = std::exchange(places[each], model.present()[each]);
    if (moved_to != places[each] && worth(places) < enough) places[each] = moved_to;
  }
  return places;
}

}  // namespace

std::optional<flow_model> held_back_by(strain::resource kind, const cluster_view& view,
                                       const relocation_options& chosen) {
  auto model = flow_model::over(view, chosen.window);
  if (!model || !model->held_back() || worst_node_or_link(*model, model->present()).of != kind)
    return std::nullopt;
  return model;
}

bool may_move(const flow_model& model, std::size_t which, std::size_t to, const layout& places) {
  const stage& owner = model.stages()[model.units()[which].stage];
  const component_facts& component = *owner.facts;
  const auto is_there = [&](std::size_t other) { return places[other] == to; };
  return places[which] != to && !component.pinned && model.view().steers(component) &&
         model.may_host(to, component) &&
         (component.copies == 1 || std::ranges::none_of(owner.workers, is_there));
}

void propose_relocation(const flow_model& model, const std::vector<layout>& starts,
                        const std::string& trouble, const relocation_options& chosen, proposals& out) {
  layout best = model.present();
  for (const layout& start : starts) {
    const layout found = improved(model, start);
    if (tension(model, found) < tension(model, best)) best = found;
  }
  best = without_idle_moves(model, std::move(best));

  std::vector<change> moves;
  double state_bytes = 0;
  for (std::size_t each = 0; each < best.size(); ++each) {
    if (best[each] == model.present()[each]) continue;
    const unit& moved = model.units()[each];
    moves.push_back(
        change::migrate(model.stages()[moved.stage].facts->name, model.view().nodes()[best[each]].name));
    moves.back().task = moved.task->index;
    state_bytes += moved.task->history.latest().state_bytes;
  }
  const double before = model.speed(model.present());
  const double after = model.speed(best);

  // Rolling forward keeps the slow layout through a checkpoint and a catch-up, which must cross the same
  // bottleneck. Rolling back stops the tasks for their restore, and repeats what is not yet stable.
  const double copying = model.adaptation_seconds(state_bytes);
  const double unstable = static_cast<double>(model.view().time() - model.view().job().stable_at) / 1000;
  const double through_job = model.view().job().history.typical(&job_reading::latency_p99_ms, 1) / 1000;
  const double forward = copying + (unstable + 2 * through_job) * (1 - before / after);
  const double back = copying + unstable * before / after;
  // Only a job that is far behind already, and has little to restore, is not worth sparing the pause.
  const bool rolls_back = back < forward && copying < 1 && after >= 1.5 * before;
  if (moves.empty() || !pays_off(before, after, rolls_back ? back : forward, chosen.horizon)) return;
  for (change& each : moves) each.protocol = rolls_back ? change::move_protocol::rollback : each.protocol;
  out.adapt(std::move(moves),
            fmt::format("{}; this should be {:.1f} times as fast", trouble, after / before));
}

}  // namespace meander::policies
