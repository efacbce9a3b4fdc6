#include "actors/runtime/faults/faulty_links.hpp"

#include <algorithm>
#include <utility>

namespace meander {
namespace {

/// How often held bytes are looked at.
constexpr duration pipe_tick = std::chrono::milliseconds(2);
/// Under a cap, bytes pass in slices that each take this long, so that a slow link is never a silent one.
constexpr duration slice_time = std::chrono::milliseconds(10);
/// What a socket's buffer would take before the sender has to wait.
constexpr std::size_t send_window_bytes = std::size_t{1} << 20;

}  // namespace

void faulty_links::pipe::put(std::string_view bytes, instant now) {
  packets.push_back({now, std::string(bytes)});
  held_bytes += bytes.size();
}

std::string faulty_links::pipe::take(const condition& path, instant now, std::size_t most) {
  if (path.cut || packets.empty() || packets.front().sent + path.delay > now) return {};
  const auto rate = static_cast<double>(path.bytes_per_second);
  if (rate > 0) {
    if (busy_until > now) return {};
    const double slice = rate * std::chrono::duration<double>(slice_time).count();
    most = std::min(most, std::max<std::size_t>(static_cast<std::size_t>(slice), 1));
  }

  std::string taken;
  while (!packets.empty() && packets.front().sent + path.delay <= now && taken.size() < most) {
    std::string& next = packets.front().bytes;
    const std::size_t count = std::min(next.size(), most - taken.size());
    taken.append(next, 0, count);
    next.erase(0, count);
    if (next.empty()) packets.pop_front();
  }
  held_bytes -= taken.size();
  if (rate > 0) {
    const std::chrono::duration<double> cost(static_cast<double>(taken.size()) / rate);
    busy_until = std::max(busy_until, now - slice_time) + std::chrono::ceil<duration>(cost);
  }
  return taken;
}

bool faulty_links::pipe::end_has_arrived(const condition& path, instant now) const {
  return ended_at && packets.empty() && !path.cut && *ended_at + path.delay <= now;
}

void faulty_links::impose(std::vector<fault> lasting) {
  const std::lock_guard lock(mutex_);
  imposed_ = std::move(lasting);
}

void faulty_links::break_silently(std::string peer) {
  const std::lock_guard lock(mutex_);
  to_break_.push_back(std::move(peer));
}

std::map<std::string, node_info> faulty_links::peers_seen() const {
  const std::lock_guard lock(mutex_);
  return peers_;
}

void faulty_links::attach(transport& sockets, connection_manager& manager) {
  sockets_ = &sockets;
  manager_ = &manager;
}

void faulty_links::write(connection_id id, std::vector<char>& bytes) {
  line& each = lines_.at(id);
  each.out.put({bytes.data(), bytes.size()}, time_.now());
  each.manager_awaits_written = true;
  bytes.clear();
}

void faulty_links::finish_writing(connection_id id) {
  lines_.at(id).out.ended_at = time_.now();
}

void faulty_links::close(connection_id id) {
  line& each = lines_.at(id);
  each.at_manager = false;
  each.close_wanted = true;
  // As at a real socket's close, what has not left is lost.
  each.out = {.ended_at = time_.now()};
}

connection_id faulty_links::open(connection_id socket) {
  lines_[++last_id_].socket = socket;
  return id_of_socket_[socket] = last_id_;
}

void faulty_links::accepted(connection_id socket, const std::string& remote_host) {
  manager_->accepted(open(socket), remote_host);
}

void faulty_links::dialled(connection_id socket, const std::string& address) {
  manager_->dialled(open(socket), address);
}

void faulty_links::dial_failed(const std::string& address, const failure& cause) {
  manager_->dial_failed(address, cause);
}

void faulty_links::received(connection_id socket, std::string_view bytes) {
  line& each = line_on(socket);
  if (each.at_manager) each.in.put(bytes, time_.now());
}

void faulty_links::written(connection_id socket) {
  line_on(socket).socket_is_writing = false;
}

void faulty_links::closed(connection_id socket) {
  line& each = line_on(socket);
  each.socket.reset();
  each.in.ended_at = time_.now();
  id_of_socket_.erase(socket);
}

instant faulty_links::advance() {
  adopt_orders();
  for (auto& [id, each] : lines_) pass_in(id, each, time_.now());

  instant due = instant::max();
  for (bool again = true; std::exchange(again, false);) {
    due = manager_->advance();
    for (auto& [id, each] : lines_) again = pass_out(id, each, time_.now()) || again;
  }

  std::erase_if(lines_, [](const auto& entry) { return !entry.second.at_manager && !entry.second.socket; });
  const bool holds_something = std::ranges::any_of(lines_, [](const auto& entry) {
    const line& each = entry.second;
    return each.in.held_bytes + each.out.held_bytes > 0 || each.in.ended_at || each.close_wanted ||
           (each.out.ended_at && !each.shut_down);
  });
  return holds_something ? std::min(due, time_.now() + pipe_tick) : due;
}

faulty_links::condition faulty_links::condition_of(const line& each, direction way) const {
  condition path;
  for (const fault& strike : in_force_) {
    if ((!strike.peer.empty() && strike.peer != each.peer) || (strike.one_way && way == direction::in))
      continue;
    if (strike.what == fault::kind::partition || strike.what == fault::kind::half_open) path.cut = true;
    if (strike.what != fault::kind::delay) continue;
    path.delay += strike.added_delay;
    if (strike.bytes_per_second > 0 &&
        (path.bytes_per_second == 0 || strike.bytes_per_second < path.bytes_per_second)) {
      path.bytes_per_second = strike.bytes_per_second;
    }
  }
  return path;
}

void faulty_links::adopt_orders() {
  std::vector<std::string> peers;
  {
    const std::lock_guard lock(mutex_);
    if (imposed_) in_force_ = *std::exchange(imposed_, std::nullopt);
    peers.swap(to_break_);
  }
  for (const std::string& peer : peers) {
    for (auto& [id, each] : lines_) {
      if (!each.at_manager || (!peer.empty() && peer != each.peer)) continue;
      // The socket stays open, and deaf, until the peer gives up on it.
      each.at_manager = false;
      each.in = {};
      each.out = {};
      manager_->closed(id);
    }
  }
}

void faulty_links::learn_peer(connection_id id, line& each) {
  const node_info& info = manager_->peer_on(id);
  if (info.id == 0) return;
  each.peer = info.name;
  const std::lock_guard lock(mutex_);
  peers_[info.name] = info;
}

void faulty_links::pass_in(connection_id id, line& each, instant now) {
  if (!each.at_manager) return;
  while (true) {
    // A stranger is heard a byte at a time, so that nothing slips through behind the hello that names it.
    const std::size_t most = each.peer.empty() && !in_force_.empty() ? 1 : SIZE_MAX;
    const std::string bytes = each.in.take(condition_of(each, direction::in), now, most);
    if (bytes.empty()) break;
    manager_->received(id, bytes);
    if (each.peer.empty()) learn_peer(id, each);
  }
  if (each.in.held_bytes > most_held_bytes ||
      each.in.end_has_arrived(condition_of(each, direction::in), now)) {
    each.at_manager = false;
    close_socket(each);
    manager_->closed(id);
  }
}

bool faulty_links::pass_out(connection_id id, line& each, instant now) {
  const condition path = condition_of(each, direction::out);
  if (each.socket && !each.socket_is_writing) {
    if (const std::string taken = each.out.take(path, now, SIZE_MAX); !taken.empty()) {
      std::vector<char> bytes(taken.begin(), taken.end());
      each.socket_is_writing = true;
      sockets_->write(*each.socket, bytes);
    }
  }
  if (each.socket && each.out.end_has_arrived(path, now)) {
    if (each.close_wanted) {
      close_socket(each);
    } else if (!each.socket_is_writing && !std::exchange(each.shut_down, true)) {
      sockets_->finish_writing(*each.socket);
    }
  }

  // The window holds what is in flight and no more, so that urgent frames still overtake bulk ones.
  const double in_flight =
      static_cast<double>(path.bytes_per_second) * std::chrono::duration<double>(path.delay).count();
  const bool only_late = path.delay > duration::zero() && path.bytes_per_second == 0;
  const std::size_t window = only_late ? send_window_bytes : static_cast<std::size_t>(in_flight);
  if (!each.at_manager || !each.manager_awaits_written ||
      each.out.held_bytes > std::min(window, send_window_bytes))
    return false;
  each.manager_awaits_written = false;
  manager_->written(id);
  return true;
}

void faulty_links::close_socket(line& each) {
  if (!each.socket) return;
  id_of_socket_.erase(*each.socket);
  sockets_->close(*std::exchange(each.socket, std::nullopt));
}

}  // namespace meander
