#pragma once

// What `publish` and `subscribe` share. Mistakes are thrown.

#include <memory>
#include <string>

#include <meander/event_bus.hpp>

#include "apps/setup/command.hpp"

namespace meander {

/// The client flags, where --at may list several nodes, and --timeout.
parameters bus_flags();
std::unique_ptr<event_bus> open_bus(const arguments& given);

/// A publisher's or a durable subscription's. Empty if the flag is absent.
std::string event_name(const options& flag);

}  // namespace meander
