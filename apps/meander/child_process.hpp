#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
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
class child_process {
 public:
  struct launch {
    /// The program's path, then its arguments.
    std::vector<std::string> words;
    /// Standard output and error are appended to this file.
    std::string log_file;
    /// A descriptor that stays open in the child, or -1.
    int inherited = -1;
  };

  static result<std::unique_ptr<child_process>> start(const launch& how);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  pid_t id() const { return id_; }
  /// Does nothing once the process has ended, so it cannot hit another that got the same id.
  void signal(int number);
  /// Waits for the end, and says what it was: "exited with status 1", "was killed by signal 9".
  std::optional<std::string> await_end(std::chrono::milliseconds patience);

 private:
  child_process() = default;
  void reap();

  pid_t id_ = -1;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<std::string> ending_;
  /// Forks the child and waits for it. The kernel ties a child's life to the thread that forked it.
  std::thread parent_;
};

}  // namespace meander
