#include "actors/control/store/replicated_store.hpp"

#include <map>
#include <utility>

#include "actors/control/control_messages.hpp"
#include "actors/control/store/store_replica.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/stream/job/client_messages.hpp"
#include "actors/stream/job/reports.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// Only a backstop: a call fails at once when its leader is lost.
constexpr duration store_call_timeout = std::chrono::seconds(4);

std::optional<store_msg::content> mail_in(const msg::store_frame& letter) {
  auto decoded = decode<store_msg::content>(letter.bytes);
  return decoded ? std::optional(std::move(*decoded)) : std::nullopt;
}

msg::store_frame letter_of(const store_msg::content& content, std::uint64_t cluster = 0) {
  return {cluster, encode(content)};
}

/// Runs the replica, and takes its node's calls and watches to whichever node leads.
class store_actor final : public actor {
 public:
  store_actor(message_router& router, database& data, const replicated_store::settings& chosen,
              std::shared_ptr<watch_list> watches)
      : actor(router, {router.node(), role::store}),
        cluster_(chosen.self.cluster),
        patience_(chosen.patience),
        watches_(std::move(watches)),
        replica_(chosen, data, router.time(), std::bind_front(&store_actor::send_frame, this)),
        hold_until_(now() + 2 * patience_) {}

 private:
  struct open_call {
    address caller;
    store_request request;
    instant deadline{};
    bool is_sent = false;
  };

  void receive(const address& from, message& content) override {
    if (content.is<msg::stop>()) return;
    dispatch<interface_of<role::store>>(
        content,  //
        [&](const msg::start&) { replica_.join(cluster_); },
        [&](const msg::joined& news) { replica_.join(cluster_ = news.cluster); },
        [&](const msg::roster& roster) { replica_.follow(roster.members); },
        [&](const msg::link_up& news) { replica_.link_up(news.peer.id); },
        [&](const msg::link_down& news) { replica_.link_down(news.peer); },
        [&](const msg::request& request) {
          const result<> promoted = replica_.promote();
          send<role::client>(request.client, promoted ? msg::reply{} : msg::reply{promoted.error()});
        },
        [&](const msg::store_frame& letter) {
          auto mail = mail_in(letter);
          if (mail && from.role == role::client && from.node == self().node) take_from_caller(from, *mail);
          if (mail && from.role == role::store && letter.cluster == cluster_) take(from.node, *mail);
        });
    if (const auto due = replica_.advance()) wake_at(*due);
    follow_leader();
    send_calls();
    tell_node();
  }

  void take_from_caller(const address& caller, store_msg::content& mail) {
    if (auto* call = std::get_if<store_msg::call>(&mail)) {
      calls_[caller.instance] = {caller, std::move(call->request), now() + store_call_timeout};
    } else if (leader_ != 0) {
      send_frame(leader_, store_msg::watching{watches_->prefixes()});
    }
  }

  void take(node_id from, store_msg::content& mail) {
    if (auto* answer = std::get_if<store_msg::answer>(&mail)) {
      if (const auto call = calls_.extract(answer->id)) reply(call.mapped(), std::move(answer->reply));
    } else if (const auto* news = std::get_if<store_msg::changed>(&mail)) {
      watches_->notify(news->key);
    } else {
      replica_.receive(from, mail);
    }
  }

  void follow_leader() {
    const auto reign = replica_.reign();
    if (std::exchange(reign_, reign) == reign) return;
    leader_ = replica_.leader();
    // So that an election goes unnoticed, and the lack of a majority does not.
    hold_until_ = now() + patience_ / 2;
    end_calls([](const open_call& call) { return call.is_sent; });
    if (leader_ != 0) send_frame(leader_, store_msg::watching{watches_->prefixes()});
    if (leader_ == 0) watches_->notify(std::nullopt);
  }

  void send_calls() {
    const bool is_hopeless = leader_ == 0 && (now() >= hold_until_ || replica_.is_out_of_order());
    end_calls([&](const open_call& call) { return is_hopeless || now() >= call.deadline; });
    for (auto& [id, call] : calls_) {
      if (leader_ != 0 && !std::exchange(call.is_sent, true))
        send_frame(leader_, store_msg::call{id, std::move(call.request)});
      wake_at(leader_ == 0 ? std::min(hold_until_, call.deadline) : call.deadline);
    }
  }

  void end_calls(const auto& is_over) {
    std::erase_if(calls_, [&](const auto& each) {
      if (!is_over(each.second)) return false;
      reply(each.second, {leader_ == 0 ? replica_.absence()
                                       : failure{failure::kind::unavailable, "its leader did not answer"}});
      return true;
    });
  }

  void tell_node() {
    if (std::exchange(disk_trouble_, replica_.disk_trouble()) != replica_.disk_trouble())
      tell<role::agent>(msg::disk_trouble{disk_trouble_});
    const raft_servers servers = replica_.servers();
    if (servers.empty() || std::exchange(servers_, servers) == servers) return;
    msg::store_layout layout;
    for (const auto& [node, part] : servers)
      (part == raft_role::voter ? layout.voters : layout.standbys).insert(node);
    tell<role::controller>(std::move(layout));
  }

  void reply(const open_call& call, store_reply content) {
    send<role::client>(call.caller, letter_of(store_msg::answer{.reply = std::move(content)}));
  }

  void send_frame(node_id node, const store_msg::content& mail) {
    send<role::store>(node, letter_of(mail, cluster_));
  }

  std::uint64_t cluster_;
  duration patience_;
  std::shared_ptr<watch_list> watches_;
  store_replica replica_;

  store_replica::reign_id reign_;
  node_id leader_ = 0;
  /// Until then a call waits for a leader.
  instant hold_until_;
  std::map<std::uint64_t, open_call> calls_;
  /// As last told.
  std::string disk_trouble_;
  raft_servers servers_;
};

}  // namespace

void replicated_store::start(database& data, const settings& chosen) {
  router_.spawn(std::make_unique<store_actor>(router_, data, chosen, watches_));
}

store_reply replicated_store::call(store_request request) {
  const auto reply = router_.call(actor_, letter_of(store_msg::call{.request = std::move(request)}));
  if (!reply) return {failure{failure::kind::unavailable, "the node is starting or has ended"}};
  return std::get<store_msg::answer>(mail_in(reply->get<msg::store_frame>()).value()).reply;
}

std::unique_ptr<store::watch_handle> replicated_store::watch(const std::string& prefix,
                                                             std::function<void()> changed) {
  auto handle = watches_->add(prefix, std::move(changed));
  router_.send({{router_.node(), role::client}, actor_, letter_of(store_msg::watching{})});
  return handle;
}

}  // namespace meander
