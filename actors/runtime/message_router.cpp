#include "actors/runtime/message_router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "actors/runtime/actor.hpp"
#include "actors/runtime/fused_stage.hpp"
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
  shard& home = shard_of(where);
  const std::lock_guard lock(home.mutex);
  if (closed_) return;
  const runs_on threads = newcomer->threads();
  auto held = std::make_shared<std::unique_ptr<actor>>(std::move(newcomer));
  auto handle = [this, held](envelope letter) {
    if (!*held) return;
    bool is_last = letter.content.is<msg::stop>();
    try {
      (*held)->handle(std::move(letter));
    } catch (const std::exception& cause) {
      escalate(**held, cause.what());
      is_last = true;
    } catch (...) {
      // So does a simulated crash, which has closed the router.
      if (closed_) throw;
      escalate(**held, "it threw something that is not a std::exception");
      is_last = true;
    }
    // Freed in its last turn, while all that it uses is still there.
    if (is_last) held->reset();
  };
  resident made;
  if (threads == runs_on::stage_pool) {
    made.member = stage_member::start(host_, time_, std::move(handle));
    made.box = std::bind_front(&stage_member::post, made.member);
  } else {
    made.box = host_.spawn(std::move(handle), threads);
  }
  made.box({where, where, msg::start{}});
  invariant(home.residents.emplace(where, std::make_shared<const resident>(std::move(made))).second,
            "an address has one actor");
}

void message_router::fuse(std::span<const address> tasks) {
  std::vector<std::shared_ptr<stage_member>> members;
  for (const address& task : tasks) {
    if (const auto found = find(task); found && found->member) members.push_back(found->member);
  }
  stage_member::fuse(members);
}

std::optional<failure> message_router::death() const {
  const std::shared_lock lock(mutex_);
  return death_;
}

std::optional<failure> message_router::first_failure() const {
  const std::shared_lock lock(mutex_);
  return first_failure_;
}

failure message_router::note_failure(const address& of, std::string_view cause) {
  failure named{failure::kind::invalid,
                fmt::format("this node's {} has failed: {}", name_of(of.role), cause)};
  log(log_level::error, named.message);
  const std::lock_guard lock(mutex_);
  if (!first_failure_) first_failure_ = named;
  return named;
}

void message_router::escalate(const actor& failed, std::string_view cause) {
  const failure named = note_failure(failed.self(), cause);
  if (const auto supervisor = failed.supervised_by()) {
    return send({failed.self(), supervisor->where,
                 msg::down{{named.what, fmt::format("{} has failed: {}", supervisor->title, cause)}}});
  }
  const std::lock_guard lock(mutex_);
  if (!death_) death_ = named;
}

bool message_router::open_box(const address& where, actor_host::mailbox deliver) {
  shard& home = shard_of(where);
  const std::lock_guard lock(home.mutex);
  if (closed_) return false;
  home.residents[where] = std::make_shared<const resident>(resident{std::move(deliver)});
  return true;
}

void message_router::retire(const address& where) {
  shard& home = shard_of(where);
  std::unique_lock lock(home.mutex);
  const auto entry = home.residents.extract(where);
  lock.unlock();
  if (entry) entry.mapped()->box({where, where, msg::stop{}});
}

void message_router::close() {
  closed_ = true;
  std::unique_lock lock(mutex_);
  links_ = nullptr;
  lock.unlock();
  directory all;
  for (shard& each : shards_) {
    const std::lock_guard shard_lock(each.mutex);
    all.merge(each.residents);
  }
  for (const auto& [where, each] : all) each->box({where, where, msg::stop{}});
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
  const std::shared_lock lock(mutex_);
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
  if (!find(to) || !open_box(caller, settle)) return std::nullopt;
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
  if (const auto found = find(letter.to)) found->box(std::move(letter));
}

void message_router::tell_everyone(const message& news) {
  directory all;
  for (shard& each : shards_) {
    const std::lock_guard lock(each.mutex);
    all.insert(each.residents.begin(), each.residents.end());
  }
  for (const auto& [where, each] : all) each->box({{node_, role::agent}, where, news});
}

message_router::shard& message_router::shard_of(const address& where) {
  const std::uint64_t spread =
      where.task.job + where.task.serial + where.instance + 31 * static_cast<std::uint64_t>(where.role);
  return shards_[spread % shards_.size()];
}

std::shared_ptr<const message_router::resident> message_router::find(const address& where) {
  shard& home = shard_of(where);
  const std::lock_guard lock(home.mutex);
  const auto found = home.residents.find(where);
  return found == home.residents.end() ? nullptr : found->second;
}

}  // namespace meander
