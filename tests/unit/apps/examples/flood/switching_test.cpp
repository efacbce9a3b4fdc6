// The solver's operations on a simulated cluster.

#include <sstream>

#include <meander/json.hpp>

#include "tests/unit/apps/examples/flood/fixtures.hpp"

namespace meander::flood {
namespace {

using namespace std::chrono_literals;
using protocol = change::move_protocol;

/// Needs pivoting. Every seventh has a zero diagonal, which makes it singular if its size is odd.
problem numbered_problem(std::uint64_t n) {
  return uniform_system(1 + n, 1, n % 7 == 6 ? 0 : 0.3, 1);
}

test_job solving_job(std::uint64_t count, const std::string& operation) {
  job solving("solving");
  solving.source("systems", generator(count, numbered_problem))
      .set({"rate", 10})
      .add("solve", "tridiagonal", {{"operation", operation}, {"tasks", 3}})
      .dead_letter("bad.jsonl")
      .add("out", "file_sink", {{"path", "out.jsonl"}});
  catalog types = solving.own_types();
  types.add(tridiagonal_type());
  return {solving.description(), types};
}

void expect_each_once(test_cluster& cluster, std::uint64_t count) {
  const test_status status = cluster.run_to_end();
  ASSERT_TRUE(status.finished()) << status.reason;
  std::istringstream solved(cluster.read_file("out.jsonl"));
  std::istringstream refused(cluster.read_file("bad.jsonl"));
  std::string line;
  for (std::uint64_t n = 0; n < count; ++n) {
    const problem system = numbered_problem(n);
    if (system.diagonal[0] == 0 && n % 2 == 0) {
      ASSERT_TRUE(std::getline(refused, line)) << n;
      EXPECT_THAT(line, HasSubstr("singular"));
      continue;
    }
    ASSERT_TRUE(std::getline(solved, line)) << n;
    arena memory;
    numbers x;
    for (const value each : parse_json(line, memory).as_object()[0].content.as_array())
      x.push_back(each.as_number());
    EXPECT_THAT(x,
                testing::Pointwise(testing::DoubleNear(1e-9), solver_rig().solve(system, solver_rig::whole)))
        << n;
  }
  EXPECT_FALSE(std::getline(solved, line) || std::getline(refused, line));
}

TEST(tridiagonal_job, gives_each_solution_once_across_switches_and_splits) {
  test_cluster cluster(solving_job(80, "farm"));
  for (const change& each :
       {change::switch_to("solve", "data_parallel", protocol::rollforward), change::split("solve", 7),
        change::switch_to("solve", "farm", protocol::rollback),
        change::switch_to("solve", "data_parallel", protocol::rollback), change::merge("solve", 2)}) {
    cluster.run_for(700ms);
    ASSERT_EQ(cluster.adapt({each}), "");
  }
  expect_each_once(cluster, 80);
}

TEST(tridiagonal_job, gives_each_solution_once_under_faults) {
  for (const char* operation : {"farm", "data_parallel"}) {
    test_cluster cluster(solving_job(50, operation));
    EXPECT_THAT(cluster.run_with_random_faults(4s), testing::Not(testing::IsEmpty()));
    expect_each_once(cluster, 50);
  }
}

}  // namespace
}  // namespace meander::flood
