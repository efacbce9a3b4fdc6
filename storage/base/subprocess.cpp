#include "storage/base/subprocess.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <utility>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/error.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/io.hpp>
#include <boost/process/posix.hpp>

#include "storage/base/descriptor.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

namespace process = boost::process;

/// Runs between fork and exec. Other threads may have held locks at the fork, so nothing here allocates.
bool prepare_child(const subprocess::launch& order, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  // Or the child would keep alive the sockets that libraries have opened.
  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  return ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent && ::setpgid(0, 0) == 0 &&
         ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0 &&
         (order.folder.empty() || ::chdir(order.folder.c_str()) == 0) &&
         (order.inherited < 0 || ::fcntl(order.inherited, F_SETFD, 0) == 0);
}

result<pid_t> spawn_process(subprocess::launch order) {
  descriptor log;
  if (!order.log_file.empty()) {
    log = descriptor(::open(order.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
    if (!log) return disk_failure("open", order.log_file, errno);
    order.output = order.errors = log.get();
  }
  process::environment variables = boost::this_process::environment();
  for (const auto& [name, value] : order.environment) variables.set(name, value);
  std::error_code failed;
  process::child child(process::args = order.words, variables, process::std_in < process::null,
                       process::posix::fd.bind(STDOUT_FILENO, order.output),
                       process::posix::fd.bind(STDERR_FILENO, order.errors),
                       process::extend::on_exec_setup([&order, parent = ::getpid()](auto&) {
                         if (!prepare_child(order, parent)) ::_exit(127);
                       }),
                       failed);
  if (failed) return disk_failure("run", order.words.at(0), failed.value());
  // The library's own waiting takes over SIGCHLD, and gives up the id while a signal may be under way.
  child.detach();
  return child.id();
}

/// Leaves the process to be waited for, so that its id stays ours.
siginfo_t await_change(pid_t child, int changes) {
  siginfo_t change{};
  while (::waitid(P_PID, static_cast<id_t>(child), &change, changes | WNOWAIT) != 0 && errno == EINTR) {
  }
  return change;
}

}  // namespace

result<std::unique_ptr<subprocess>> subprocess::start(launch how) {
  std::unique_ptr<subprocess> child(new subprocess);
  std::promise<result<pid_t>> promise;
  auto outcome = promise.get_future();
  child->parent_ =
      std::thread([self = child.get(), how = std::move(how), promise = std::move(promise)]() mutable {
        const result<pid_t> spawned = spawn_process(std::move(how));
        if (spawned) self->id_ = *spawned;
        promise.set_value(spawned);
        if (spawned) self->reap();
      });
  if (const result<pid_t> spawned = outcome.get(); !spawned) return spawned.error();
  return child;
}

subprocess::~subprocess() {
  signal(SIGKILL);
  if (parent_.joinable()) parent_.join();
}

void subprocess::signal(int number) {
  const std::lock_guard lock(mutex_);
  if (id_ > 0 && !ending_) ::kill(id_, number);
}

void subprocess::freeze() {
  const std::lock_guard lock(mutex_);
  if (!ending_ && ::kill(id_, SIGSTOP) == 0) await_change(id_, WSTOPPED | WEXITED);
}

std::optional<std::string> subprocess::await_end(std::chrono::milliseconds patience) {
  const auto end = await(patience);
  if (!end) return std::nullopt;
  return (end->si_code == CLD_EXITED ? "exited with status " : "was killed by signal ") +
         std::to_string(end->si_status);
}

std::optional<int> subprocess::await_status(std::chrono::milliseconds patience) {
  const auto end = await(patience);
  if (!end) return std::nullopt;
  return end->si_status + (end->si_code == CLD_EXITED ? 0 : 128);
}

std::optional<siginfo_t> subprocess::await(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, patience, [this] { return ending_.has_value(); });
  return ending_;
}

void subprocess::reap() {
  const siginfo_t end = await_change(id_, WEXITED);
  // The id is given up only under the lock, so signal() cannot overlap that.
  const std::lock_guard lock(mutex_);
  ::waitpid(id_, nullptr, 0);
  ending_ = end;
  ended_.notify_all();
}

}  // namespace meander
