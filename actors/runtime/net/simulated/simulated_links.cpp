// The life of simulated nodes and links: delivery, silence and breaks.

#include "actors/runtime/net/simulated/simulated_world.hpp"

namespace meander {
namespace {

const std::string closed_by_peer = "the peer closed the connection";

}  // namespace

simulated_world::node_ptr simulated_world::add(const node_info& info) {
  invariant(info.id != 0, "a node has an id");
  invariant(!nodes_.contains(info.address), "one simulated node listens at an address");
  return nodes_[info.address] = std::make_shared<node>(node{.info = info});
}

simulated_world::node_ptr simulated_world::at(const std::string& address) const {
  const auto found = nodes_.find(address);
  return found == nodes_.end() ? nullptr : found->second;
}

void simulated_world::remove(const node_ptr& gone, bool with_reset) {
  if (std::exchange(gone->dead, true)) return;
  gone->listener = nullptr;
  gone->paused = false;
  gone->targets.clear();
  nodes_.erase(gone->info.address);
  for (const auto& [peer, end] : std::exchange(gone->links, {})) {
    end->closed = true;
    break_towards(end->opposite.lock(), with_reset ? std::optional(closed_by_peer) : std::nullopt);
  }
  if (schedule_) review();
}

void simulated_world::heal_routes() {
  for (auto& [addresses, way] : routes_) way = {};
}

void simulated_world::review() {
  for (const auto& [address, each] : nodes_) {
    for (const auto& [peer, end] : each->links) {
      watch_for_silence(end);
      const bool awaits_something = !end->announced || end->reset_due || end->incoming.queued_bytes() > 0;
      if (awaits_something && !is_stalled(*end)) deliver_at(end, time_.now() + latency(*end->inward));
    }
  }
  resume_dialling();
}

void simulated_world::send(const node& from, node_id peer, lane priority, std::string frame) {
  const auto link = from.links.find(peer);
  if (!schedule_ || link == from.links.end() || !link->second->announced) return;
  const auto to = link->second->opposite.lock();
  if (!to || to->closed || to->broken) return;
  if (const auto cause = overflow(frame.size(), to->incoming.queued_bytes(), max_queued_bytes)) {
    return break_link(link->second, *cause);
  }
  const auto& way = *to->inward;
  deliver_at(to,
             to->incoming.add(priority, std::move(frame), time_.now(), latency(way), way.bytes_per_second));
}

void simulated_world::join_cluster(node& joining, std::uint64_t cluster) {
  if (std::exchange(joining.info.cluster, cluster) == cluster) return;
  for (const auto& [id, end] : joining.links) {
    const auto peer = end->peer.lock();
    if (const auto cause = objection(joining.info, peer ? peer->info : end->peer_info))
      break_link(end, *cause);
  }
  resume_dialling();
}

void simulated_world::break_between(const std::string& one, const std::string& other, bool other_sees_reset) {
  const auto break_at = [this](const std::string& here, const std::string& there, bool with_reset) {
    const auto owner = at(here);
    if (!owner) return;
    for (const auto& [peer, end] : owner->links) {
      if (end->peer_info.address != there) continue;
      break_towards(end, with_reset ? std::optional(closed_by_peer) : std::nullopt);
    }
  };
  break_at(one, other, true);
  break_at(other, one, other_sees_reset);
}

// The standard distributions differ between libraries, and a seed must replay anywhere.
duration simulated_world::random_between(duration least, duration most) {
  return least + duration(random_() % static_cast<std::uint64_t>((most - least).count() + 1));
}

duration simulated_world::latency(const route& way) {
  return way.added + random_between(settings_.least_latency, settings_.most_latency);
}

bool simulated_world::is_stalled(const link_end& end) {
  const auto peer = end.peer.lock();
  return end.inward->blocked || end.owner.lock()->paused || (peer && peer->paused);
}

void simulated_world::deliver_at(const end_ptr& end, instant due) {
  later(due - time_.now(), [this, end] { deliver(end); });
}

void simulated_world::deliver(const end_ptr& end) {
  const auto now = time_.now();
  while (!end->closed && !is_stalled(*end) && now >= end->opens_at) {
    const auto owner = end->owner.lock();
    if (!std::exchange(end->announced, true)) {
      owner->listener->link_up(end->peer_info);
    } else if (auto frame = end->incoming.take(now)) {
      owner->listener->received(end->peer_info.id, std::move(*frame));
    } else {
      if (end->reset_due && now >= *end->reset_due) close(end, end->reset_cause);
      return;
    }
  }
}

void simulated_world::watch_for_silence(const end_ptr& end) {
  const bool silent = is_stalled(*end) || (end->broken && !end->reset_due);
  if (!silent || end->owner.lock()->paused) {
    end->timeout = 0;
    return;
  }
  if (end->timeout != 0) return;
  end->timeout = ++last_number_;
  const auto since_last_heartbeat = random_between({}, settings_.heartbeat_interval);
  later(settings_.heartbeat_timeout - since_last_heartbeat, [this, end, number = end->timeout] {
    if (end->closed || end->timeout != number) return;
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(settings_.heartbeat_timeout);
    close(end, "nothing heard for " + std::to_string(waited.count()) + " ms");
  });
}

void simulated_world::break_towards(const end_ptr& end, const std::optional<std::string>& reset_cause) {
  if (!end || end->closed || std::exchange(end->broken, true) || !schedule_) return;
  const auto due = std::max(end->opens_at, time_.now() + latency(*end->inward));
  end->incoming.cut(random_, due);
  if (reset_cause) {
    end->reset_due = due;
    end->reset_cause = *reset_cause;
    deliver_at(end, due);
  }
  watch_for_silence(end);
}

void simulated_world::break_link(const end_ptr& end, const std::string& cause) {
  break_towards(end, cause);
  break_towards(end->opposite.lock(), cause);
}

void simulated_world::close(const end_ptr& end, const std::string& cause) {
  const auto owner = end->owner.lock();
  end->closed = true;
  owner->links.erase(end->peer_info.id);
  // TCP needs both directions, so across any partition the other end is left to its own timeout.
  const bool partitioned = end->inward->blocked || end->outward->blocked;
  break_towards(end->opposite.lock(), partitioned ? std::nullopt : std::optional(closed_by_peer));
  resume_dialling();
  if (end->announced) owner->listener->link_down(end->peer_info.id, cause);
}

}  // namespace meander
