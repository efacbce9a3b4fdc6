#include "actors/broker/routing/forwarder.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

/// A neighbour with this much on its way is skipped, so a slow one costs neither memory nor waiting.
constexpr std::uint64_t link_window_bytes = std::uint64_t{32} << 20;
constexpr std::uint64_t credit_bytes = std::uint64_t{1} << 20;
constexpr duration announce_delay = std::chrono::milliseconds(100);

}  // namespace

forwarder::forwarder(broker_context& context, advertiser& routes)
    : context_(context), routes_(routes), announce_(context.timers, [this] { announce(); }) {}

void forwarder::begin_epoch() {
  untold_.clear();
}

void forwarder::pass_on(const event_range& range, parsed_batch& content) {
  for (auto& [neighbor, way] : routes_.links()) {
    // A neighbour advertises only for the sources whose trees lead to it from here.
    if (way.wanted.wants_any_from(range.source) && context_.reaches(neighbor)) {
      forward(neighbor, way.wanted, range, content);
    }
  }
}

void forwarder::pass_on(const route_cut& cut) {
  const overlay_map& map = context_.map;
  const auto own_index = context_.own_index();
  if (!own_index || cut.epoch != map.epoch()) return;
  for (const auto& [neighbor, way] : routes_.links()) {
    route_cut onward{cut.epoch};
    for (std::size_t index = 0; index < map.size(); ++index) {
      const auto source = static_cast<broker_index>(index);
      if (cut.sources.has(source) && map.predecessor(source, way.index) == own_index)
        onward.sources.add(source);
    }
    if (!onward.sources.empty()) context_.send(neighbor, onward);
  }
}

void forwarder::note_received(node_id from, const forwarded& message) {
  std::uint64_t& echoed = traffic_[from].echoed;
  // The difference wraps around if the sender has restarted.
  if (message.offset - echoed < credit_bytes) return;
  echoed = message.offset;
  context_.send(from, forward_credit{echoed});
}

void forwarder::receive(node_id from, const forward_credit& credit) {
  traffic& sent = traffic_[from];
  sent.credited = std::clamp(credit.offset, sent.credited, sent.bytes);
}

void forwarder::link_up(node_id peer) {
  if (const auto sent = traffic_.find(peer); sent != traffic_.end())
    sent->second.credited = sent->second.bytes;
}

void forwarder::report(broker_status& status) const {
  for (const auto& [neighbor, way] : routes_.links()) {
    const auto found = traffic_.find(neighbor);
    const traffic sent = found == traffic_.end() ? traffic{} : found->second;
    status.links.push_back({.to = context_.map.brokers()[way.index].name,
                            .up = context_.reaches(neighbor),
                            .events = sent.events,
                            .bytes = sent.bytes,
                            .advertisements = way.wanted.size()});
  }
}

void forwarder::forward(node_id to, interest_table& wanted, const event_range& range, parsed_batch& content) {
  untold& owed = untold_[{to, range.log}];
  traffic& sent = traffic_[to];
  const bool continues = owed.range.term == range.term && owed.range.upto == range.after;
  forwarded message{range};
  if (continues) message.range.after = owed.range.after;

  if (sent.bytes - sent.credited > link_window_bytes) {
    message.range.after = range.upto;
  } else {
    const std::vector<value>& events = content.events();
    for (std::size_t row = 0; row < events.size(); ++row) {
      if (!wanted.wants(range.source, events[row])) continue;
      (message.lines += content.batch()->line(row)) += '\n';
      message.numbers.push_back(content.batch()->number(row));
    }
  }
  owed = {message.range, message.numbers.empty()};
  if (owed.is_news) return announce_.within(announce_delay);

  owed.range.after = range.upto;
  sent.events += message.numbers.size();
  message.offset = sent.bytes += message.lines.size();
  context_.send(to, std::move(message));
  context_.world.reach(failpoint::broker_forwarded);
}

void forwarder::announce() {
  for (auto& [way, owed] : untold_) {
    if (!std::exchange(owed.is_news, false)) continue;
    context_.send(way.first, forwarded{.range = owed.range, .offset = traffic_[way.first].bytes});
    owed.range.after = owed.range.upto;
  }
}

}  // namespace meander::overlay
