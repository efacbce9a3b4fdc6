#include "actors/broker/broker_actors.hpp"

#include <algorithm>

#include "actors/broker/io_tasks.hpp"
#include "actors/broker/local_message.hpp"
#include "actors/runtime/restarter.hpp"
#include "actors/runtime/roster.hpp"
#include "storage/base/checksum.hpp"
#include "storage/base/log.hpp"

namespace meander::msg {

/// From a restarted broker to its disk's actor, which answers after the writes of the broker before.
struct load_broker {};

struct broker_loaded {
  std::shared_ptr<result<overlay::stored_broker>> stored;
};

}  // namespace meander::msg

namespace meander::overlay {
namespace {

/// Null for a malformed message.
std::shared_ptr<local_message> unpacked(const msg::brokered& letter) {
  if (letter.local) return std::static_pointer_cast<local_message>(letter.local);
  auto decoded = decode<broker_message>(letter.bytes);
  if (decoded) return std::make_shared<local_message>(std::move(*decoded));
  log(log_level::warning, "dropped a malformed message from another broker");
  return nullptr;
}

/// To the overlay, a restarted broker is one whose node has started again: it has a boot of its own, and the
/// others take their links with it to have broken.
class broker_actor final : public actor {
 public:
  /// Without `stored`, it first loads that.
  broker_actor(message_router& router, node_info node, broker_settings settings, std::uint32_t restarts,
               std::optional<stored_broker> stored)
      : actor(router, {node.id, role::broker}),
        node_(std::move(node)),
        settings_(std::move(settings)),
        restarts_(restarts) {
    if (stored) open(std::move(*stored));
  }

  runs_on threads() const override { return runs_on::control_pool; }

 private:
  class effects final : public broker_effects {
   public:
    explicit effects(broker_actor& owner) : owner_(owner) {}

    const clock& time() const override { return owner_.router().time(); }
    void send(node_id to, broker_message content) override {
      if (to != owner_.node_.id) return owner_.send_to_peer(to, {encode(content), lane_for(content)});
      if (std::holds_alternative<store_call>(content))
        return owner_.tell<role::store_caller>(wrapped(std::move(content)));
      owner_.tell<role::broker>(wrapped(std::move(content)));
    }
    void use_disk(disk_task task) override { owner_.tell<role::broker_disk>(wrapped(std::move(task))); }
    void reach(failpoint point) override { owner_.reach(point); }

   private:
    broker_actor& owner_;
  };

  struct peer {
    std::string name;
    std::uint32_t restarts = 0;
  };

  void receive(const address& from, message& content) override {
    if (content.is<msg::stop>()) return;
    if (broker_ || content.is<msg::broker_loaded>()) return take(from, content);
    if (content.is<msg::start>()) tell<role::broker_disk>(msg::load_broker{});
    // What the disk says until then is for the broker before.
    if (from.role != role::broker_disk) early_mail_.push_back({from, self(), std::move(content)});
  }

  void take(const address& from, message& content) {
    dispatch<interface_of<role::broker>>(
        content,
        [&](const msg::broker_loaded& news) {
          if (broker_) return;
          if (!*news.stored) throw std::runtime_error(news.stored->error().message);
          open(std::move(**news.stored));
          for (envelope& letter : std::exchange(early_mail_, {})) take(letter.from, letter.content);
        },
        [&](const msg::link_up& news) {
          peers_[news.peer.id] = {news.peer.name};
          greet(news.peer.id);
        },
        [&](const msg::link_down& news) {
          peers_.erase(news.peer);
          broker_->link_down(news.peer);
        },
        [&](const msg::roster& roster) { follow(roster); },
        [&](const msg::brokered& letter) {
          const auto taken = letter.local || is_current(from.node, letter) ? unpacked(letter) : nullptr;
          if (auto* mail = std::get_if<broker_message>(taken.get())) broker_->receive(from.node, *mail);
          if (auto* outcome = std::get_if<disk_outcome>(taken.get())) broker_->receive(*outcome);
          if (auto* call = std::get_if<broker_call>(taken.get())) (*call)(*broker_);
        });
    if (const auto next = broker_->settle()) wake_at(*next);
  }

