// The switching experiment of the ASSISTANT paper on a simulated cluster: a farm hands over to a
// data-parallel operation. Prints the predicted and the measured cost as JSON. Usage: simulated_switch
// TASK_SECONDS DEGREE rollforward|rollback SEED

#include <iostream>

#include "actors/simulation/simulated_cluster.hpp"
#include "tests/support/modules.hpp"

namespace meander::bench {
namespace {

using namespace std::chrono_literals;

/// Tasks arrive at the rate for which this degree is the best, as in the paper.
constexpr double ideal_degree = 15;
/// The paper's multicore.
constexpr unsigned data_parallel_degree = 8;

void describe(job& made, std::chrono::microseconds task_time, unsigned degree) {
  made.types().add(test::running_totals());
  // A record of many megabytes has a step to itself.
  made.set({"step_records", 1});
  const auto task = [task_time](std::int64_t n) {
    return test::series{n, std::vector<std::int64_t>(data_parallel_degree, n), task_time.count()};
  };
  made.source("tasks", generator(1'000'000, task))
      .set({"rate", ideal_degree / std::chrono::duration<double>(task_time).count()})
      .add("solve", "running_totals",
           {{"operations", {{"farm", {{"tasks", degree}}}, {"parts", {{"tasks", data_parallel_degree}}}}}})
      .sink("check", [next = std::int64_t{0}](const test::totals& result) mutable {
        if (result.id != next++ || result.totals.back() != result.id * data_parallel_degree)
          throw fatal_error("result " + std::to_string(next - 1) + " is wrong");
      });
}

job_status await_job(simulated_cluster& cluster, duration limit,
                     const std::function<bool(const job_status&)>& holds) {
  const auto shown = cluster.await(
      [&](const cluster_status& now) {
        return now.job("bench") != nullptr &&
               (has_ended(now.job("bench")->state) || holds(*now.job("bench")));
      },
      limit);
  if (!shown) throw std::runtime_error("the job made no progress");
  if (has_ended(shown->job("bench")->state)) throw std::runtime_error(shown->job("bench")->reason);
  return *shown->job("bench");
}

std::uint64_t results_of(const job_status& job) {
  return job.components.back().tasks.front().counts.in;
}

switch_outcome measure(std::chrono::microseconds task_time, unsigned degree, change::move_protocol protocol,
                       std::uint64_t seed) {
  job described("bench");
  describe(described, task_time, degree);
  const auto installed = std::make_shared<installed_types>(installed_types{described.own_types()});
  simulated_cluster cluster({.seed = seed, .heartbeat_timeout = 2s}, installed);
  if (!cluster.await_nodes() || !cluster.submit({described.description(), "/shared"}, {}))
    throw std::runtime_error("the job did not start");

  // Long enough for the farm to fill and to measure its tasks, and then to a moment that the seed picks.
  cluster.run_for(std::chrono::duration_cast<duration>(task_time * (2 + random_bits(seed).fraction())));
  const auto aid = cluster.adapt("bench", {{change::switch_to("solve", "parts", protocol)}, "the benchmark"});
  if (!aid) throw std::runtime_error(aid.error().message);
  const job_status after = await_job(cluster, 20 * task_time, [](const job_status& job) {
    return !job.history.empty() && job.history.back().has_ended();
  });
  if (!after.history.back().switched) throw std::runtime_error("no switch: " + after.history.back().detail);
  // The sink sees every result that the switch could have lost or repeated.
  await_job(cluster, 40 * task_time,
            [&](const job_status& job) { return results_of(job) > results_of(after) + degree + 2; });
  return *after.history.back().switched;
}

}  // namespace
}  // namespace meander::bench

int main(int count, char** words) try {
  using protocol = meander::change::move_protocol;
  if (count != 5) return 2;
  const meander::switch_outcome outcome = meander::bench::measure(
      std::chrono::microseconds(std::lround(1e6 * std::stod(words[1]))), std::stoul(words[2]),
      words[3] == std::string("rollback") ? protocol::rollback : protocol::rollforward,
      std::stoull(words[4]));
  using milliseconds = std::chrono::duration<double, std::milli>;
  std::cout << std::fixed << R"({"predicted_ms": )" << milliseconds(outcome.predicted).count()
            << R"(, "measured_ms": )" << milliseconds(outcome.measured).count() << R"(, "redone": )"
            << outcome.redone << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
