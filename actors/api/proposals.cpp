#include <algorithm>
#include <stdexcept>
#include <utility>

#include <meander/policy.hpp>

namespace meander {

void proposals::migrate(const task_view& task, const node_facts& to, std::string reason) {
  const component_facts& owner = task.component();
  if (owner.pinned || task.node_name == to.name || std::ranges::count(owner.fit_nodes, to.name) == 0) return;
  change move = change::migrate(owner.name, to.name);
  move.task = task.index;
  adapt({std::move(move)}, std::move(reason));
}

void proposals::scale(const component_facts& component, std::size_t tasks, std::string reason) {
  if (tasks == component.tasks.size()) return;
  const auto total = static_cast<std::uint16_t>(std::min<std::size_t>(tasks, UINT16_MAX));
  adapt({tasks > component.tasks.size() ? change::split(component.name, total)
                                        : change::merge(component.name, total)},
        std::move(reason));
}

void proposals::adapt(std::vector<change> changes, std::string reason) {
  add({std::move(changes), std::nullopt, std::move(reason)});
}

void proposals::join_broker(const node_facts& node, std::vector<std::string> neighbours, std::string reason) {
  add({{}, broker_change{node.name, false, std::move(neighbours)}, std::move(reason)});
}

void proposals::leave_broker(const node_facts& node, std::string reason) {
  add({{}, broker_change{node.name, true, {}}, std::move(reason)});
}

void proposals::set_timer(const std::string& name, std::chrono::milliseconds delay) {
  change_timer(name, delay);
}

void proposals::cancel_timer(const std::string& name) {
  change_timer(name, std::nullopt);
}

void proposals::add(proposal wanted) {
  if (made_.size() == most_proposals)
    throw std::length_error("it made more than " + std::to_string(most_proposals) +
                            " proposals in one round");
  made_.push_back(std::move(wanted));
}

void proposals::change_timer(const std::string& name, std::optional<std::chrono::milliseconds> delay) {
  constexpr std::size_t longest_name = 100;
  if (name.size() > longest_name) throw std::length_error("a timer's name has at most 100 bytes");
  timers_[name] = delay;
  if (timers_.size() > most_timers)
    throw std::length_error("it has more than " + std::to_string(most_timers) + " timers");
}

}  // namespace meander
