#include "actors/runtime/net/connection_manager.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace meander {
namespace {

constexpr duration finishing_timeout = std::chrono::seconds(1);
constexpr duration report_window = std::chrono::seconds(10);
constexpr int max_reports_in_window = 20;

std::int64_t in_ms(duration span) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(span).count();
}

}  // namespace

connection_manager::connection_manager(node_info own, link_settings settings, const clock& time,
                                       transport& io, network_listener& listener)
    : own_(std::move(own)), settings_(std::move(settings)), time_(time), io_(io), listener_(listener) {}

void connection_manager::connect(const std::string& address) {
  plan_.add(address);
}

void connection_manager::stop_connecting(const std::string& address) {
  plan_.remove(address);
  filter_.forget(address);
}

void connection_manager::send(node_id peer, lane priority, std::string frame) {
  auto* const link = link_to(peer);
  if (link == nullptr) return;
  auto& queue = link->wire.queue();
  if (auto cause = overflow(frame.size(), queue.queued_bytes(), settings_.queue_bound_bytes)) {
    return drop(*link, std::move(*cause));
  }
  queue.add(priority, std::move(frame));
}

void connection_manager::join_cluster(std::uint64_t cluster) {
  if (std::exchange(own_.cluster, cluster) == cluster) return;
  for (auto& [id, each] : connections_) {
    if (each.now_in >= phase::finishing) continue;
    each.wire.queue().add(wire::joined{cluster});
    if (each.now_in == phase::greeting) continue;
    if (const auto cause = objection(own_, each.peer)) refuse(each, *cause);
  }
}

void connection_manager::accepted(connection_id id, const std::string& remote_host) {
  // Closing the oldest, not the newest, lets real peers through a crowd of idle connections.
  std::size_t strangers = 0;
  connection* oldest = nullptr;
  for (auto& [other_id, each] : connections_) {
    if (each.dialled || each.now_in == phase::linked || each.now_in == phase::dead) continue;
    ++strangers;
    if (oldest == nullptr || each.deadline < oldest->deadline) oldest = &each;
  }
  if (oldest != nullptr && strangers >= settings_.max_handshakes) drop(*oldest, "too many handshakes");
  open(id, false, remote_host);
}

void connection_manager::dialled(connection_id id, const std::string& address) {
  if (!plan_.has(address)) return io_.close(id);
  open(id, true, address);
}

void connection_manager::dial_failed(const std::string& address, const failure& cause) {
  plan_.failed(address, cause.what == failure::kind::invalid, time_.now());
  if (plan_.has(address)) report(address, cause, true);
}

void connection_manager::received(connection_id id, std::string_view bytes) {
  auto& from = connections_.at(id);
  if (from.now_in >= phase::finishing) return;
  if (from.now_in == phase::linked) from.deadline = time_.now() + settings_.heartbeat_timeout;
  if (const auto taken = from.wire.receive(bytes); !taken) return end(from, phase::finishing, taken.error());

  while (from.now_in < phase::finishing) {
    auto next = from.wire.next();
    if (!next) return refuse(from, next.error().message);
    if (auto* const frame = std::get_if<std::string>(&*next)) {
      listener_.received(from.peer.id, std::move(*frame));
    } else if (const auto* const message = std::get_if<wire::notice>(&*next)) {
      hear(from, *message);
    } else {
      return;
    }
  }
}

void connection_manager::written(connection_id id) {
  connections_.at(id).writing = false;
}

void connection_manager::closed(connection_id id) {
  auto& each = connections_.at(id);
  drop(each, each.now_in == phase::linked ? "the peer closed the connection"
                                          : "the peer closed the connection during the handshake");
  connections_.erase(id);
}

instant connection_manager::advance() {
  const auto now = time_.now();
  excuse_own_stall(now);
  // Separate passes, since what happens to one connection may free, end or queue notices on another.
  for (auto& [id, each] : connections_) check_deadline(each, now);
  for (auto& [id, each] : connections_) negotiate(each, now);

  due_ = instant::max();
  for (auto at = connections_.begin(); at != connections_.end();) {
    if (at->second.now_in == phase::dead) {
      io_.close(at->first);
      at = connections_.erase(at);
    } else {
      write(at->first, at->second, now);
      due_ = std::min(due_, next_due(at->second, now));
      ++at;
    }
  }

  const auto in_touch = [this](const node_info& found) {
    const auto* const link = link_to(found.id);
    return same_process(found, own_) || (link != nullptr && same_process(found, link->peer));
  };
  const auto dial = [this](const std::string& address) { io_.dial(address); };
  due_ = std::min(due_, plan_.dial_due(now, in_touch, dial));
  return due_;
}

