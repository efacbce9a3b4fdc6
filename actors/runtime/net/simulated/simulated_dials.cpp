// How simulated nodes come to be linked. A handshake is one event, after the time that a real one takes.

#include "actors/runtime/net/dial_plan.hpp"
#include "actors/runtime/net/simulated/simulated_world.hpp"

namespace meander {

void simulated_world::resume_dialling() {
  for (const auto& [own_address, caller] : nodes_) {
    for (const auto& [address, wanted] : caller->targets) {
      if (wanted.attempting || !needs_dial(*caller, wanted)) continue;
      dial(caller, address, wanted.attempt == 0 ? duration{} : random_between({}, dial_plan::most_backoff));
    }
  }
}

bool simulated_world::needs_dial(const node& caller, const target& wanted) {
  if (caller.listener == nullptr || caller.paused) return false;
  if (!wanted.found) return true;
  if (same_process(*wanted.found, caller.info)) return false;
  const auto link = caller.links.find(wanted.found->id);
  return link == caller.links.end() || !same_process(*wanted.found, link->second->peer_info);
}

void simulated_world::dial(const node_ptr& caller, const std::string& address, duration wait) {
  auto& wanted = caller->targets.at(address);
  wanted.attempting = true;
  wanted.attempt = ++last_number_;
  const auto there = latency(route_between(caller->info.address, address));
  const auto back = latency(route_between(address, caller->info.address));
  later(wait + 2 * (there + back), [this, caller, address, number = wanted.attempt] {
    const auto still = caller->targets.find(address);
    if (still == caller->targets.end() || still->second.attempt != number) return;
    still->second.attempting = false;
    if (needs_dial(*caller, still->second)) attempt(caller, address);
  });
}

void simulated_world::attempt(const node_ptr& caller, const std::string& address) {
  if (dial_hangs(caller->info.address, address)) return time_out_dial(caller, address);
  const auto callee = at(address);
  if (!callee) {
    return report(*caller, address,
                  {failure::kind::unavailable, "cannot connect to " + address + ": Connection refused"});
  }

  const auto existing = caller->links.find(callee->info.id);
  const auto far_end = existing == caller->links.end() ? nullptr : existing->second->opposite.lock();
  const bool linked = far_end && !far_end->closed && far_end->owner.lock() == callee;
  if (!linked && !same_process(caller->info, callee->info)) {
    if (const auto cause = objection(callee->info, caller->info)) return refuse(callee, caller, *cause);
    if (!make_room(caller, callee)) return;
    link(caller, callee);
  }
  caller->targets.at(address).found = callee->info;
}

bool simulated_world::dial_hangs(const std::string& from, const std::string& to) {
  const auto callee = at(to);
  return route_between(from, to).blocked || route_between(to, from).blocked ||
         (callee && (callee->paused || callee->listener == nullptr));
}

void simulated_world::time_out_dial(const node_ptr& caller, const std::string& address) {
  later(settings_.heartbeat_timeout, [this, caller, address] {
    const auto wanted = caller->targets.find(address);
    if (wanted == caller->targets.end() || !needs_dial(*caller, wanted->second)) return;
    if (!dial_hangs(caller->info.address, address)) return;
    report(*caller, address,
           {failure::kind::unavailable, "cannot connect to " + address + ": Connection timed out"});
  });
}

// Deals with one link that stands in the way of linking these two, and returns true if there was none.
bool simulated_world::make_room(const node_ptr& caller, const node_ptr& callee) {
  for (const auto& [host, newcomer] : {std::pair(caller, callee), std::pair(callee, caller)}) {
    for (const auto& [id, each] : host->links) {
      const auto end = each;
      const bool half_open = same_process(end->peer_info, newcomer->info);
      if (!half_open && !are_rivals(end->peer_info, newcomer->info)) continue;

      const bool answers = !end->broken && !is_stalled(*end) && !end->outward->blocked;
      if (!half_open && answers) {
        refuse(host, newcomer, describe_rivalry(end->peer_info, newcomer->info));
      } else if (half_open || has_taken_over(newcomer->info, end->peer_info)) {
        dial(caller, callee->info.address, {});
        close(end, half_open ? "the peer reconnected" : "the peer restarted");
      }
      return false;
    }
  }
  return true;
}

void simulated_world::link(const node_ptr& one, const node_ptr& other) {
  const auto make_end = [this](const node_ptr& owner, const node_ptr& peer) {
    auto end = std::make_shared<link_end>();
    end->owner = owner;
    end->peer = peer;
    end->peer_info = peer->info;
    end->inward = &route_between(peer->info.address, owner->info.address);
    end->outward = &route_between(owner->info.address, peer->info.address);
    // As over TCP, the node with the lower id decides, and the other hears of it.
    end->opens_at = time_.now() + (owner->info.id < peer->info.id ? duration{} : latency(*end->inward));
    owner->links[peer->info.id] = end;
    owner->filter.forget(peer->info.address);
    deliver_at(end, end->opens_at);
    return end;
  };
  const auto near = make_end(one, other);
  const auto far = make_end(other, one);
  near->opposite = far;
  far->opposite = near;
}

void simulated_world::refuse(const node_ptr& by, const node_ptr& refused, const std::string& cause) {
  report(*by, refused->info.address, {failure::kind::invalid, cause});
  report(*refused, by->info.address, {failure::kind::invalid, "refused by the peer: " + cause});
}

void simulated_world::report(node& to, const std::string& address, const failure& cause) {
  if (to.listener == nullptr || to.paused || !to.filter.is_news(address, cause.message)) return;
  to.listener->link_failed(address, cause);
}

}  // namespace meander
