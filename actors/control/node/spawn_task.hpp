#pragma once

#include "actors/stream/task_setup.hpp"

namespace meander {

/// Starts the actor for a source, any other task, or a worker.
void spawn_task(task_setup setup);

}  // namespace meander
