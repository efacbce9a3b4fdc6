#include "actors/broker/admin_requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/options.hpp>

#include "actors/broker/status_assembly.hpp"

namespace meander::overlay {
namespace {

using namespace std::chrono_literals;

constexpr duration order_patience = 30s;
constexpr duration report_patience = 1s;

auto is_known_in(const log_directory& logs) {
  return [&logs](const log_directory::value_type& each) {
    const auto known = logs.find(each.first);
    return known != logs.end() && !log_record(known->second).merge(each.second);
  };
}

}  // namespace

void admin_requests::order(const std::string& node, admin_order order, done<std::uint64_t> then) {
  std::vector<std::string> names{context_.self.name};
  node_id target = node == context_.self.name ? context_.self.id : 0;
  for (const auto& [peer, name] : context_.peers) {
    names.push_back(name);
    if (name == node) target = peer;
  }
  if (target == 0) {
    return then(failure{failure::kind::missing, "no node '" + node + "' is up; " + suggest(node, names)});
  }
  const std::uint64_t id = order.id = context_.new_id();
  placed_[id] = {target, node, std::move(then)};
  context_.send(target, std::move(order));
  context_.timers.after(order_patience, [this, id, node] {
    conclude(id,
             failure{failure::kind::unavailable,
                     "node '" + node + "' is still at it after 30 s; `meander broker status` shows how far"});
  });
}

void admin_requests::survey(done<overlay_status> then) {
  const std::uint64_t id = context_.new_id();
  surveys_[id].then = std::move(then);
  // Without the store, what this node last knew is better than nothing.
  when_current(context_.self.id, [this, id](const auto&) { ask_brokers(id); });
  context_.timers.after(context_.is_informed() ? report_patience : order_patience,
                        [this, id] { ask_brokers(id); });
}

void admin_requests::review() {
  for (auto& each : std::exchange(waiting_, {})) {
    if (!each()) waiting_.push_back(std::move(each));
  }
  std::erase_if(taken_, [&](const auto& each) {
    const auto& [id, order] = each;
    if (!order.is_wished) return false;
    order_done outcome{.id = id, .epoch = context_.map.epoch()};
    if (order.joins != membership_.wish().joins)
      outcome.failed = {failure::kind::conflict, "a later request undid it"};
    // Another broker has left at the same time, and was first.
    if (!outcome.failed && !order.joins && !order.is_forced && membership_.is_last()) {
      outcome.failed = objection_to_leaving();
      disk_.staged().put(wish_key, encode(membership_wish{true}));
      membership_.change_wish({true});
      disk_.when_synced([this, to = order.from, outcome] { context_.send(to, outcome); });
      return true;
    }
    if (!outcome.failed && !is_fulfilled(order.joins)) return false;
    context_.send(order.from, std::move(outcome));
    return true;
  });
}

void admin_requests::link_down(node_id peer) {
  for (const auto& [id, order] : std::map(placed_)) {
    if (order.node != peer) continue;
    conclude(id,
             failure{failure::kind::unavailable, "node '" + order.name + "' was lost before it answered"});
  }
}

void admin_requests::receive(node_id from, admin_order& order) {
  when_current(from, [this, from, order = std::move(order)](std::optional<failure> failed) {
    if (!failed) failed = objection(order);
    failed ? context_.send(from, order_done{order.id, std::move(failed)}) : carry_out(from, order);
  });
}

void admin_requests::receive(const order_done& outcome) {
  conclude(outcome.id, outcome.failed ? result<std::uint64_t>(*outcome.failed) : outcome.epoch);
}

void admin_requests::receive(node_id from, broker_report& report) {
  const auto found = surveys_.find(report.id);
  if (found == surveys_.end()) return;
  found->second.awaited.erase(from);
  found->second.reports[from] = std::move(report);
  if (found->second.awaited.empty()) finish_survey(found->first);
}

void admin_requests::when_current(node_id asker, std::function<void(std::optional<failure>)> then) {
  const instant deadline = context_.timers.now() + order_patience;
  store_.call(reading(keys::head), [=, this, then = std::move(then)](const store_answer& first) {
    const auto head = record_in<overlay_head>(first);
    if (!head) return then(head.error());
    store_.call(reading(keys::logs), [=, this](const store_answer& second) {
      const auto logs = directory_in(second);
      if (!logs) return then(logs.error());
      waiting_.emplace_back([=, this] {
        if (context_.timers.now() > deadline) return true;
        const bool is_current = context_.is_informed() && membership_.has_seen(*head) &&
                                std::ranges::all_of(*logs, is_known_in(context_.logs)) &&
                                (!context_.members || context_.knows(asker));
        if (is_current) then(std::nullopt);
        return is_current;
      });
      review();
    });
  });
}

void admin_requests::carry_out(node_id from, const admin_order& order) {
  if (order.what == admin_order::kind::accept_loss) {
    order_done outcome{.id = order.id, .epoch = context_.map.epoch()};
    if (!logs_.accept_loss()) {
      outcome.failed = {failure::kind::conflict,
                        fmt::format("no log at node '{}' has stopped for lost events", context_.self.name)};
    }
    return context_.send(from, std::move(outcome));
  }
  const membership_wish wish{order.what == admin_order::kind::join, order.neighbors};
  if (!taken_.try_emplace(order.id, taken_order{from, wish.joins, order.is_forced}).second) return;
  disk_.staged().put(wish_key, encode(wish));
  disk_.when_synced([this, wish, order] {
    membership_.change_wish(wish, !order.is_forced);
    taken_.at(order.id).is_wished = true;
  });
}

void admin_requests::conclude(std::uint64_t id, result<std::uint64_t> outcome) {
  if (const auto order = placed_.extract(id)) order.mapped().then(std::move(outcome));
}

std::optional<failure> admin_requests::objection(const admin_order& order) const {
  if (order.what == admin_order::kind::leave && !order.is_forced) return objection_to_leaving();
  if (order.what == admin_order::kind::join && !context_.is_broker(context_.self.id) &&
      context_.map.size() >= max_brokers) {
    return failure{failure::kind::conflict,
                   "the overlay has its limit of " + std::to_string(max_brokers) + " brokers"};
  }
  for (const std::string& name : order.neighbors) {
    if (name == context_.self.name)
      return failure{failure::kind::invalid, "a broker cannot be its own neighbor"};
    if (membership_.is_expected(name)) continue;
    std::vector<std::string> names;
    for (const broker_info& each : context_.map.brokers()) names.push_back(each.name);
    return failure{failure::kind::missing,
                   "there is no broker '" + name + "'" + (names.empty() ? "" : "; " + suggest(name, names))};
  }
  return std::nullopt;
}

std::optional<failure> admin_requests::objection_to_leaving() const {
  const broker_info& self = context_.self;
  const auto refusal = [&](const std::string& cause) {
    return failure{failure::kind::conflict,
                   fmt::format("node '{0}' {1}. Add a broker first with `meander broker join NODE`; or, if "
                               "events may wait until it joins again, use --force",
                               self.name, cause)};
  };
  if (membership_.is_last()) return refusal("is the last broker, so no other can take over its events");
  const auto can_take_over = [&](const broker_info& each) { return context_.peers.contains(each.id); };
  if (!context_.is_broker(self.id) || std::ranges::any_of(context_.map.brokers(), can_take_over))
    return std::nullopt;
  for (const auto& [log, record] : context_.logs) {
    if (record.holders == std::vector{self.id})
      return refusal(
          fmt::format("has the only copy of log '{}', and reaches no other broker", record.origin));
  }
  return std::nullopt;
}

bool admin_requests::is_fulfilled(bool joins) const {
  if (!membership_.is_content()) return false;
  if (joins) return context_.logs.contains(context_.self.id);
  return context_.map.size() == 0 ||
         std::none_of(context_.logs.begin(), context_.logs.end(),
                      [&](const auto& each) { return each.second.is_held_by(context_.self.id); });
}

void admin_requests::ask_brokers(std::uint64_t id) {
  const auto found = surveys_.find(id);
  if (found == surveys_.end() || std::exchange(found->second.has_asked, true)) return;
  std::set<node_id>& awaited = found->second.awaited;
  for (const broker_info& each : context_.map.brokers()) awaited.insert(each.id);
  // Former brokers may own logs still, and have had their share in the cost of changes.
  for (const auto& [founder, record] : context_.logs) awaited.insert({founder, record.owner});
  std::erase_if(awaited, [&](node_id each) { return !context_.reaches(each); });
  if (awaited.empty()) return finish_survey(id);
  for (const node_id each : awaited) context_.send(each, report_request{id});
  context_.timers.after(report_patience, [this, id] { finish_survey(id); });
}

void admin_requests::finish_survey(std::uint64_t id) {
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
