#include "actors/runtime/elastic_pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include "storage/base/background.hpp"

namespace meander {
namespace {

constexpr duration between_looks = std::chrono::milliseconds(1);
constexpr duration longest_standstill = std::chrono::milliseconds(50);
constexpr duration longest_idleness = std::chrono::seconds(5);

/// Whether the thread runs, or waits only for a processor. Its processor time could not tell that from sleep.
bool is_runnable(pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", thread)), line);
  // The state follows the name, which may hold anything.
  const std::size_t name_end = line.rfind(')');
  return name_end != std::string::npos && line.compare(name_end, 3, ") R") == 0;
}

}  // namespace

elastic_pool::~elastic_pool() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    for (worker& each : workers_) each.woken.notify_one();
  }
  needs_watcher_.notify_one();
  watcher_.join();
}

void elastic_pool::run(job work) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(work));
  if (idle_.empty()) return needs_watcher_.notify_one();
  progress_at_ = system_clock().now();
  ++called_;
  idle_.back()->is_called = true;
  idle_.back()->woken.notify_one();
  idle_.pop_back();
}

void elastic_pool::serve(std::list<worker>::iterator self) {
  std::unique_lock lock(mutex_);
  self->id = ::gettid();
  while (std::exchange(self->is_called, false)) {
    --called_;
    // A thread never comes back from the background, so it ends there.
    while (!jobs_.empty() && !thread_is_in_background) {
      job work = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      if (!work()) work = nullptr;
      lock.lock();
      progress_at_ = system_clock().now();
      if (work) jobs_.push_back(std::move(work));
    }
    if (thread_is_in_background) break;
    idle_.push_back(&*self);
    self->woken.wait_for(lock, longest_idleness, [&] { return self->is_called || is_closing_; });
  }
  std::erase(idle_, &*self);
  ended_.splice(ended_.end(), workers_, self);
  needs_watcher_.notify_one();
}

void elastic_pool::watch() {
  std::unique_lock lock(mutex_);
  const auto is_over = [this] { return is_closing_ && workers_.empty() && ended_.empty(); };
  while (!is_over()) {
    needs_watcher_.wait(lock, [&] { return lacks_threads() || !ended_.empty() || is_over(); });
    if (lacks_threads() && (workers_.size() < usual_threads_ || is_held_up(lock))) {
      const auto added = workers_.emplace(workers_.end());
      try {
        added->thread = std::thread(&elastic_pool::serve, this, added);
        ++called_;
      } catch (const std::system_error&) {
        workers_.pop_back();
        needs_watcher_.wait_for(lock, longest_standstill);
      }
    }
    std::list<worker> ended = std::exchange(ended_, {});
    lock.unlock();
    for (worker& each : ended) each.thread.join();
    lock.lock();
  }
}

bool elastic_pool::is_held_up(std::unique_lock<std::mutex>& lock) {
  std::vector<pid_t> threads;
  for (const worker& each : workers_) threads.push_back(each.id);
  lock.unlock();
  std::this_thread::sleep_for(between_looks);
  // Not a thread for each core, or a lock that many wait for would pass for their being blocked.
  std::size_t working = 0;
  for (auto each = threads.begin(); each != threads.end() && 2 * working < cores_; ++each)
    working += *each == 0 || is_runnable(*each) ? 1 : 0;
  lock.lock();
  return lacks_threads() &&
         (2 * working < cores_ || system_clock().now() > progress_at_ + longest_standstill);
}

}  // namespace meander
