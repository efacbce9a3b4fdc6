#pragma once

#include "actors/protocol/monitoring_mail.hpp"
#include "actors/runtime/actor.hpp"

namespace meander {

inline void send_mail(actor& from, const address& to, monitoring_mail letter) {
  from.send(to, pack(from.self(), to, std::move(letter)));
}

/// As dispatch(), for what is inside a msg::monitoring.
template <class... Handlers>
void dispatch_mail(message& content, const Handlers&... handlers) {
  monitoring_mail* const letter = unpack(content);
  const auto attempt = [&]<class Handler>(const Handler& handler) {
    if (auto* matching = std::get_if<decltype(detail::handled_type(&Handler::operator()))>(&letter->content))
      handler(*matching);
  };
  if (letter != nullptr) (attempt(handlers), ...);
}

}  // namespace meander
