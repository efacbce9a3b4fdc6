#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "storage/base/spawn.hpp"

namespace meander {
// The command line has a child_process of its own, which the linker must not take for this one.
inline namespace test_support {

struct child_options {
  std::string folder;                              ///< The working folder, if not the test's.
  std::map<std::string, std::string> environment;  ///< Set on top of the test's.
};

/// A program that a test runs, with its output captured. It is killed on destruction, and also when the
/// thread that started it ends, so none outlives a test that crashes. Not thread-safe.
class child_process {
 public:
  /// The program is looked up in PATH. One that cannot be run exits with 127.
  explicit child_process(std::vector<std::string> command, const child_options& options = {}) {
    const auto started = spawn_process({.words = std::move(command),
                                        .output = output_,
                                        .errors = errors_,
                                        .folder = options.folder,
                                        .environment = options.environment});
    invariant(static_cast<bool>(started), "a process can be started");
    id_ = *started;
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() {
    kill();
    ::close(output_);
    ::close(errors_);
  }

  pid_t id() const { return id_; }
  bool running() { return !reap(WNOHANG); }

  /// Does nothing once the process has been waited for, since its id may then be another's.
  void signal(int number) const {
    if (!status_) ::kill(id_, number);
  }

  /// SIGKILL, and returns when the process is gone.
  void kill() {
    signal(SIGKILL);
    reap(0);
  }

  /// SIGSTOP, and returns when all of its threads stand still.
  void freeze() {
    signal(SIGSTOP);
    reap(WUNTRACED);
  }
  void thaw() const { signal(SIGCONT); }

  /// The exit code, or 128 plus the signal that ended it; nothing if it still runs after `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit = std::chrono::minutes(2)) {
    poll_until(limit, [this] { return !running(); });
    return status_;
  }

  /// Whether `text` appeared in its output or errors before it ended, and within `limit`.
  bool wait_for_text(std::string_view text, std::chrono::milliseconds limit = std::chrono::minutes(1)) {
    const auto seen = [&] { return (output() + errors()).find(text) != std::string::npos; };
    poll_until(limit, [&] { return !running() || seen(); });
    return seen();
  }

  /// Standard output so far.
  std::string output() const { return content(output_); }
  /// Standard error so far.
  std::string errors() const { return content(errors_); }

 private:
  /// Unlike a pipe, a file never fills up and blocks the child.
  static int capture_file() {
    const int file = ::memfd_create("captured", MFD_CLOEXEC);
    invariant(file >= 0 && ::fcntl(file, F_SETFL, O_APPEND) == 0, "output can be captured");
    return file;
  }

  static std::string content(int file) {
    std::string text;
    std::array<char, 16384> block{};
    while (true) {
      const auto size = ::pread(file, block.data(), block.size(), static_cast<off_t>(text.size()));
      if (size <= 0) return text;
      text.append(block.data(), static_cast<std::size_t>(size));
    }
  }

  static void poll_until(std::chrono::milliseconds limit, const auto& condition) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!condition() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  /// Whether the process has ended.
  bool reap(int flags) {
    if (status_) return true;
    int status = 0;
    pid_t changed = ::waitpid(id_, &status, flags);
    while (changed < 0 && errno == EINTR) changed = ::waitpid(id_, &status, flags);
    invariant(changed >= 0, "nobody else waits for the child");
    if (changed > 0 && WIFEXITED(status)) status_ = WEXITSTATUS(status);
    if (changed > 0 && WIFSIGNALED(status)) status_ = 128 + WTERMSIG(status);
    return status_.has_value();
  }

  int output_ = capture_file();
  int errors_ = capture_file();
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace test_support
}  // namespace meander
