// How a connection becomes the link. Of each pair, the node with the higher id offers connections and the
// other decides, so two nodes that dial each other at once agree on one before either reports a link.

#include <fmt/core.h>

#include <algorithm>

#include "actors/runtime/net/connection_manager.hpp"
#include "storage/base/overloaded.hpp"

namespace meander {
namespace {

/// How long a linked process has to answer a probe when its rival listens at the same address.
constexpr duration takeover_patience = std::chrono::milliseconds(100);

}  // namespace

void connection_manager::hear(connection& from, const wire::notice& message) {
  const auto in_turn = [&](bool expected) {
    if (!expected) refuse(from, "protocol error: a notice out of turn");
    return expected;
  };
  const bool linked = from.now_in == phase::linked;
  const bool awaits_decision = from.now_in == phase::offered && !decides(from);

  const overloaded handlers{
      [&](const wire::hello& hello) {
        if (in_turn(from.now_in == phase::greeting)) hear_hello(from, hello.info);
      },
      [&](const wire::offer& offer) {
        if (!in_turn(from.now_in == phase::greeted && decides(from))) return;
        from.offer = offer;
        from.now_in = phase::offered;
      },
      [&](wire::accepted) {
        if (!in_turn(awaits_decision)) return;
        const auto is_rival = [&](const auto& link) { return are_rivals(link.second->peer, from.peer); };
        // The next attempt finds out which of the two is alive.
        if (std::ranges::any_of(links_, is_rival)) return drop(from, "a node of the same name linked first");
        establish(from);
      },
      [&](wire::redundant) {
        if (in_turn(awaits_decision)) dismiss(from);
      },
      [&](const wire::refusal& refusal) {
        end(from, phase::finishing, {failure::kind::invalid, "refused by the peer: " + refusal.cause});
      },
      [&](wire::heartbeat) { in_turn(linked); },
      [&](wire::probe probe) {
        if (in_turn(linked)) from.wire.queue().add(wire::probe_answer{probe.number});
      },
      [&](wire::probe_answer answer) {
        if (in_turn(linked)) from.probe_answered = answer.number;
      },
      [&](wire::joined joined) {
        if (!in_turn(from.now_in != phase::greeting)) return;
        from.peer.cluster = joined.cluster;
        if (const auto cause = objection(own_, from.peer)) refuse(from, *cause);
      },
  };
  std::visit(handlers, message);
}

void connection_manager::hear_hello(connection& from, const node_info& peer) {
  from.peer = peer;
  if (!from.dialled) from.address = peer.address;
  if (const auto certified = from.wire.certified_name(); certified && *certified != peer.name) {
    return refuse(from, fmt::format("node '{}' has the certificate of node '{}'", peer.name, *certified));
  }
  if (same_process(own_, peer)) return dismiss(from);
  if (const auto cause = objection(own_, peer)) return refuse(from, *cause);
  from.now_in = phase::greeted;
}

void connection_manager::negotiate(connection& each, instant now) {
  const auto our_turn = decides(each) ? phase::offered : phase::greeted;
  if (each.now_in != our_turn || !outlasts_rivals(each, now)) return;
  if (decides(each)) {
    decide(each);
  } else {
    make_offer(each);
  }
}

// A second claim to a name or an id is either a restart or a duplicate; only the first claimant can tell
// which, by answering a probe. The newcomer waits until it does, or is gone.
bool connection_manager::outlasts_rivals(connection& newcomer, instant now) {
  std::vector<connection*> rivals;
  for (const auto& [peer, link] : links_) {
    if (are_rivals(link->peer, newcomer.peer)) rivals.push_back(link);
  }
  if (!rivals.empty() && newcomer.probe_awaited == 0) {
    newcomer.probe_awaited = ++last_number_;
    newcomer.takeover_at = now + takeover_patience;
  }

  bool outlasts = true;
  for (auto* const rival : rivals) {
    if (rival->probe_answered >= newcomer.probe_awaited) {
      refuse(newcomer, describe_rivalry(rival->peer, newcomer.peer));
      return false;
    }
    if (now >= newcomer.takeover_at && has_taken_over(newcomer.peer, rival->peer)) {
      drop(*rival, "the peer restarted");
      continue;
    }
    if (rival->probe_sent < newcomer.probe_awaited) {
      rival->probe_sent = newcomer.probe_awaited;
      rival->wire.queue().add(wire::probe{rival->probe_sent});
    }
    outlasts = false;
  }
  return outlasts;
}

void connection_manager::make_offer(connection& each) {
  each.offer.number = ++last_number_;
  for (const auto& [id, other] : connections_) {
    const bool held = other.now_in == phase::offered || other.now_in == phase::linked;
    if (held && same_process(other.peer, each.peer)) each.offer.held.push_back(other.offer.number);
  }
  each.wire.queue().add(each.offer);
  each.now_in = phase::offered;
}

void connection_manager::decide(connection& each) {
  if (const auto* const link = link_to(each.peer.id)) {
    // The link is half-open only if the peer had offered it before this connection, and no longer held it.
    const auto number = link->offer.number;
    if (number > each.offer.number || std::ranges::count(each.offer.held, number) > 0) {
      each.wire.queue().add(wire::redundant{});
      return dismiss(each);
    }
  }
  each.wire.queue().add(wire::accepted{});
  establish(each);
}

void connection_manager::establish(connection& each) {
  if (auto* const old = link_to(each.peer.id)) drop(*old, "the peer reconnected");
  const auto now = time_.now();
  each.now_in = phase::linked;
  each.deadline = now + settings_.heartbeat_timeout;
  each.wire.allow_frames();
  links_[each.peer.id] = &each;
  if (each.dialled) plan_.reached(each.address, each.peer, now);
  filter_.forget(each.address);
  filter_.forget(each.peer.address);
  listener_.link_up(each.peer);
}

// Quietly ends a connection to a process that needs no other: this one, or a peer that is linked.
void connection_manager::dismiss(connection& each) {
  each.now_in = phase::finishing;
  if (!each.dialled) return;
  plan_.reached(each.address, each.peer, time_.now());
  filter_.forget(each.address);
}

}  // namespace meander
