#include "actors/control/node/spawn_task.hpp"

#include "actors/farm/module_head.hpp"
#include "actors/farm/worker_actor.hpp"
#include "actors/stream/source/source_task.hpp"
#include "actors/stream/task/operation_task.hpp"

namespace meander {

void spawn_task(task_setup setup) {
  message_router& router = setup.node.router;
  if (setup.self.role == role::worker) {
    router.spawn(std::make_unique<worker_actor>(std::move(setup)));
  } else if (setup.component().blueprint.structure == structure::source) {
    router.spawn(std::make_unique<source_task>(std::move(setup)));
  } else {
    const auto make_head = [&](message_sender& out) {
      return std::make_unique<module_head>(setup.self, setup.context(), setup.task().attempt, router.time(),
                                           out);
    };
    router.spawn(std::make_unique<operation_task>(setup, make_head));
  }
}

}  // namespace meander
