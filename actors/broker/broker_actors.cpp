#include "actors/broker/broker_actors.hpp"

#include <algorithm>

#include "actors/broker/io_tasks.hpp"
#include "actors/broker/local_message.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/runtime/roster.hpp"
#include "storage/base/log.hpp"

namespace meander::overlay {
namespace {

msg::brokered packed(const address& from, node_id to, broker_message content) {
  return to == from.node ? wrapped(std::move(content)) : msg::brokered{encode(content), lane_for(content)};
}

/// Null for any other message, and for a malformed one.
std::shared_ptr<local_message> unpacked(message& content) {
  auto* brokered = content.get_if<msg::brokered>();
  if (brokered == nullptr) return nullptr;
  if (brokered->local) return std::static_pointer_cast<local_message>(brokered->local);
  auto decoded = decode<broker_message>(brokered->bytes);
  if (decoded) return std::make_shared<local_message>(std::move(*decoded));
  log(log_level::warning, "dropped a malformed message from another broker");
  return nullptr;
}

class broker_actor final : public actor {
 public:
  broker_actor(message_router& router, const node_info& self, const broker_settings& settings,
               stored_broker stored)
      : actor(router, {self.id, role::broker}),
        boot_(self.boot),
        broker_({self.id, self.name, self.boot}, settings, std::move(stored), effects_) {}

  bool may_block() const override { return false; }

 private:
  class effects final : public broker_effects {
   public:
    explicit effects(broker_actor& owner) : owner_(owner) {}

    const clock& time() const override { return owner_.router().time(); }
    void send(node_id to, broker_message content) override {
      const role taker = std::holds_alternative<store_call>(content) ? role::store_caller : role::broker;
      owner_.send({to, taker}, packed(owner_.self(), to, std::move(content)));
    }
    void use_disk(disk_task task) override {
      owner_.send(owner_.local(role::broker_disk), wrapped(std::move(task)));
    }
    void reach(failpoint point) override { owner_.reach(point); }

   private:
    broker_actor& owner_;
  };

  void receive(const address& from, message& content) override {
    if (content.is<msg::stop>()) return;
    dispatch(
        content,  //
        [&](const msg::link_up& news) { broker_.link_up(news.peer.id, news.peer.name); },
        [&](const msg::link_down& news) { broker_.link_down(news.peer); },
        [&](const msg::roster& roster) { follow(roster); });
    if (const auto taken = unpacked(content)) {
      if (auto* letter = std::get_if<broker_message>(taken.get())) broker_.receive(from.node, *letter);
      if (auto* outcome = std::get_if<disk_outcome>(taken.get())) broker_.receive(*outcome);
      if (auto* call = std::get_if<broker_call>(taken.get())) (*call)(broker_);
    }
    if (const auto next = broker_.settle()) wake_at(*next);
  }

  void follow(const msg::roster& roster) {
    // One from before this run may be from an old copy of the disk, and lack a holder that must be waited
    // for.
    if (std::ranges::count(roster.members, boot_, &node_info::boot) == 0) return;
    std::map<node_id, std::string> members;
    for (const node_info& each : roster.members) members.emplace(each.id, each.name);
    broker_.set_members(std::move(members));
  }

  std::uint64_t boot_;
  effects effects_{*this};
  broker broker_;
};

class disk_actor final : public actor {
 public:
  disk_actor(message_router& router, database& data)
      : actor(router, {router.node(), role::broker_disk}), data_(data) {}

 private:
  void receive(const address& from, message& content) override {
    const auto taken = unpacked(content);
    if (const auto* task = std::get_if<disk_task>(taken.get())) send(from, wrapped(perform(*task, data_)));
  }

  database& data_;
};

class store_caller_actor final : public actor {
 public:
  store_caller_actor(message_router& router, store& shared, std::uint64_t cluster)
      : actor(router, {router.node(), role::store_caller}),
        store_caller_(shared, cluster, [this](broker_message answer) {
          send(local(role::broker), wrapped(std::move(answer)));
        }) {}

 private:
  void receive(const address& from, message& content) override {
    const auto taken = unpacked(content);
    const auto* call = std::get_if<store_call>(std::get_if<broker_message>(taken.get()));
    if (call != nullptr && from.node == self().node) store_caller_.serve(*call);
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
  router.spawn(std::make_unique<overlay::broker_actor>(router, self, settings, std::move(*stored)));
  return {};
}

}  // namespace meander