  void open(stored_broker stored) {
    const std::uint64_t boot = restarts_ == 0 ? node_.boot : checksum(encode(restarts_), node_.boot) | 1;
    broker_.emplace(broker_info{node_.id, node_.name, boot}, settings_, std::move(stored), effects_);
  }

  void greet(node_id other) {
    if (restarts_ > 0) send_to_peer(other, {});
    broker_->link_up(other, peers_[other].name);
  }

  void send_to_peer(node_id to, msg::brokered letter) {
    letter.sender_restarts = restarts_;
    if (const auto known = peers_.find(to); known != peers_.end())
      letter.receiver_restarts = known->second.restarts;
    send<role::broker>(to, std::move(letter));
  }

  /// Whether it has content that is from the peer's present broker and for this one. Any other is as if lost
  /// with a link.
  bool is_current(node_id from, const msg::brokered& letter) {
    if (const auto known = peers_.find(from); known != peers_.end()) {
      if (letter.sender_restarts < known->second.restarts) return false;
      if (std::exchange(known->second.restarts, letter.sender_restarts) != letter.sender_restarts) {
        broker_->link_down(from);
        broker_->settle();
        greet(from);
      }
    }
    return letter.receiver_restarts == restarts_ && !letter.bytes.empty();
  }

  void follow(const msg::roster& roster) {
    // One from before this run may be from an old copy of the disk, and lack a holder that must be waited
    // for.
    if (std::ranges::count(roster.members, node_.boot, &node_info::boot) == 0) return;
    std::map<node_id, std::string> members;
    for (const node_info& each : roster.members) members.emplace(each.id, each.name);
    broker_->set_members(std::move(members));
  }

  node_info node_;
  broker_settings settings_;
  std::uint32_t restarts_;
  std::map<node_id, peer> peers_;
  std::vector<envelope> early_mail_;
  effects effects_{*this};
  std::optional<broker> broker_;
};

class disk_actor final : public actor {
 public:
  disk_actor(message_router& router, database& data)
      : actor(router, {router.node(), role::broker_disk}), data_(data) {}

 private:
  void receive(const address& /*from*/, message& content) override {
    dispatch<interface_of<role::broker_disk>>(
        content,
        [&](const msg::brokered& letter) {
          if (const auto* task = std::get_if<disk_task>(static_cast<local_message*>(letter.local.get())))
            tell<role::broker>(wrapped(perform(*task, data_)));
        },
        [&](const msg::load_broker&) {
          tell<role::broker>(msg::broker_loaded{std::make_shared<result<stored_broker>>(load_broker(data_))});
        });
  }

  database& data_;
};

class store_caller_actor final : public actor {
 public:
  store_caller_actor(message_router& router, store& shared, std::uint64_t cluster)
      : actor(router, {router.node(), role::store_caller}),
        store_caller_(shared, cluster,
                      [this](broker_message answer) { tell<role::broker>(wrapped(std::move(answer))); }) {}

 private:
  void receive(const address& from, message& content) override {
    dispatch<interface_of<role::store_caller>>(content, [&](const msg::brokered& letter) {
      const auto taken = unpacked(letter);
      const auto* call = std::get_if<store_call>(std::get_if<broker_message>(taken.get()));
      if (call != nullptr && from.node == self().node) store_caller_.serve(*call);
    });
  }

  store_caller store_caller_;
};

}  // namespace
}  // namespace meander::overlay

namespace meander {

result<> start_broker(message_router& router, const node_info& self, const broker_settings& settings,
                      const broker_environment& environment) {
  auto stored = overlay::load_broker(environment.data);
  if (!stored) return stored.error();
  router.spawn(std::make_unique<overlay::disk_actor>(router, environment.data));
  router.spawn(std::make_unique<overlay::store_caller_actor>(router, environment.shared, self.cluster));
  const auto first = std::make_shared<std::optional<overlay::stored_broker>>(std::move(*stored));
  router.spawn(restarter::of<msg::roster>(router, [&router, self, settings, first](std::uint32_t restarts) {
    return std::make_unique<overlay::broker_actor>(router, self, settings, restarts,
                                                   std::exchange(*first, std::nullopt));
  }));
  return {};
}

}  // namespace meander
