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
std::shared_ptr<parcel> unpacked(message& content) {
  auto* brokered = content.get_if<msg::brokered>();
  if (brokered == nullptr) return nullptr;
  if (brokered->parcel) return std::static_pointer_cast<parcel>(brokered->parcel);
  auto decoded = decode<broker_message>(brokered->bytes);
  if (decoded) return std::make_shared<parcel>(std::move(*decoded));
  log(log_level::warning, "dropped a malformed message from another broker");
  return nullptr;
}

class broker_actor final : public actor {
 public:
  broker_actor(post_office& post, const node_card& self, const broker_settings& settings,
               stored_broker stored)
      : actor(post, {self.id, role::broker}),
        boot_(self.boot),
        broker_({self.id, self.name, self.boot}, settings, std::move(stored), effects_) {}

 private:
  class effects final : public surroundings {
   public:
    explicit effects(broker_actor& owner) : owner_(owner) {}

    const clock& time() const override { return owner_.post().time(); }
    void send(node_id to, broker_message content) override {
      const role taker = std::holds_alternative<store_call>(content) ? role::store_clerk : role::broker;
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
    if (std::ranges::count(roster.members, boot_, &node_card::boot) == 0) return;
    std::map<node_id, std::string> members;
    for (const node_card& each : roster.members) members.emplace(each.id, each.name);
    broker_.set_members(std::move(members));
  }

  std::uint64_t boot_;
  effects effects_{*this};
  broker broker_;
};

class disk_actor final : public actor {
 public:
  disk_actor(post_office& post, database& data)
      : actor(post, {post.node(), role::broker_disk}), data_(data) {}

 private:
  void receive(const address& from, message& content) override {
    const auto taken = unpacked(content);
    if (const auto* task = std::get_if<disk_task>(taken.get())) send(from, wrapped(perform(*task, data_)));
  }

  database& data_;
};

class clerk_actor final : public actor {
 public:
  clerk_actor(post_office& post, store& shared, std::uint64_t cluster)
      : actor(post, {post.node(), role::store_clerk}), clerk_(shared, cluster, [this](broker_message answer) {
          send(local(role::broker), wrapped(std::move(answer)));
        }) {}

 private:
  void receive(const address& from, message& content) override {
    const auto taken = unpacked(content);
    const auto* call = std::get_if<store_call>(std::get_if<broker_message>(taken.get()));
    if (call != nullptr && from.node == self().node) clerk_.serve(*call);
  }

  store_clerk clerk_;
};

}  // namespace
}  // namespace meander::overlay

namespace meander {

result<> start_broker(post_office& post, const node_card& self, const broker_settings& settings,
                      const broker_environment& environment) {
  auto stored = overlay::load_broker(environment.data);
  if (!stored) return stored.error();
  post.spawn(std::make_unique<overlay::disk_actor>(post, environment.data));
  post.spawn(std::make_unique<overlay::clerk_actor>(post, environment.shared, self.cluster));
  post.spawn(std::make_unique<overlay::broker_actor>(post, self, settings, std::move(*stored)));
  return {};
}

}  // namespace meander
