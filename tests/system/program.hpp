#pragma once

// Running the real `meander` from a test. A step that goes wrong throws, which fails the test and ends it.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "actors/stream/job/status.hpp"
#include "tests/support/child_process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander {

using words = std::vector<std::string>;

words operator+(words first, const words& second);

std::string build_folder();
std::string meander_program();
std::string mosquitto_program();
/// The text of a page under docs/guide.
std::string manual_page(const std::string& name);
/// The flag that loads a build of tests/plugins: "first", "upgraded" or "misfit".
std::string sample_plugin(const std::string& build = "first");
/// The flag that loads plugin/gate.cpp.
std::string gate_plugin();

/// Polls until the condition holds. Throws after a minute, which no healthy run comes near.
void await(const std::string& what, const std::function<bool()>& condition);

struct ending {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Waits for the process to end.
ending end_of(child_process& process);
/// Whether it exited with `status`, and its standard error has each of the phrases.
testing::AssertionResult ended(const ending& actual, int status, const words& phrases = {});
testing::AssertionResult mentions(const std::string& text, const words& phrases);
/// Reports the first line that differs, rather than both texts.
testing::AssertionResult same_bytes(std::string_view actual, std::string_view expected);
std::uint64_t count_lines(std::string_view text);
/// {"n":first} and so on, up to and without `end`.
std::string numbered_events(int first, int end, int stride = 1);

/// What `status --json` and `run --json` print.
cluster_status parse_status(const std::string& json);
const component_status& component_of(const job_status& job, std::string_view name);
words nodes_of_tasks(const job_status& job, std::string_view component);

/// A scratch folder in which commands run.
class workspace : public scratch_folder {
 public:
  /// `launcher` is a command that runs the rest of its arguments, such as nsenter.
  std::unique_ptr<child_process> start(const words& arguments, const words& launcher = {}) const;
  ending meander(const words& arguments, const words& launcher = {}) const;
  /// Runs any other command, which must succeed, and returns its output.
  std::string must(const words& command) const;

  std::uint64_t lines(std::string_view file) const { return count_lines(read(file)); }
  /// Throws if `writer` ends first.
  void await_lines(std::string_view file, std::uint64_t count, child_process& writer) const;
};

/// What a job writes to out.jsonl when it runs in one process, in a folder of its own, and nothing goes
/// wrong. Its gates are open.
std::string undisturbed_output(const std::string& job_file, const words& flags = {});

}  // namespace meander
