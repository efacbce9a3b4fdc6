#include "actors/runtime/net/relay/link_router.hpp"

#include <algorithm>
#include <utility>

#include "storage/base/codec.hpp"

namespace meander {

link_router::link_router(node_info own, duration patience, send_function send)
    : own_(std::move(own)), send_(std::move(send)), relay_(patience, send_), search_(patience) {
  relay_.join_cluster(own_.cluster);
}

void link_router::send(node_id peer, lane priority, std::string frame) {
  // A frame that was meant for one link must not leave on the next, after others were lost.
  const bool is_unannounced = std::ranges::any_of(events_, [&](const event& each) {
    const auto* const news = std::get_if<up>(&each);
    return news != nullptr && news->peer.id == peer;
  });
  if (is_unannounced) return;

  if (direct_.contains(peer)) {
    if (!ends_like_trailer(frame)) return send_(peer, priority, std::move(frame));
    send_with_trailer(send_, peer, {relay_trailer::kind::escaped, 0, priority}, std::move(frame));
  } else if (const auto found = circuits_.find(peer); found != circuits_.end() && found->second.is_up) {
    const circuit& way = found->second;
    send_with_trailer(send_, way.relay, {relay_trailer::kind::forward, way.number, priority},
                      std::move(frame));
  }
}

void link_router::join_cluster(std::uint64_t cluster, instant now) {
  if (std::exchange(own_.cluster, cluster) == cluster) return;
  relay_.join_cluster(cluster);
  search_.hasten(now);
}

void link_router::advance(instant now) {
  const auto is_linked = [this](const std::string& address) {
    return own_.address == address ||
           std::ranges::any_of(direct_, [&](const auto& each) { return each.second.address == address; }) ||
           std::ranges::any_of(circuits_, [&](const auto& each) {
             return each.second.is_up && each.second.peer.address == address;
           });
  };
  const auto ask = [this](const std::string& address) {
    if (own_.cluster == 0) return;
    const std::string query = encode(relay_query{own_.cluster, address});
    for (const auto& [id, info] : direct_) send_with_trailer(send_, id, {relay_trailer::kind::query}, query);
  };
  search_.ask_due(now, is_linked, ask);
}

void link_router::link_up(const node_info& peer, instant now) {
  if (const node_info* const incumbent = relayed_rival(peer)) {
    const std::string cause = describe_rivalry(*incumbent, peer);
    send_with_trailer(send_, peer.id, {relay_trailer::kind::refusal}, cause);
    report(peer.address, cause);
  }
  newcomers_[peer.id] = {peer};
  admit_newcomers(now);
}

void link_router::link_down(node_id peer, const std::string& cause, instant now) {
  if (newcomers_.erase(peer) > 0) return;
  const node_info lost = std::move(direct_.at(peer));
  direct_.erase(peer);
  events_.emplace_back(down{peer, cause});
  search_.lost(lost.address, false, now);
  relay_.link_down(peer);
  end_circuits([&](const circuit& each) { return each.relay == peer; },
               "the link with its relay, node '" + lost.name + "', is down: " + cause, now);
  admit_newcomers(now);
}

void link_router::received(node_id peer, std::string frame, instant now) {
  if (const auto held = newcomers_.find(peer); held != newcomers_.end()) {
    held->second.bytes += frame.size() + queued_frame_overhead;
    held->second.frames.push_back(std::move(frame));
  } else {
    hear(peer, std::move(frame), now);
  }
  admit_newcomers(now);
}

std::optional<link_router::event> link_router::take_event() {
  if (events_.empty()) return std::nullopt;
  std::optional<event> next(std::move(events_.front()));
  events_.pop_front();
  return next;
}

std::map<node_id, node_id> link_router::relayed() const {
  std::map<node_id, node_id> relays;
  for (const auto& [peer, each] : circuits_) {
    if (each.is_up) relays[peer] = each.relay;
  }
  return relays;
}

void link_router::hear(node_id from, std::string frame, instant now) {
  const auto trailer = ends_like_trailer(frame) ? take_trailer(frame) : relay_trailer{};
  if (!trailer) return;
  if (trailer->what == relay_trailer::kind::escaped) {
    events_.emplace_back(arrival{from, std::move(frame)});
  } else if (trailer->what == relay_trailer::kind::refusal) {
    report(direct_.at(from).address, "refused by the peer: " + frame);
  } else if (trailer->is_for_relay()) {
    relay_.receive(from, *trailer, std::move(frame), now);
  } else {
    hear_relay(from, *trailer, std::move(frame), now);
  }
}

void link_router::admit_newcomers(instant now) {
  for (auto at = newcomers_.begin(); at != newcomers_.end();) {
    if (at->second.bytes <= max_held_bytes && relayed_rival(at->second.peer) != nullptr) {
      ++at;
      continue;
    }
    newcomer next = std::move(at->second);
    newcomers_.erase(at);
    const node_info& peer = next.peer;
    end_circuits([&](const circuit& each) { return same_process(each.peer, peer); },
                 "the direct link takes over from the relayed one", now);
    end_circuits([&](const circuit& each) { return are_rivals(each.peer, peer); }, "the peer restarted", now);
    direct_[peer.id] = peer;
    relay_.link_up(peer, now);
    search_.hasten(now);
    announce(peer, std::nullopt);
    for (std::string& frame : next.frames) hear(peer.id, std::move(frame), now);
    // The circuits that have ended may have kept others waiting.
    at = newcomers_.begin();
  }
}

// A relayed process keeps its place for as long as its relay has a link with it.
const node_info* link_router::relayed_rival(const node_info& claimant) const {
  for (const auto& [id, each] : circuits_) {
    if (each.is_up && are_rivals(each.peer, claimant) && !has_taken_over(claimant, each.peer))
      return &each.peer;
  }
  return nullptr;
}

void link_router::announce(const node_info& peer, std::optional<std::string> relay_name) {
  filter_.forget(peer.address);
  events_.emplace_back(up{peer, std::move(relay_name)});
}

void link_router::report(const std::string& address, const std::string& cause) {
  if (filter_.is_news(address, loggable(cause)))
    events_.emplace_back(refusal{loggable(address), loggable(cause)});
}

}  // namespace meander
