// How tasks share a node's threads.

#include <fmt/core.h>

#include <filesystem>

#include "tests/system/program.hpp"

namespace meander {
namespace {

std::ptrdiff_t threads_of(const child_process& run) {
  return std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/task", run.id())), {});
}

/// Of a running job whose records pass so many maps, and then an aggregate with so many tasks.
std::ptrdiff_t threads_with(int maps, int tasks) {
  std::string job = "job: j\ncomponents:\n  m0: {type: generate, rate: 100, fields: {n: n}}\n";
  for (int number = 1; number <= maps; ++number)
    job += fmt::format("  m{}: {{type: map, input: m{}, fields: {{n: n + 1}}}}\n", number, number - 1);
  job += fmt::format(
      "  last: {{type: aggregate, input: m{}, key: n, tasks: {}, compute: {{c: count(*)}}}}\n"
      "  out: {{type: file_sink, input: last, path: out.jsonl}}\n",
      maps, tasks);
  const workspace here;
  here.write("job.yaml", job);
  const auto run = here.start({"run", "job.yaml"});
  here.await_lines("out.jsonl", 1, *run);
  EXPECT_TRUE(here.read("out.jsonl").starts_with(fmt::format(R"({{"n":{},"c":1}})", maps)));
  return threads_of(*run);
}

/// Of a running job whose records pass so many open gates, each with so many workers.
std::ptrdiff_t threads_with_gates(int gates, int workers) {
  std::string job = "job: j\ncomponents:\n  g0: {type: generate, rate: 10, fields: {n: n, key: 0}}\n";
  for (int number = 1; number <= gates; ++number) {
    job += fmt::format("  g{}: {{type: gate, input: g{}, at: -1, key_file: none, tasks: {}}}\n", number,
                       number - 1, workers);
  }
  job += fmt::format("  out: {{type: file_sink, input: g{}, path: out.jsonl}}\n", gates);
  const workspace here;
  here.write("job.yaml", job);
  const auto run = here.start({"run", "job.yaml", gate_plugin()});
  here.await_lines("out.jsonl", 3, *run);
  return threads_of(*run);
}

TEST(threads, are_shared_by_the_tasks_and_workers_of_plug_ins) {
  const std::ptrdiff_t few = threads_with_gates(1, 1);
  // The pool may grow a little while a busy machine lets none of its threads run.
  EXPECT_LT(threads_with_gates(300, 1), few + 50);
  EXPECT_LT(threads_with_gates(3, 100), few + 50);
}

TEST(threads, do_not_grow_with_built_in_components_or_their_tasks) {
  // RocksDB starts a few when it first needs them.
  EXPECT_LT(threads_with(300, 128), threads_with(1, 1) + 10);
}

}  // namespace
}  // namespace meander
