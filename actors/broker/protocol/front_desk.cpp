#include "actors/broker/protocol/front_desk.hpp"

#include <algorithm>

#include <meander/options.hpp>

#include "actors/broker/protocol/status_assembly.hpp"

namespace meander::overlay {
namespace {

using namespace std::chrono_literals;

constexpr duration order_patience = 30s;
constexpr duration report_patience = 1s;

}  // namespace

void front_desk::order(const std::string& node, membership_wish wish, done<std::uint64_t> then) {
  std::vector<std::string> names{context_.self.name};
  node_id target = node == context_.self.name ? context_.self.id : 0;
  for (const auto& [peer, name] : context_.peers) {
    names.push_back(name);
    if (name == node) target = peer;
  }
  if (target == 0) {
    return then(failure{failure::kind::missing, "no node '" + node + "' is up; " + suggest(node, names)});
  }
  const std::uint64_t id = context_.new_id();
  placed_[id] = {target, node, std::move(then)};
  context_.send(target, membership_order{id, wish.joins, std::move(wish.neighbors)});
  context_.plans.after(order_patience, [this, id, node] {
    conclude(id,
             failure{failure::kind::unavailable,
                     "node '" + node + "' is still at it after 30 s; `meander broker status` shows how far"});
  });
}

void front_desk::survey(done<overlay_status> then) {
  const std::uint64_t id = context_.new_id();
  surveys_[id].then = std::move(then);
  // Without the store, what this node last knew is better than nothing.
  when_current([this, id](const auto&) { ask_brokers(id); });
  context_.plans.after(context_.is_informed() ? report_patience : order_patience,
                       [this, id] { ask_brokers(id); });
}

void front_desk::review() {
  for (auto& each : std::exchange(waiting_, {})) {
    if (!each()) waiting_.push_back(std::move(each));
  }
  std::erase_if(taken_, [&](const auto& each) {
    const auto& [id, order] = each;
    if (!order.is_wished) return false;
    order_done outcome{.id = id, .epoch = context_.map.epoch()};
    if (order.joins != membership_.wish().joins)
      outcome.failed = {failure::kind::conflict, "a later request undid it"};
    if (!outcome.failed && !is_fulfilled(order.joins)) return false;
    context_.send(order.from, std::move(outcome));
    return true;
  });
}

void front_desk::link_down(node_id peer) {
  for (const auto& [id, order] : std::map(placed_)) {
    if (order.node != peer) continue;
    conclude(id,
             failure{failure::kind::unavailable, "node '" + order.name + "' was lost before it answered"});
  }
}

void front_desk::receive(node_id from, membership_order& order) {
  when_current([this, from, order = std::move(order)](std::optional<failure> failed) {
    if (!failed) failed = objection(order);
    if (failed) return context_.send(from, order_done{order.id, std::move(failed)});
    const membership_wish wish{order.joins, order.neighbors};
    taken_[order.id] = {from, order.joins};
    disk_.staged().put(wish_key, encode(wish));
    disk_.when_synced([this, wish, id = order.id] {
      membership_.change_wish(wish);
      taken_.at(id).is_wished = true;
    });
  });
}

void front_desk::receive(const order_done& outcome) {
  conclude(outcome.id, outcome.failed ? result<std::uint64_t>(*outcome.failed) : outcome.epoch);
}

void front_desk::receive(node_id from, broker_report& report) {
  const auto found = surveys_.find(report.id);
  if (found == surveys_.end()) return;
  found->second.awaited.erase(from);
  found->second.reports[from] = std::move(report);
  if (found->second.awaited.empty()) finish_survey(found->first);
}

void front_desk::when_current(std::function<void(std::optional<failure>)> then) {
  store_.call(reading(keys::head), [this, then = std::move(then)](const store_answer& head) {
    if (head.failed) return then(head.failed);
    store_.call(
        reading(keys::logs), [this, then, head_revision = revision_in(head)](const store_answer& logs) {
          if (logs.failed) return then(logs.failed);
          waiting_.emplace_back([this, then, head_revision, logs_revision = revision_in(logs)] {
            const bool is_current = context_.is_informed() && membership_.seen_revision() >= head_revision &&
                                    context_.logs_revision >= logs_revision;
            if (is_current) then(std::nullopt);
            return is_current;
          });
          review();
        });
  });
}

void front_desk::conclude(std::uint64_t id, result<std::uint64_t> outcome) {
  if (const auto order = placed_.extract(id)) order.mapped().then(std::move(outcome));
}

std::optional<failure> front_desk::objection(const membership_order& order) const {
  if (order.joins && !context_.is_broker(context_.self.id) && context_.map.size() >= max_brokers) {
    return failure{failure::kind::conflict,
                   "the overlay has its limit of " + std::to_string(max_brokers) + " brokers"};
  }
  for (const std::string& name : order.neighbors) {
    if (name == context_.self.name)
      return failure{failure::kind::invalid, "a broker cannot be its own neighbor"};
    if (membership_.is_expected(name)) continue;
    std::vector<std::string> names;
    for (const broker_card& each : context_.map.brokers()) names.push_back(each.name);
    return failure{failure::kind::missing,
                   "there is no broker '" + name + "'" + (names.empty() ? "" : "; " + suggest(name, names))};
  }
  return std::nullopt;
}

bool front_desk::is_fulfilled(bool joins) const {
  if (!membership_.is_content()) return false;
  if (joins) return context_.logs.contains(context_.self.id);
  return context_.map.size() == 0 ||
         std::none_of(context_.logs.begin(), context_.logs.end(),
                      [&](const auto& each) { return each.second.is_held_by(context_.self.id); });
}

void front_desk::ask_brokers(std::uint64_t id) {
  const auto found = surveys_.find(id);
  if (found == surveys_.end() || std::exchange(found->second.has_asked, true)) return;
  std::set<node_id>& awaited = found->second.awaited;
  for (const broker_card& each : context_.map.brokers()) awaited.insert(each.id);
  // Former brokers may own logs still, and have had their share in the cost of changes.
  for (const auto& [founder, record] : context_.logs) awaited.insert({founder, record.owner});
  std::erase_if(awaited, [&](node_id each) { return !context_.reaches(each); });
  if (awaited.empty()) return finish_survey(id);
  for (const node_id each : awaited) context_.send(each, report_request{id});
  context_.plans.after(report_patience, [this, id] { finish_survey(id); });
}

void front_desk::finish_survey(std::uint64_t id) {
  const auto finished = surveys_.extract(id);
  if (!finished) return;
  const open_survey& survey = finished.mapped();
  if (context_.is_informed()) {
    return survey.then(assemble_status(context_, membership_.head().operations.size(), survey.reports));
  }
  survey.then(failure{failure::kind::unavailable,
                      store_.trouble().empty() ? "the store did not answer in time" : store_.trouble()});
}

}  // namespace meander::overlay
