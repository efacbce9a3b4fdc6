#include "actors/broker/routing/advertiser.hpp"

#include <algorithm>

namespace meander::overlay {

advertiser::advertiser(broker_context& context, hooks outside)
    : context_(context),
      outside_(std::move(outside)),
      flush_(context.timers, [this] { flush(); }),
      prune_(context.timers, [this] { prune(); }) {}

void advertiser::begin_epoch() {
  const overlay_map& map = context_.map;
  links_.clear();
  markers_.clear();
  const auto index = context_.own_index();
  epoch_ = index ? map.epoch() : 0;
  if (!index) return;
  own_index_ = *index;
  for (std::size_t source = 0; source < map.size(); ++source) {
    if (source == own_index_) continue;
    const broker_index parent = map.predecessor(source, own_index_);
    link& way = links_[map.brokers()[parent].id];
    way.index = parent;
    way.upstream.add(static_cast<broker_index>(source));
  }
  for (auto& [neighbor, way] : links_) {
    context_.send(neighbor, sender_request{epoch_});
    if (requests_[neighbor] == epoch_) send_update_reply(neighbor, way, needs_across(way));
  }
}

std::map<node_id, std::uint64_t> advertiser::arrived_markers() const {
  std::map<node_id, std::uint64_t> arrived;
  for (const auto& [broker, tokens] : markers_) {
    for (const auto& [token, sources] : tokens) {
      if (sources.has(own_index_)) arrived.emplace(broker, token);
    }
  }
  return arrived;
}

void advertiser::want(const selector& wanted) {
  spread(wanted, source_set::everyone());
}

void advertiser::want_less() {
  using namespace std::chrono_literals;
  // Pruning goes through all interest, so the more there is, the more endings share one pass.
  std::size_t told = 0;
  for (const auto& [neighbor, way] : links_) told += way.told.size();
  if (told > 0) prune_.within(10ms + static_cast<std::int64_t>(told) * 50us);
}

void advertiser::mark(std::uint64_t token) {
  if (epoch_ != 0) spread(marker{context_.self.id, token, source_set::everyone()});
}

void advertiser::link_up(node_id peer) {
  if (links_.contains(peer)) context_.send(peer, sender_request{epoch_});
}

void advertiser::receive(node_id from, const sender_request& request) {
  requests_[from] = request.epoch;
  const auto found = links_.find(from);
  if (request.epoch != epoch_ || found == links_.end()) return;
  send_update_reply(from, found->second, needs_across(found->second));
}

void advertiser::receive(node_id from, const interest& news) {
  const auto found = links_.find(from);
  if (news.epoch != epoch_ || found == links_.end()) return;
  link& way = found->second;
  if (!news.is_update_reply && way.next_serial != news.serial) return;
  way.next_serial = news.serial + 1;
  if (news.is_update_reply && way.wanted.replace(news.advertisements)) want_less();
  for (const advertisement& each : news.advertisements) {
    const selector wanted = way.wanted.parse(each.selector);
    way.wanted.add(wanted, each.sources);
    spread(wanted, each.sources);
  }
  for (const marker& each : news.markers) spread(each);
}

bool advertiser::is_at_rest() const {
  return !prune_.is_pending() && std::all_of(links_.begin(), links_.end(), [&](const auto& each) {
    return each.second.has_asked && each.second.next_serial && context_.reaches(each.first);
  });
}

void advertiser::spread(const selector& wanted, const source_set& sources) {
  for (auto& [neighbor, way] : links_) {
    if (!way.has_asked) continue;
    const source_set fresh = way.told.uncovered(wanted, sources & way.upstream);
    if (fresh.empty()) continue;
    way.told.add(wanted, fresh);
    way.unsent.advertisements.push_back({wanted.text(), fresh});
    flush_.soon();
  }
}

void advertiser::spread(const marker& sign) {
  marker_state& tokens = markers_[sign.broker];
  source_set fresh = sign.sources;
  for (auto at = tokens.begin(); at != tokens.end();) {
    if (at->first >= sign.token) fresh = fresh - at->second;
    if (at->first < sign.token) at->second = at->second - fresh;
    at = at->second.empty() ? tokens.erase(at) : std::next(at);
  }
  if (fresh.empty()) return;
  tokens[sign.token] = tokens[sign.token] | fresh;
  for (auto& [neighbor, way] : links_) {
    if (!way.has_asked || (fresh & way.upstream).empty()) continue;
    way.unsent.markers.push_back({sign.broker, sign.token, fresh & way.upstream});
    flush_.soon();
  }
  if (fresh.has(own_index_)) outside_.marked(sign.broker, sign.token);
}

interest_table advertiser::needs_across(const link& way) const {
  interest_table needs;
  const auto need = [&](const selector& wanted, const source_set& sources) {
    const source_set fresh = needs.uncovered(wanted, sources & way.upstream);
    if (!fresh.empty()) needs.add(wanted, fresh);
  };
  outside_.own_interest([&](const selector& wanted) { need(wanted, way.upstream); });
  for (const auto& [neighbor, other] : links_) other.wanted.for_each(need);
  return needs;
}

void advertiser::send_update_reply(node_id to, link& way, interest_table needs) {
  way.has_asked = true;
  way.told = std::move(needs);
  interest reply{epoch_, way.unsent.serial, true, way.told.advertisements()};
  way.unsent = {.serial = reply.serial + 1};
  for (const auto& [broker, tokens] : markers_) {
    for (const auto& [token, sources] : tokens) {
      if (!(sources & way.upstream).empty()) reply.markers.push_back({broker, token, sources & way.upstream});
    }
  }
  context_.send(to, std::move(reply));
}

void advertiser::flush() {
  for (auto& [neighbor, way] : links_) {
    if (way.unsent.advertisements.empty() && way.unsent.markers.empty()) continue;
    way.unsent.epoch = epoch_;
    context_.send(neighbor, std::exchange(way.unsent, {.serial = way.unsent.serial + 1}));
  }
}

void advertiser::prune() {
  for (auto& [neighbor, way] : links_) {
    if (!way.has_asked) continue;
    interest_table needs = needs_across(way);
    if (!needs.is_like(way.told)) send_update_reply(neighbor, way, std::move(needs));
  }
}

}  // namespace meander::overlay
