#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/descriptor.hpp"
#include "storage/base/subprocess.hpp"

namespace meander {

struct child_options {
  std::string folder;                              ///< The working folder, if not the test's.
  std::map<std::string, std::string> environment;  ///< Set on top of the test's.
};

/// A `subprocess` that a test runs, with its output captured.
class child_process {
 public:
  /// The program is looked up in PATH.
  explicit child_process(std::vector<std::string> command, const child_options& options = {}) {
    auto started = subprocess::start({.words = std::move(command),
                                      .output = output_.get(),
                                      .errors = errors_.get(),
                                      .folder = options.folder,
                                      .environment = options.environment});
    if (!started) throw std::runtime_error(started.error().message);
    process_ = std::move(*started);
  }

  pid_t id() const { return process_->id(); }
  bool running() { return !wait({}); }
  void signal(int number) const { process_->signal(number); }
  void freeze() { process_->freeze(); }
  void thaw() const { signal(SIGCONT); }

  /// SIGKILL, and returns when the process is gone.
  void kill() {
    signal(SIGKILL);
    invariant(wait().has_value(), "a killed process ends");
  }

  /// The exit code, or 128 plus the signal that ended it; nothing if it still runs after `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit = std::chrono::minutes(2)) {
    return process_->await_status(limit);
  }

  /// Whether `text` appeared in its output or errors before it ended, and within `limit`.
  bool wait_for_text(std::string_view text, std::chrono::milliseconds limit = std::chrono::minutes(1)) {
    const auto seen = [&] { return (output() + errors()).find(text) != std::string::npos; };
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!seen() && std::chrono::steady_clock::now() < deadline && !wait(std::chrono::milliseconds(2))) {
    }
    return seen();
  }

  /// Standard output so far.
  std::string output() const { return content(output_.get()); }
  /// Standard error so far.
  std::string errors() const { return content(errors_.get()); }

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

  descriptor output_{capture_file()};
  descriptor errors_{capture_file()};
  std::unique_ptr<subprocess> process_;
};

}  // namespace meander
