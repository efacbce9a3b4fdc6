#include "storage/base/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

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
bool prepare_child(const spawn_order& order, pid_t parent) {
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

}  // namespace

result<pid_t> spawn_process(spawn_order order) {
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

}  // namespace meander
