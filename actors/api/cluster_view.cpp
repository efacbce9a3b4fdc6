#include <meander/cluster_view.hpp>

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

template <class Facts>
const Facts* find_named(const std::vector<Facts>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Facts::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

cluster_view::cluster_view(std::shared_ptr<const cluster_facts> facts, std::string_view job,
                           std::vector<std::string> steered)
    : facts_(std::move(facts)), job_(find_named(facts_->jobs, job)), steered_(std::move(steered)) {
  if (job_ == nullptr) throw job_error("the view has no job '" + std::string(job) + "'");
}

bool cluster_view::steers(const component_facts& component) const {
  return steered_.empty() || std::ranges::count(steered_, component.name) > 0;
}

std::vector<task_view> cluster_view::tasks() const {
  std::vector<task_view> placed;
  for (const component_facts& owner : job_->components) {
    const auto add = [&](const task_facts& task) {
      if (const node_facts* host = node(task.node_name)) placed.emplace_back(task, owner, *host);
    };
    if (!steers(owner)) continue;
    std::ranges::for_each(owner.tasks, add);
    if (owner.head) add(*owner.head);
  }
  return placed;
}

const node_facts& cluster_view::idlest_node() const {
  const auto idle = [](const node_facts& each) {
    return std::pair(each.available(), each.cores * (1 - each.own_load() - each.foreign_load()));
  };
  const auto best = std::ranges::max_element(nodes(), {}, idle);
  if (best == nodes().end() || !best->available()) throw unavailable("every node is down or draining");
  return *best;
}

const node_facts* cluster_view::node(std::string_view name) const {
  return find_named(nodes(), name);
}

const component_facts* cluster_view::component(std::string_view name) const {
  return find_named(job_->components, name);
}

const link_facts* cluster_view::link(std::string_view from, std::string_view to) const {
  const auto found = std::ranges::find_if(
      facts_->links, [&](const link_facts& each) { return each.from == from && each.to == to; });
  return found == facts_->links.end() ? nullptr : &*found;
}

}  // namespace meander
