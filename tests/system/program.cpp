#include "tests/system/program.hpp"

#include <fmt/core.h>

#include <climits>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "apps/forms/json_forms.hpp"

namespace meander {

words operator+(words first, const words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string build_folder() {
  std::string path(PATH_MAX, '\0');
  invariant(::readlink("/proc/self/exe", path.data(), path.size()) > 0, "the tests can find their program");
  return path.substr(0, path.rfind('/', path.rfind('/') - 1));
}

std::string meander_program() {
  return build_folder() + "/bin/meander";
}

std::string mosquitto_program() {
  // Debian keeps it where an ordinary user's PATH does not look.
  return ::access("/usr/sbin/mosquitto", X_OK) == 0 ? "/usr/sbin/mosquitto" : "mosquitto";
}

std::string manual_page(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(build_folder() + "/tests/docs/guide/" + name).rdbuf();
  return text.str();
}

std::string sample_plugin(const std::string& build) {
  return "--plugin=" + build_folder() + "/tests/plugins/" + build + "/libsample.so";
}

std::string gate_plugin() {
  return "--plugin=" + build_folder() + "/tests/plugins/libgate.so";
}

void await(const std::string& what, const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto began = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - began;
    if (waited > 1min) throw std::runtime_error("waited in vain until " + what);
    std::this_thread::sleep_for(waited < 200ms ? 5ms : 25ms);
  }
}

ending end_of(child_process& process) {
  const auto status = process.wait(std::chrono::minutes(1));
  if (!status) throw std::runtime_error("a command does not end; it said:\n" + process.errors());
  return {*status, process.output(), process.errors()};
}

testing::AssertionResult ended(const ending& actual, int status, const words& phrases) {
  if (actual.status == status) return mentions(actual.errors, phrases);
  return testing::AssertionFailure() << "exit status " << actual.status << ", after:\n" << actual.errors;
}

testing::AssertionResult mentions(const std::string& text, const words& phrases) {
  for (const std::string& phrase : phrases) {
    if (text.find(phrase) == std::string::npos) {
      return testing::AssertionFailure() << "there is no \"" << phrase << "\" in:\n" << text;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bytes(std::string_view actual, std::string_view expected) {
  if (actual == expected) return testing::AssertionSuccess();
  const auto common = actual.substr(0, std::ranges::mismatch(actual, expected).in1 - actual.begin());
  const std::size_t start = common.rfind('\n') + 1;
  const auto line = [&](std::string_view text) { return text.substr(start, text.find('\n', start) - start); };
  return testing::AssertionFailure() << fmt::format(
             "{} lines where {} are expected; line {} is\n  {}\nand should be\n  {}", count_lines(actual),
             count_lines(expected), count_lines(common) + 1, line(actual), line(expected));
}

std::uint64_t count_lines(std::string_view text) {
  std::uint64_t count = 0;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1))
    ++count;
  return count;
}

std::string numbered_events(int first, int end, int stride) {
  std::string lines;
  for (int number = first; number < end; number += stride)
    lines += "{\"n\":" + std::to_string(number) + "}\n";
  return lines;
}

cluster_status parse_status(const std::string& json) {
  auto status = read_cluster_status(json);
  if (!status) throw std::runtime_error(status.error().message + " in: " + json);
  return std::move(*status);
}

const component_status& component_of(const job_status& job, std::string_view name) {
  for (const component_status& component : job.components) {
    if (component.name == name) return component;
  }
  throw std::runtime_error(fmt::format("job '{}' has no component '{}'", job.name, name));
}

words nodes_of_tasks(const job_status& job, std::string_view component) {
  words nodes;
  for (const task_status& task : component_of(job, component).tasks) nodes.push_back(task.node);
  return nodes;
}

std::unique_ptr<child_process> workspace::start(const words& arguments, const words& launcher) const {
  return std::make_unique<child_process>(launcher + words{meander_program()} + arguments,
                                         child_options{.folder = path()});
}

ending workspace::meander(const words& arguments, const words& launcher) const {
  return end_of(*start(arguments, launcher));
}

std::string workspace::must(const words& command) const {
  child_process process(command, {.folder = path()});
  if (process.wait() != 0) {
    throw std::runtime_error(command.front() + " failed:\n" + process.output() + process.errors());
  }
  return process.output();
}

void workspace::await_lines(std::string_view file, std::uint64_t count, child_process& writer) const {
  await(fmt::format("{} has {} lines", file, count), [&] {
    const bool running = writer.running();
    if (lines(file) >= count) return true;
    if (!running) throw std::runtime_error("the job has ended too early:\n" + writer.errors());
    return false;
  });
}

std::string undisturbed_output(const std::string& job_file, const words& flags) {
  const workspace aside;
  aside.write("job.yaml", job_file);
  aside.write("open", "");
  const ending run = aside.meander(words{"run", "job.yaml"} + flags);
  if (run.status != 0) throw std::runtime_error("the undisturbed run failed:\n" + run.errors);
  return aside.read("out.jsonl");
}

}  // namespace meander
