#pragma once

// The routes of docs/reference/http.md, "Events".

#include <vector>

#include "actors/broker/client/gateway.hpp"
#include "apps/server/http/message.hpp"

namespace meander {

std::vector<http_route> event_routes(event_gateway gateway);

}  // namespace meander
