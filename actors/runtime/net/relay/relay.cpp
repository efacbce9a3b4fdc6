#include "actors/runtime/net/relay/relay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/codec.hpp"

namespace meander {

void relay::link_down(node_id peer) {
  const auto lost = legs_.extract(peer);
  if (!lost) return;
  const failure cause{failure::kind::unavailable,
                      fmt::format("the relay lost its link with node '{}'", lost.mapped().peer.name)};
  for (const auto& [number, ends] : circuits_) {
    if (ends.ends_at(peer))
      send_with_trailer(send_, ends.opposite(peer), {relay_trailer::kind::closed, number}, encode(cause));
  }
  std::erase_if(circuits_, [&](const auto& each) { return each.second.ends_at(peer); });
}

void relay::receive(node_id from, const relay_trailer& trailer, std::string body, instant now) {
  using kind = relay_trailer::kind;
  if (trailer.what == kind::query) {
    if (const auto query = decode<relay_query>(body)) answer(from, *query, now);
    return;
  }
  const std::uint64_t number = trailer.circuit;
  const auto found = circuits_.find(number);
  if (found == circuits_.end() || !found->second.ends_at(from)) return;
  const node_id to = found->second.opposite(from);

  if (trailer.what == kind::forward) {
    send_with_trailer(send_, to, {kind::forwarded, number, trailer.priority}, std::move(body));
  } else if (trailer.what == kind::close) {
    circuits_.erase(found);
    send_with_trailer(send_, to, {kind::closed, number}, std::move(body));
  } else if (from == found->second.higher) {
    offer(number, to, from);
  } else {
    send_with_trailer(send_, to, {kind::accepted, number});
  }
}

void relay::answer(node_id asker, const relay_query& query, instant now) {
  if (cluster_ == 0 || query.cluster != cluster_ || now < legs_.at(asker).usable_from) return;
  const auto wanted = std::ranges::find_if(legs_, [&](const auto& each) {
    return each.first != asker && each.second.peer.address == query.address && now >= each.second.usable_from;
  });
  if (wanted == legs_.end()) return;
  const circuit ends{std::max(asker, wanted->first), std::min(asker, wanted->first)};
  if (std::ranges::any_of(circuits_, [&](const auto& each) { return each.second == ends; })) return;
  circuits_[++last_circuit_] = ends;
  offer(last_circuit_, ends.higher, ends.lower);
}

void relay::offer(std::uint64_t number, node_id to, node_id other) {
  // A `node_info` may date from before its node joined. Each end accepts only a `node_info` of its own
  // cluster, so with ours in both, a circuit opens only if all three are of one.
  node_info info = legs_.at(other).peer;
  info.cluster = cluster_;
  send_with_trailer(send_, to, {relay_trailer::kind::offer, number}, encode(info));
}

}  // namespace meander