void connection_manager::open(connection_id id, bool dialled, const std::string& address) {
  const auto [at, is_new] =
      connections_.emplace(id, connection{.wire = channel(settings_.tls, dialled),
                                          .dialled = dialled,
                                          .address = address,
                                          .deadline = time_.now() + settings_.handshake_timeout});
  invariant(is_new, "open connections have distinct ids");
  at->second.wire.queue().add(wire::hello{own_});
}

connection_manager::connection* connection_manager::link_to(node_id peer) {
  const auto found = links_.find(peer);
  return found == links_.end() ? nullptr : found->second;
}

// Silence while this process was stopped says nothing of its peers: their bytes may be waiting unread.
void connection_manager::excuse_own_stall(instant now) {
  if (due_ >= now - settings_.heartbeat_interval) return;
  for (auto& [id, each] : connections_) {
    each.deadline = std::max(each.deadline, now + 2 * settings_.heartbeat_interval);
  }
}

void connection_manager::check_deadline(connection& each, instant now) {
  if (each.now_in == phase::linked && each.wire.queue().queued_bytes() > 2 * settings_.queue_bound_bytes) {
    return drop(each, "the peer does not read the answers that it asks for");
  }
  if (now < each.deadline) return;
  drop(each, each.now_in == phase::linked
                 ? fmt::format("nothing heard for {} ms", in_ms(settings_.heartbeat_timeout))
                 : fmt::format("no handshake within {} ms", in_ms(settings_.handshake_timeout)));
}

void connection_manager::write(connection_id id, connection& each, instant now) {
  if (each.writing || each.finished_writing) return;
  if (each.now_in == phase::linked && now >= each.last_write + settings_.heartbeat_interval) {
    each.wire.queue().add(wire::heartbeat{});
    each.last_write = now;
  }
  each.wire.take_output(output_);
  if (!output_.empty()) {
    each.writing = true;
    each.last_write = now;
    io_.write(id, output_);
  } else if (each.now_in == phase::finishing) {
    each.finished_writing = true;
    io_.finish_writing(id);
  }
}

instant connection_manager::next_due(const connection& each, instant now) const {
  if (each.now_in == phase::linked) {
    return std::min(each.deadline, (each.writing ? now : each.last_write) + settings_.heartbeat_interval);
  }
  return each.takeover_at > now ? std::min(each.deadline, each.takeover_at) : each.deadline;
}

void connection_manager::end(connection& each, phase next, const failure& cause) {
  const auto was = each.now_in;
  each.now_in = std::max(was, next);
  if (was >= phase::finishing) return;
  each.deadline = time_.now() + finishing_timeout;
  each.wire.queue().drop_frames();

  if (was == phase::linked) {
    links_.erase(each.peer.id);
    listener_.link_down(each.peer.id, loggable(cause.message));
  } else if (each.dialled) {
    return dial_failed(each.address, cause);
  }
  // A caller that merely goes away, such as a health check, is not worth a report.
  if (cause.what == failure::kind::invalid) report(each.address, cause, each.dialled);
}

void connection_manager::drop(connection& each, std::string cause) {
  end(each, phase::dead, {failure::kind::unavailable, std::move(cause)});
}

void connection_manager::refuse(connection& each, const std::string& cause) {
  each.wire.queue().add(wire::refusal{loggable(cause)});
  end(each, phase::finishing, {failure::kind::invalid, cause});
}

void connection_manager::report(const std::string& address, const failure& cause, bool dialled) {
  if (const auto now = time_.now(); now >= report_window_end_) {
    report_window_end_ = now + report_window;
    reports_in_window_ = 0;
  }
  if (!dialled && reports_in_window_ >= max_reports_in_window) return;
  const auto where = loggable(address);
  const failure shown{cause.what, loggable(cause.message)};
  if (!filter_.is_news(where, shown.message)) return;
  if (!dialled) ++reports_in_window_;
  listener_.link_failed(where, shown);
}

}  // namespace meander
