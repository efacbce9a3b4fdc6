#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "actors/runtime/message_router.hpp"
#include "actors/runtime/message_sender.hpp"

namespace meander {

struct supervision {
  /// Gets `msg::down`.
  address where;
  /// What that calls the actor.
  std::string title;
};

/// What every actor shares: an address, a way to send, and one alarm.
class actor : public message_sender {
 public:
  actor(message_router& router, const address& self) : router_(router.shared_from_this()), self_(self) {}

  const address& self() const { return self_; }
  virtual runs_on threads() const { return runs_on::own_thread; }
  /// Who is told if an exception escapes the actor, which then ends. If nobody is, the node ends.
  virtual std::optional<supervision> supervised_by() const { return std::nullopt; }

  virtual void handle(envelope letter) {
    if (const auto* injected = letter.content.get_if<msg::defect>()) throw std::logic_error(injected->cause);
    const auto* alarm = letter.content.get_if<msg::alarm>();
    if (alarm != nullptr && alarm->at == alarm_) alarm_.reset();
    receive(letter.from, letter.content);
  }

  void reach(failpoint point) override { router_->crash_points().reach(point); }

 protected:
  virtual void receive(const address& from, message& content) = 0;
  void post(const address& to, message content) override { router_->send({self_, to, std::move(content)}); }

  /// Sends to this node's actor of that role.
  template <role To, taken_by<To> Content>
  void tell(Content content) {
    send<To>(self_.node, std::move(content));
  }

  message_router& router() const { return *router_; }
  instant now() const { return router_->time().now(); }

  /// Makes sure of a message no later than `at`. An earlier one may come instead, so an actor asks again
  /// after each message for as long as it has a deadline.
  void wake_at(instant at) {
    if (alarm_ && *alarm_ <= at) return;
    alarm_ = at;
    router_->send_after(at - now(), {self_, self_, msg::alarm{at}});
  }

 private:
  std::shared_ptr<message_router> router_;
  address self_;
  std::optional<instant> alarm_;
};

}  // namespace meander
