#pragma once

#include <functional>
#include <string>
#include <vector>

#include <meander/files.hpp>

#include "actors/runtime/message_router.hpp"
#include "actors/stream/log_bounds.hpp"
#include "storage/kv/database.hpp"

namespace meander {

class event_bus;
struct job_description;
struct task_setup;

/// What a node gives its actors. All of it outlives them.
struct node_services {
  message_router& router;
  database& data;
  meander::files& files;
  log_bounds bounds;
  event_bus* events = nullptr;
  /// Fails if the job does not fit the files of that source. It reads them, so it may block.
  /// Otherwise it gives their fields, as check_change_against_records() does.
  std::function<result<std::vector<std::string>>(const job_description&, const std::string& source)>
      check_against_source;
  /// Starts the actor for a source, any other task, a temporary copy or a worker.
  void (*spawn_task)(task_setup) = nullptr;
};

}  // namespace meander
