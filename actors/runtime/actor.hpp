#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "actors/runtime/message_router.hpp"
#include "actors/runtime/message_sender.hpp"

namespace meander {

/// What every actor shares: an address, a way to send, and one alarm.
class actor : public message_sender {
 public:
  actor(message_router& router, const address& self) : router_(router.shared_from_this()), self_(self) {}

  const address& self() const { return self_; }
  /// If not, it runs on the pool.
  virtual bool may_block() const { return true; }

  void handle(envelope letter) {
    const auto* alarm = letter.content.get_if<msg::alarm>();
    if (alarm != nullptr && alarm->at == alarm_) alarm_.reset();
    receive(letter.from, letter.content);
  }

  void send(const address& to, message content) final { router_->send({self_, to, std::move(content)}); }
  void reach(failpoint point) final { router_->crash_points().reach(point); }

 protected:
  virtual void receive(const address& from, message& content) = 0;

  message_router& router() const { return *router_; }
  instant now() const { return router_->time().now(); }
  address local(role which) const { return {self_.node, which}; }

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

namespace detail {

template <class Handler, class Content>
std::remove_cvref_t<Content> handled_type(void (Handler::*)(Content) const);

}  // namespace detail

/// Calls the handler whose parameter has the message's type. Returns false if there is none.
template <class... Handlers>
bool dispatch(message& content, const Handlers&... handlers) {
  const auto attempt = [&]<class Handler>(const Handler& handler) {
    auto* matching = content.get_if<decltype(detail::handled_type(&Handler::operator()))>();
    if (matching != nullptr) handler(*matching);
    return matching != nullptr;
  };
  return (attempt(handlers) || ...);
}

}  // namespace meander
