#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

/// A process that never outlives this object, nor this process, however that ends. It has its own process
/// group, so a terminal's Ctrl-C does not reach it. Thread-safe.
class subprocess {
 public:
  struct launch {
    /// The program, which is looked up in PATH, then its arguments. Its input is empty.
    std::vector<std::string> words;
    /// Standard output and error are appended to this file.
    std::string log_file;
    /// Or they go to these descriptors.
    int output = -1;
    int errors = -1;
    /// The one other descriptor that stays open in the child, or -1.
    int inherited = -1;
    /// Its working folder, if not ours.
    std::string folder;
    /// Set on top of our own environment.
    std::map<std::string, std::string> environment;
  };

  static result<std::unique_ptr<subprocess>> start(launch how);
  subprocess(const subprocess&) = delete;
  subprocess& operator=(const subprocess&) = delete;
  ~subprocess();

  pid_t id() const { return id_; }
  /// Does nothing once the process has ended, so it cannot hit another that got the same id.
  void signal(int number);
  /// SIGSTOP, and returns when all of its threads stand still.
  void freeze();
  /// Waits for the end, and says what it was: "exited with status 1", "was killed by signal 9".
  std::optional<std::string> await_end(std::chrono::milliseconds patience);
  /// The same as a shell says it: the exit status, or 128 plus the signal.
  std::optional<int> await_status(std::chrono::milliseconds patience);

 private:
  subprocess() = default;
  void reap();
  std::optional<siginfo_t> await(std::chrono::milliseconds patience);

  pid_t id_ = -1;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<siginfo_t> ending_;
  /// Forks the child and waits for it. The kernel ties a child's life to the thread that forked it.
  std::thread parent_;
};

}  // namespace meander
