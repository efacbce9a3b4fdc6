#pragma once

// A node's three actors for the overlay: the broker, which never blocks, and one each to wait for the disk
// and for the store.

#include "actors/broker/overlay/broker_settings.hpp"
#include "actors/runtime/message_router.hpp"
#include "storage/kv/database.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

struct broker_environment {
  database& data;
  store& shared;
};

/// Fails, and starts nothing, if what the database holds for the broker is damaged.
result<> start_broker(message_router& router, const node_info& self, const broker_settings& settings,
                      const broker_environment& environment);

}  // namespace meander
