#pragma once

#include <vector>

#include "actors/broker/client/broker_port.hpp"
#include "apps/server/http/message.hpp"

namespace meander {

/// The routes under /v1/brokers (docs/reference/http.md).
std::vector<http_route> overlay_routes(const broker_port& port);

/// Reads a body that may say `"force": true`.
result<bool> read_force(const std::string& body);

}  // namespace meander
