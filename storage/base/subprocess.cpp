// No library does this in fewer lines: posix_spawn and libuv cannot tie a child's life to its parent's, and
// Boost.Process would need all of prepare_child() as a hook.

#include "storage/base/subprocess.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <utility>

#include "storage/base/descriptor.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string variable = *each;
    if (!changes.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : changes) variables.push_back(std::string(name).append("=").append(value));
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Runs between fork and exec. Other threads may have held locks at the fork, so nothing here allocates.
bool prepare_child(const subprocess::launch& order, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  const bool is_ready = ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
                        ::setpgid(0, 0) == 0 && ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0 &&
                        ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
                        ::dup2(order.output, STDOUT_FILENO) >= 0 &&
                        ::dup2(order.errors, STDERR_FILENO) >= 0 &&
                        (order.folder.empty() || ::chdir(order.folder.c_str()) == 0);
  // Or the child would keep alive the sockets that libraries have opened.
  ::close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  return is_ready && (order.inherited < 0 || ::fcntl(order.inherited, F_SETFD, 0) == 0);
}

result<pid_t> spawn_process(subprocess::launch order) {
  descriptor log;
  if (!order.log_file.empty()) {
    if (::access(order.words.at(0).c_str(), X_OK) != 0) return disk_failure("run", order.words[0], errno);
    log = descriptor(::open(order.log_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
    if (!log) return disk_failure("open", order.log_file, errno);
    order.output = order.errors = log.get();
  }
  std::vector<std::string> variables = environment_with(order.environment);
  const std::vector<char*> environment = pointers_to(variables);
  const std::vector<char*> words = pointers_to(order.words);
  const std::string complaint = "cannot run " + order.words.at(0) + "\n";
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return disk_failure("run", order.words[0], errno);
  if (child > 0) return child;

  if (prepare_child(order, parent)) ::execvpe(words[0], words.data(), environment.data());
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  ::_exit(127);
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
