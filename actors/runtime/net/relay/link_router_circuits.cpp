// The life of a circuit at one of its ends. It needs no timeout: every offer is answered, and silence takes a
// leg down, of which both ends hear.

#include <algorithm>
#include <utility>

#include "actors/runtime/net/relay/link_router.hpp"
#include "storage/base/codec.hpp"

namespace meander {

void link_router::hear_relay(node_id from, const relay_trailer& trailer, std::string body, instant now) {
  using kind = relay_trailer::kind;
  if (trailer.what == kind::offer) {
    if (auto peer = decode<node_info>(body)) consider({std::move(*peer), from, trailer.circuit});
    return;
  }
  const auto found = std::ranges::find_if(circuits_, [&](const auto& each) {
    return each.second.relay == from && each.second.number == trailer.circuit;
  });
  if (found == circuits_.end()) return;

  if (trailer.what == kind::closed) {
    failure cause{failure::kind::unavailable};
    decoder{body}(cause);
    if (cause.what == failure::kind::invalid)
      report(found->second.peer.address, "refused by the peer: " + cause.message);
    return forget(found->first, cause.message, now);
  }
  // A frame in another lane may overtake the acceptance, and says as much.
  if (!found->second.is_up) open(found->second);
  if (trailer.what == kind::forwarded) events_.emplace_back(arrival{found->first, std::move(body)});
}

void link_router::consider(circuit offered) {
  if (const auto cause = obstacle_to(offered.peer)) {
    if (cause->what == failure::kind::invalid) report(offered.peer.address, cause->message);
    return close(offered, *cause);
  }
  const node_id peer = offered.peer.id;
  circuit& taken = circuits_[peer] = std::move(offered);
  send_with_trailer(send_, taken.relay, {relay_trailer::kind::accept, taken.number});
  // The higher id has accepted already.
  if (own_.id < peer) open(taken);
}

std::optional<failure> link_router::obstacle_to(const node_info& peer) const {
  if (own_.cluster == 0) return failure{failure::kind::unavailable, "the peer has not joined the cluster"};
  if (auto cause = objection(own_, peer)) return failure{failure::kind::invalid, std::move(*cause)};
  std::vector<const node_info*> linked{&own_};
  for (const auto& [id, info] : direct_) linked.push_back(&info);
  for (const auto& [id, each] : circuits_) linked.push_back(&each.peer);
  for (const node_info* const incumbent : linked) {
    if (incumbent->id != peer.id && incumbent->name != peer.name) continue;
    // If that link is half open, or leads to a process that has since restarted, it soon times out.
    if (has_taken_over(peer, *incumbent)) return failure{failure::kind::unavailable, "the pair has a link"};
    return failure{failure::kind::invalid, describe_rivalry(*incumbent, peer)};
  }
  return std::nullopt;
}

void link_router::open(circuit& each) {
  each.is_up = true;
  announce(each.peer, direct_.at(each.relay).name);
}

void link_router::close(const circuit& each, const failure& cause) {
  send_with_trailer(send_, each.relay, {relay_trailer::kind::close, each.number}, encode(cause));
}

void link_router::end_circuits(const std::function<bool(const circuit&)>& is_affected,
                               const std::string& cause, instant now) {
  for (auto at = circuits_.begin(); at != circuits_.end();) {
    const auto& [peer, each] = *at++;
    if (!is_affected(each)) continue;
    if (direct_.contains(each.relay)) close(each, {failure::kind::unavailable, cause});
    forget(peer, cause, now);
  }
}

void link_router::forget(node_id peer, const std::string& cause, instant now) {
  const auto ended = circuits_.extract(peer);
  if (!ended.mapped().is_up) return;
  events_.emplace_back(down{peer, loggable(cause)});
  search_.lost(ended.mapped().peer.address, true, now);
}

}  // namespace meander
