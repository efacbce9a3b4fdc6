#include "tests/system/sums_job.hpp"

#include <fmt/format.h>

namespace meander {

std::string sums_job::text() const {
  constexpr const char* generated = R"(generate, rate: 1000, fields: {n: n, key: "n % 23"})";
  constexpr const char* counted = "live_counter, pause: 5ms, burst: 5, keys: 23";
  return fmt::format(R"yaml(
job: {}
recovery: {}
replicas: {}
checkpoint_interval: {}
components:
  numbers: {{type: {}, node: {}}}
  first:   {{type: aggregate, input: numbers, key: key, compute: {{total: "sum(n)"}}, tasks: {}, node: [{}]}}
  rekeyed: {{type: map, input: first, fields: {{bucket: "total % 7"}}, node: {}}}
  second:
    {{type: aggregate, input: rekeyed, key: bucket, compute: {{seen: "count(*)", sum: "sum(total)"}},
     tasks: {}, node: [{}]}}
  out:     {{type: file_sink, input: second, path: {}, shared: {}, node: {}}}
)yaml",
                     name, recovery, replicas, checkpoint_interval, live ? counted : generated, source,
                     first_sums.size(), fmt::join(first_sums, ", "), first_sums.back(), second_sums.size(),
                     fmt::join(second_sums, ", "), output(), sink_moves, sink);
}

job_status sums_job::start(process_cluster& cluster) const {
  cluster.submit(name, text());
  await_output(cluster);
  return cluster.await_progress(name);
}

void sums_job::await_output(process_cluster& cluster) const {
  const std::size_t size = cluster.read(output()).size();
  await(output() + " grows", [&] { return cluster.read(output()).size() > size; });
}

testing::AssertionResult sums_job::ends_unharmed(process_cluster& cluster) const {
  cluster.await_progress(name);
  await_output(cluster);
  if (auto stopped = ended(cluster.client({"stop", name}), 0); !stopped) return stopped;
  const std::uint64_t records = component_of(cluster.job(name), "numbers").total().out;
  const words at_full_speed{"--set=numbers.rate=", "--set=numbers.count=" + std::to_string(records)};
  return same_bytes(cluster.read(output()),
                    undisturbed_output(sums_job{.name = "out"}.text(), at_full_speed));
}

testing::AssertionResult restarted_only(const words& hit, const job_status& before, const job_status& after) {
  for (const component_status& component : before.components) {
    for (std::size_t index = 0; index < component.tasks.size(); ++index) {
      const task_status& was = component.tasks[index];
      const task_status& is = component_of(after, component.name).tasks.at(index);
      const bool was_hit = std::ranges::count(hit, was.node) > 0;
      if (was_hit ? is.restarts > was.restarts : is.restarts == was.restarts && is.node == was.node) continue;
      return testing::AssertionFailure()
             << fmt::format("{}/{} was on {} with {} restarts, and is on {} with {}", component.name, index,
                            was.node, was.restarts, is.node, is.restarts);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace meander
