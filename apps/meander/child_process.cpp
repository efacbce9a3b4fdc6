#include "apps/meander/child_process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <future>

#include "storage/base/descriptor.hpp"
#include "storage/base/disk.hpp"
#include "storage/base/spawn.hpp"

namespace meander {
namespace {

result<pid_t> spawn(const child_process::launch& how) {
  if (::access(how.words.at(0).c_str(), X_OK) != 0) return disk_failure("run", how.words[0], errno);
  const descriptor output(::open(how.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!output) return disk_failure("open", how.log_file, errno);
  return spawn_process(
      {.words = how.words, .output = output.get(), .errors = output.get(), .inherited = how.inherited});
}

}  // namespace

result<std::unique_ptr<child_process>> child_process::start(const launch& how) {
  std::unique_ptr<child_process> child(new child_process);
  std::promise<result<pid_t>> promise;
  auto outcome = promise.get_future();
  child->parent_ = std::thread([self = child.get(), how, promise = std::move(promise)]() mutable {
    const result<pid_t> spawned = spawn(how);
    if (spawned) self->id_ = *spawned;
    promise.set_value(spawned);
    if (spawned) self->reap();
  });
  if (const result<pid_t> spawned = outcome.get(); !spawned) return spawned.error();
  return child;
}

child_process::~child_process() {
  signal(SIGKILL);
  if (parent_.joinable()) parent_.join();
}

void child_process::signal(int number) {
  const std::lock_guard lock(mutex_);
  if (id_ > 0 && !ending_) ::kill(id_, number);
}

std::optional<std::string> child_process::await_end(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, patience, [this] { return ending_.has_value(); });
  return ending_;
}

void child_process::reap() {
  // The id stays ours until the second wait, which signal() cannot overlap.
  siginfo_t end{};
  while (::waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  const std::lock_guard lock(mutex_);
  ::waitpid(id_, nullptr, 0);
  ending_ = (end.si_code == CLD_EXITED ? "exited with status " : "was killed by signal ") +
            std::to_string(end.si_status);
  ended_.notify_all();
}

}  // namespace meander
