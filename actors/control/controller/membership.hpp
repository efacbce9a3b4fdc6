#pragma once

#include <map>
#include <optional>

#include "actors/control/cluster_state.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Who is alive, as one node sees it: a node is up while there is a link to it.
class membership {
 public:
  membership(const node_info& self, duration patience) : patience_(patience), linked_{{self.id, self}} {}

  void link_up(const node_info& peer) {
    linked_[peer.id] = peer;
    ever_linked_.insert(peer.id);
  }

  void link_down(node_id peer) {
    linked_.erase(peer);
    has_reported_.erase(peer);
  }

  void receive(node_id from, node_report report) {
    if (!linked_.contains(from)) return;
    reports_[from] = std::move(report);
    has_reported_.insert(from);
  }

  /// From the first call on, members that have never been linked have a while to be heard from.
  instant start_waiting(instant now) {
    if (!given_up_at_) given_up_at_ = now + patience_;
    return *given_up_at_;
  }

  /// This node is among them.
  const std::map<node_id, node_info>& linked() const { return linked_; }

  bool was_ever_linked(node_id node) const { return ever_linked_.contains(node) || linked_.contains(node); }

  /// Valid until the next change.
  cluster_state view(const std::map<node_id, node_info>& members, instant now) const {
    cluster_state seen;
    for (const auto& [id, info] : members) {
      node_view& node = seen.nodes[id] = {info};
      if (const auto report = reports_.find(id); report != reports_.end()) node.last_report = &report->second;
      if (const auto link = linked_.find(id); link != linked_.end() && link->second.boot == info.boot) {
        node.state = node_view::liveness::up;
        if (has_reported_.contains(id)) node.report = node.last_report;
      } else if (!was_ever_linked(id) && now < given_up_at_) {
        node.state = node_view::liveness::unheard;
      }
    }
    return seen;
  }

 private:
  duration patience_;
  std::optional<instant> given_up_at_;
  std::map<node_id, node_info> linked_;
  node_set ever_linked_;
  std::map<node_id, node_report> reports_;
  /// On their present link.
  node_set has_reported_;
};

}  // namespace meander
