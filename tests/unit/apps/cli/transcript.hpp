#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "apps/cli/commands/commands.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/unit/apps/cli/fake_node.hpp"

namespace meander {

struct transcript {
  int status = 0;
  std::string out;
  std::string err;
};

inline transcript invoke(const std::vector<std::string>& words,
                         const std::vector<command>& commands = all_commands()) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int status = run_command_line(commands, words);
  return {status, testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

inline testing::AssertionResult ends(const transcript& seen, int status, const std::string& message) {
  if (seen.status == status && seen.err.find(message) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << seen.status << ", and: " << seen.err;
}

class client_commands : public testing::Test {
 protected:
  transcript ask(std::vector<std::string> words) {
    words.push_back("--at=" + to_string(node.address()));
    return invoke(words);
  }
  void put_job_in(job_state state, const std::string& reason = "") {
    node.edit([&](auto& script) {
      script.cluster.jobs[0].state = state;
      script.cluster.jobs[0].reason = reason;
    });
  }

  fake_node node;
  scratch_folder folder;
};

}  // namespace meander
