#pragma once

#include "actors/stream/job/job_record.hpp"

namespace meander {

/// Whether the node has the role `replica` of fault.hpp: it is given copies of the job's logs or checkpoints,
/// and none of its work.
inline bool is_only_replica(const job_record& job, node_id node) {
  bool holds = false;
  bool works = false;
  for_each_task(job, [&](const task_id&, const component_plan&, const task_plan& task) {
    holds = holds || task.replica_nodes.contains(node);
    works = works || task.node == node;
  });
  for_each_worker(job, [&](const task_id&, const component_plan&, const worker_plan& worker) {
    works = works || worker.node == node;
  });
  return job.active() && holds && !works;
}

}  // namespace meander
