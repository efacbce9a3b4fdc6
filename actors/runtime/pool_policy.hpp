#pragma once

#include <caf/policy/unprofiled.hpp>
#include <caf/resumable.hpp>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <typeinfo>
#include <utility>

namespace meander {

/// The threads of the pool that run no stage.
inline constexpr unsigned control_threads = 2;

/// A policy for CAF's scheduler: work sharing, with a second queue for actors of the class `ControlActor`.
/// That has threads of its own, since a call cannot be interrupted, and a lease must not wait for a long
/// step.
template <class ControlActor>
class pool_policy : public caf::policy::unprofiled {
 public:
  struct job_queue {
    std::mutex mutex;
    std::condition_variable filled;
    std::deque<caf::resumable*> jobs;
  };
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* /*unused*/) {}
    /// For stages, and for control.
    std::array<job_queue, 2> queues;
  };
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator* /*unused*/) {}
  };

  void central_enqueue(auto* pool, caf::resumable* job) {
    push(d(pool).queues[typeid(*job) == typeid(ControlActor) ? 1 : 0], job).filled.notify_one();
  }
  void internal_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  /// Only for the job that ends a worker.
  void external_enqueue(auto* worker, caf::resumable* job) {
    push(queue_of(worker), job).filled.notify_one();
  }
  /// Wakes nobody, since this worker is about to take a job itself.
  void resume_job_later(auto* worker, caf::resumable* job) { push(queue_of(worker), job); }

  caf::resumable* dequeue(auto* worker) {
    job_queue& queue = queue_of(worker);
    std::unique_lock lock(queue.mutex);
    queue.filled.wait(lock, [&] { return !queue.jobs.empty(); });
    caf::resumable* const job = queue.jobs.front();
    queue.jobs.pop_front();
    return job;
  }

  // These are called after the workers have ended.
  void foreach_resumable(auto* /*worker*/, auto /*visit*/) {}
  void foreach_central_resumable(auto* pool, auto visit) {
    for (job_queue& queue : d(pool).queues) {
      for (caf::resumable* job : std::exchange(queue.jobs, {})) visit(job);
    }
  }

 private:
  static job_queue& queue_of(auto* worker) {
    return d(worker->parent()).queues[worker->id() < control_threads ? 1 : 0];
  }
  static job_queue& push(job_queue& queue, caf::resumable* job) {
    const std::lock_guard lock(queue.mutex);
    queue.jobs.push_back(job);
    return queue;
  }
};

}  // namespace meander
