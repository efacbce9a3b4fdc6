// How tasks share a node's threads.

#include <fmt/core.h>

#include <filesystem>

#include "tests/system/program.hpp"

namespace meander {
namespace {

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
  return std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/task", run->id())), {});
}

TEST(threads, do_not_grow_with_built_in_components_or_their_tasks) {
  // RocksDB starts a few when it first needs them.
  EXPECT_LT(threads_with(300, 128), threads_with(1, 1) + 10);
}

}  // namespace
}  // namespace meander
