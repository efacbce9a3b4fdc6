#include "actors/runtime/message_router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "actors/runtime/actor.hpp"
#include "actors/runtime/ping.hpp"
#include "storage/base/log.hpp"

namespace meander {

message_router::message_router(const node_info& self, actor_host& host, network* links,
                               const message_codec& codec, const clock& time, const failpoints& crash_points)
    : node_(self.id),
      host_(host),
      codec_(codec),
      time_(time),
      crash_points_(crash_points),
      last_instance_(self.boot / 2),
      links_(links) {}

void message_router::spawn(std::unique_ptr<actor> newcomer) {
  const address where = newcomer->self();
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  const bool may_block = newcomer->may_block();
  auto resident = std::make_shared<std::unique_ptr<actor>>(std::move(newcomer));
  auto handle = [this, resident, where](envelope letter) {
    if (!*resident) return;
    bool is_last = letter.content.is<msg::stop>();
    try {
      (*resident)->handle(std::move(letter));
    } catch (const std::exception& cause) {
      note_death(where, cause.what());
      is_last = true;
    }
    // Freed in its last turn, while all that it uses is still there.
    if (is_last) resident->reset();
  };
  auto box = std::make_shared<const actor_host::mailbox>(host_.spawn(std::move(handle), may_block));
  (*box)({where, where, msg::start{}});
  invariant(boxes_.emplace(where, std::move(box)).second, "an address has one actor");
}

std::optional<failure> message_router::death() const {
  const std::lock_guard lock(mutex_);
  return death_;
}

void message_router::note_death(const address& of, const char* cause) {
  const failure death{failure::kind::invalid,
                      fmt::format("this node's {} has failed: {}", name_of(of.role), cause)};
  log(log_level::error, death.message);
  const std::lock_guard lock(mutex_);
  if (!death_) death_ = death;
}

void message_router::open_box(const address& where, actor_host::mailbox deliver) {
  const std::lock_guard lock(mutex_);
  if (!closed_) boxes_[where] = std::make_shared<const actor_host::mailbox>(std::move(deliver));
}

void message_router::retire(const address& where) {
  std::unique_lock lock(mutex_);
  const auto entry = boxes_.extract(where);
  lock.unlock();
  if (entry) (*entry.mapped())({where, where, msg::stop{}});
}

void message_router::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  links_ = nullptr;
  const auto residents = std::exchange(boxes_, {});
  lock.unlock();
  for (const auto& [where, box] : residents) (*box)({where, where, msg::stop{}});
}

void message_router::send(envelope letter) {
  if (host_.ahead().count() > 0) {
    return host_.after({}, [weak_router = weak_from_this(), letter = std::move(letter)] {
      if (const auto open = weak_router.lock()) open->send(letter);
    });
  }
  if (letter.to.node == node_) return deliver(std::move(letter));
  if (letter.to.node == 0) return;
  std::string frame = codec_.encode(letter);
  if (frame.size() + link_meter::stamp_bytes > network::max_frame_bytes) {
    throw std::length_error(
        "one step's records, or one key group's state, exceed the limit of 1 GiB between nodes");
  }
  traffic_.stamp(letter.to.node, frame, time_.now());
  const std::lock_guard lock(mutex_);
  if (links_ != nullptr) links_->send(letter.to.node, codec_.lane_of(letter.content), std::move(frame));
}

std::optional<message> message_router::call(const address& to, message request) {
  struct exchange {
    std::shared_ptr<actor_host::latch> done;
    std::atomic_flag is_settled;
    std::optional<message> answer;
  };
  const auto open = std::make_shared<exchange>();
  open->done = host_.make_latch();
  const address caller{node_, role::client, {}, new_instance()};
  const auto settle = [open, to](envelope letter) {
    const bool is_answer = letter.from == to;
    if ((!is_answer && !letter.content.is<msg::stop>()) || open->is_settled.test_and_set()) return;
    if (is_answer) open->answer = std::move(letter.content);
    open->done->open();
  };
  std::unique_lock lock(mutex_);
  if (!boxes_.contains(to)) return std::nullopt;
  boxes_[caller] = std::make_shared<const actor_host::mailbox>(settle);
  lock.unlock();
  send({caller, to, std::move(request)});
  open->done->wait();
  retire(caller);
  return std::move(open->answer);
}

void message_router::send_after(duration delay, envelope letter) {
  host_.after(delay, [weak_router = weak_from_this(), letter = std::move(letter)] {
    if (const auto open = weak_router.lock()) open->deliver(letter);
  });
}

void message_router::link_up(const node_info& peer) {
  traffic_.forget(peer.id);
  tell_everyone(msg::link_up{peer});
  tell_everyone(msg::resync{peer.id});
}

void message_router::link_down(node_id peer, const std::string& cause) {
  tell_everyone(msg::link_down{peer, cause});
}

void message_router::received(node_id peer, std::string frame) {
  const instant arrived = time_.now();
  auto letter = codec_.decode(link_meter::without_stamp(frame));
  if (!letter || letter->from.node != peer || letter->to.node != node_) {
    return log(log_level::warning, fmt::format("dropped a malformed message from node {:x}", peer));
  }
  traffic_.note_arrival(peer, frame, arrived);
  if (auto* ping = letter->content.get_if<msg::ping>()) {
    if (!ping->is_echo) return send({letter->to, letter->from, msg::ping{ping->sent, true}});
    // No clock is negative, so the difference cannot overflow.
    ping->round_trip = arrived - std::clamp(ping->sent, instant(0), arrived);
  }
  deliver(std::move(*letter));
}

void message_router::link_failed(const std::string& address, const failure& cause) {
  const meander::address agent{node_, role::agent};
  deliver({agent, agent, msg::link_failed{address, cause}});
}

void message_router::deliver(envelope letter) {
  if (letter.content.is<msg::resync>()) return tell_everyone(letter.content);
  std::unique_lock lock(mutex_);
  const auto found = boxes_.find(letter.to);
  if (found == boxes_.end()) return;
  const auto box = found->second;
  lock.unlock();
  (*box)(std::move(letter));
}

void message_router::tell_everyone(const message& news) {
  std::unique_lock lock(mutex_);
  const std::vector residents(boxes_.begin(), boxes_.end());
  lock.unlock();
  for (const auto& [where, box] : residents) (*box)({{node_, role::agent}, where, news});
}

}  // namespace meander
