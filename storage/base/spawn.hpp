#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

struct spawn_order {
  /// The program, which is looked up in PATH, then its arguments.
  std::vector<std::string> words;
  /// The descriptors that become its standard output and error. Its input is empty.
  int output = -1;
  int errors = -1;
  /// The one other descriptor that stays open in it, or -1.
  int inherited = -1;
  /// Its working folder, if not ours.
  std::string folder;
  /// Set on top of our own environment.
  std::map<std::string, std::string> environment;
};

/// Starts a process in a process group of its own. The kernel kills it when the calling thread ends, and the
/// caller must wait for it. If the program cannot be run, the process says so and exits with 127.
result<pid_t> spawn_process(spawn_order order);

}  // namespace meander
