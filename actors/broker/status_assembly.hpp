#pragma once

#include <map>

#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

/// The whole from the brokers' reports, of which some may be missing.
overlay_status assemble_status(const broker_context& context, std::size_t pending,
                               const std::map<node_id, broker_report>& reports);

}  // namespace meander::overlay
