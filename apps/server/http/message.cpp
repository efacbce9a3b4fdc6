#include "apps/server/http/message.hpp"

#include "apps/forms/json_forms.hpp"

namespace meander {
namespace {

int status_for(failure::kind what) {
  switch (what) {
    case failure::kind::invalid:
      return 400;
    case failure::kind::missing:
      return 404;
    case failure::kind::conflict:
      return 409;
    case failure::kind::unavailable:
      return 503;
    case failure::kind::damaged:
      break;
  }
  return 500;
}

failure::kind kind_for(int status) {
  using kind = failure::kind;
  for (const kind what : {kind::invalid, kind::missing, kind::unavailable, kind::damaged}) {
    if (status_for(what) == status) return what;
  }
  return kind::conflict;
}

}  // namespace

http_reply outcome_reply(const result<>& outcome) {
  return outcome ? http_reply{.body = json_member("status", "ok")} : error_reply(outcome.error());
}

http_reply error_reply(const failure& cause) {
  return {.status = status_for(cause.what), .body = json_text(cause)};
}

http_reply error_reply(int status, const std::string& message) {
  return {.status = status, .body = json_text(failure{kind_for(status), message})};
}

}  // namespace meander
