#include "actors/broker/overlay/node_query.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

/// A frozen node keeps its links for a while.
constexpr duration answer_patience = std::chrono::seconds(1);

}  // namespace

void node_query::review() {
  const auto ask = [this](node_id node) {
    if (!context_.knows(node) || !asked_.insert(node).second) return;
    awaited_.insert(node);
    last_asked_at_ = context_.timers.now();
    context_.send(node, question_);
  };
  ask(context_.self.id);
  for (const auto& [peer, name] : context_.peers) ask(peer);
}

void node_query::repeat(node_id node) {
  asked_.erase(node);
  awaited_.erase(node);
}

bool node_query::note_answer(node_id node) {
  awaited_.erase(node);
  context_.review.soon();
  return asked_.contains(node);
}

bool node_query::has_heard_the_linked() {
  if (!asked_.contains(context_.self.id) || awaited_.contains(context_.self.id)) return false;
  return std::ranges::none_of(awaited_, [this](node_id each) { return context_.reaches(each); }) ||
         context_.has_passed(last_asked_at_ + answer_patience);
}

bool node_query::has_heard_everyone() {
  std::optional<instant> latest;
  const auto expect = [&](node_id node) {
    // A question is lost with its link.
    const bool is_absent = !asked_.contains(node) || (awaited_.contains(node) && !context_.reaches(node));
    if (is_absent) latest = std::max(latest, std::optional(context_.out_of_reach_since(node)));
  };
  for (const broker_info& each : context_.map.brokers()) expect(each.id);
  if (context_.members) {
    for (const auto& [member, name] : *context_.members) expect(member);
  }
  return has_heard_the_linked() && (!latest || context_.has_passed(*latest + restart_patience));
}

}  // namespace meander::overlay
