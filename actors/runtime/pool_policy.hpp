#pragma once

#include <caf/actor_system.hpp>
#include <caf/execution_unit.hpp>
#include <caf/policy/unprofiled.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <typeinfo>
#include <utility>
#include <vector>

#include "actors/runtime/elastic_pool.hpp"

namespace meander {

/// The threads of the pool that run no stage.
inline constexpr unsigned control_threads = 2;

/// A policy for CAF's scheduler: work sharing, with a second queue for actors of the class `ControlActor`.
/// That has threads of its own, since a call cannot be interrupted, and a lease must not wait for a long
/// step. Actors of the class `ElasticActor` are resumed on an elastic_pool.
template <class ControlActor, class ElasticActor>
class pool_policy : public caf::policy::unprofiled {
 public:
  struct job_queue {
    std::mutex mutex;
    std::deque<caf::resumable*> jobs;
    /// By worker.
    std::map<std::size_t, std::condition_variable> bells;
    /// The last to come is the first to go, so that few threads do the work, with warm caches and few arenas.
    std::vector<std::condition_variable*> idle;
  };
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* /*unused*/) {}
    /// For stages, and for control.
    std::array<job_queue, 2> queues;
    /// Set before the first `ElasticActor` is spawned.
    elastic_pool* elastic = nullptr;
  };
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator* /*unused*/) {}
  };

  void central_enqueue(auto* pool, caf::resumable* job) {
    if (typeid(*job) == typeid(ElasticActor))
      return d(pool).elastic->run([pool, job] { return resume(pool, job); });
    push(d(pool).queues[typeid(*job) == typeid(ControlActor) ? 1 : 0], job);
  }
  void internal_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  /// Only for the job that ends a worker.
  void external_enqueue(auto* worker, caf::resumable* job) { push(queue_of(worker), job); }
  /// Wakes nobody, since this worker is about to take a job itself.
  void resume_job_later(auto* worker, caf::resumable* job) {
    job_queue& queue = queue_of(worker);
    const std::lock_guard lock(queue.mutex);
    queue.jobs.push_back(job);
  }

  caf::resumable* dequeue(auto* worker) {
    job_queue& queue = queue_of(worker);
    std::unique_lock lock(queue.mutex);
    while (queue.jobs.empty()) {
      std::condition_variable& bell = queue.bells[worker->id()];
      queue.idle.push_back(&bell);
      bell.wait(lock);
      std::erase(queue.idle, &bell);
    }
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
  struct elastic_unit final : caf::execution_unit {
    using execution_unit::execution_unit;
    void exec_later(caf::resumable* job) override { system().scheduler().enqueue(job); }
  };

  /// Returns whether the job has more to do. Otherwise the reference that came with it is given back.
  static bool resume(auto* pool, caf::resumable* job) {
    elastic_unit unit(&pool->system());
    if (job->resume(&unit, pool->max_throughput()) == caf::resumable::resume_later) return true;
    intrusive_ptr_release(job);
    return false;
  }

  static job_queue& queue_of(auto* worker) {
    return d(worker->parent()).queues[worker->id() < control_threads ? 1 : 0];
  }
  static void push(job_queue& queue, caf::resumable* job) {
    std::unique_lock lock(queue.mutex);
    queue.jobs.push_back(job);
    if (queue.idle.empty()) return;
    std::condition_variable& bell = *queue.idle.back();
    queue.idle.pop_back();
    lock.unlock();
    bell.notify_one();
  }
};

}  // namespace meander
