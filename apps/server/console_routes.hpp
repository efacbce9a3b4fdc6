#pragma once

// The dashboard's files, and the routes that exist for it and for Prometheus.

#include <vector>

#include "actors/control/node/node_settings.hpp"
#include "apps/client/http_client.hpp"
#include "apps/server/api.hpp"

namespace meander {

/// api_routes(), and these besides. `peer` has the credentials with which this node calls others.
std::vector<http_route> console_routes(const api_backend& backend, const installed_types& installed,
                                       const http_endpoint& peer = {});

}  // namespace meander
