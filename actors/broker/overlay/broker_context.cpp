#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

bool broker_context::knows(node_id node) const {
  return node == self.id || logs.contains(node) || (members && members->contains(node)) || is_broker(node);
}

bool broker_context::has_left(node_id node) const {
  return members && !members->contains(node) && !reaches(node) && !is_broker(node);
}

std::string broker_context::name_of(node_id node) const {
  if (node == self.id) return self.name;
  if (const auto peer = peers.find(node); peer != peers.end()) return peer->second;
  if (const auto index = map.find(node)) return map.brokers()[*index].name;
  // Whoever holds a log has been a broker, and all but the shortest-lived have founded one.
  if (const auto founded = logs.find(node); founded != logs.end()) return founded->second.origin;
  return members && members->contains(node) ? members->at(node) : "?";
}

bool broker_context::is_given_up(node_id holder) const {
  if (reaches(holder)) return false;
  return !is_broker(holder) || timers.now() >= out_of_reach_since(holder) + holder_patience;
}

bool broker_context::is_stranded(log_id log) const {
  const auto found = logs.find(log);
  if (found == logs.end()) return false;
  const log_record& record = found->second;
  if (!reaches(record.owner)) return !is_held_by_a_broker(record);
  const auto blocked = blocked_logs.find(log);
  return blocked != blocked_logs.end() && blocked->second == record.term;
}

bool broker_context::has_passed(instant deadline) {
  const instant now = timers.now();
  if (now < deadline) review.within(deadline - now);
  return now >= deadline;
}

}  // namespace meander::overlay
