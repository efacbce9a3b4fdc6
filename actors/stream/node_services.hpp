#pragma once

#include <meander/files.hpp>

#include "actors/runtime/post_office.hpp"
#include "actors/stream/log_bounds.hpp"
#include "storage/database.hpp"

namespace meander {

class event_bus;

/// What a node gives its actors. All of it outlives them.
struct node_services {
  post_office& post;
  database& data;
  meander::files& files;
  log_bounds bounds;
  event_bus* events = nullptr;
};

}  // namespace meander
