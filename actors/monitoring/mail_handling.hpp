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
  if (monitoring_mail* const letter = unpack(content)) dispatch(letter->content, handlers...);
}

}  // namespace meander
