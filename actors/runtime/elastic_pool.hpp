#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/base/clock.hpp"

namespace meander {

/// Threads for users' code that may block. Most such code only computes, so a few threads serve any number
/// of tasks. While jobs wait, the pool grows if its threads are asleep in their jobs, or if none ends one.
/// So a task has a thread for just as long as it waits or hangs, and holds up no other. Thread-safe.
class elastic_pool {
 public:
  /// Returns whether it wants another turn. Must not throw.
  using job = std::function<bool()>;

  /// Up to `usual_threads` are started as soon as a job finds none idle.
  elastic_pool(std::size_t usual_threads, std::size_t cores) : usual_threads_(usual_threads), cores_(cores) {}
  /// Requires that no job is left to begin. Waits for those that run.
  ~elastic_pool();
  elastic_pool(const elastic_pool&) = delete;
  elastic_pool& operator=(const elastic_pool&) = delete;

  void run(job work);

 private:
  struct worker {
    std::thread thread;
    std::condition_variable woken;
    /// It is on its way to the queue.
    bool is_called = true;
    /// 0 until it runs.
    pid_t id = 0;
  };

  bool lacks_threads() const { return jobs_.size() > called_; }
  void serve(std::list<worker>::iterator self);
  void watch();
  bool is_held_up(std::unique_lock<std::mutex>& lock);

  const std::size_t usual_threads_;
  const std::size_t cores_;
  std::mutex mutex_;
  std::deque<job> jobs_;
  std::list<worker> workers_;
  std::list<worker> ended_;
  /// The last to come is the first to go, so that its cache is warm and spare threads can end.
  std::vector<worker*> idle_;
  std::size_t called_ = 0;
  /// When a job last ended, or found an idle thread.
  instant progress_at_{0};
  bool is_closing_ = false;
  std::condition_variable needs_watcher_;
  /// Starts all the threads, since they inherit its priority.
  std::thread watcher_{&elastic_pool::watch, this};
};

}  // namespace meander
