#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include <meander/fields.hpp>
#include <meander/plugin.hpp>

#include "actors/simulation/kit/test_files.hpp"
#include "actors/simulation/simulated_cluster.hpp"
#include "apps/forms/job_file.hpp"
#include "tests/sim/harness/components.hpp"

namespace meander::test {

using namespace std::chrono_literals;

struct key_and_value {
  std::int64_t k = 0;
  std::int64_t v = 0;
};
MEANDER_FIELDS(key_and_value, k, v)

/// The harness's types, and two live sources that emit three records and then nothing, without ending:
/// `falls_silent`, and `falls_idle`, which has an `idle_after`. For adaptations there are also:
///   scaled_sum   keyed; its key's sum, times the option `factor`
///   stubborn     passes records on, and refuses to be migrated
///   asker        passes records on, and at v = 50 asks to split the component `of` in two
///   miscounts    as scaled_sum, but wrong in the nth copy to see v = n * 150
///   toil         passes records on after v ms of work, as a `farm` or in `parts`
///   forgetful    the same, without partial results
///   impatient    as toil, and switches to `parts` once a record takes 200 ms
///   toil_long    a plain function that takes 300 times as long
std::shared_ptr<const installed_types> rig_types(outside_world& outside,
                                                 const std::function<void(registry&)>& add_more = {});

/// A simulated cluster with the harness's types, and one job named "job". A wait that is in vain throws.
struct rig {
  explicit rig(const simulation_settings& settings = {}, const std::function<void(registry&)>& add_more = {})
      : cluster(settings, rig_types(outside, add_more)) {
    outside.time = &cluster.time();
    if (!cluster.await_nodes()) throw std::runtime_error("the cluster did not form");
  }

  /// `yaml` is a job file without its name, in the folder /shared.
  void submit(const std::string& yaml, const std::vector<std::string>& overrides = {},
              submit_mode mode = submit_mode::create) {
    const auto receipt =
        cluster.submit(parse_job("job: job\n" + yaml, "job.yaml", "/shared", overrides), {mode});
    if (!receipt) throw std::runtime_error(receipt.error().message);
  }

  job_status until(const std::string& what, const std::function<bool(const job_status&)>& holds) {
    job_status last;
    const auto wanted = [&](const cluster_status& shown) {
      return shown.job("job") != nullptr && holds(last = *shown.job("job"));
    };
    if (cluster.await(wanted, 60s)) return last;
    throw std::runtime_error("waited in vain for " + what + "; the job's reason is '" + last.reason + "'");
  }
  job_status status() {
    return until("a status", [](const job_status&) { return true; });
  }
  job_status until_saying(const std::string& words) {
    return until(words, [&](const job_status& job) { return job.reason.find(words) != std::string::npos; });
  }
  job_status until_checkpoint() {
    return until("a checkpoint", [](const job_status& job) { return job.stable_step > 5; });
  }
  job_status until_end() {
    return until("the end", [](const job_status& job) { return has_ended(job.state); });
  }
  /// The job's output, once it has finished.
  std::string finish() {
    const job_status last = until_end();
    if (last.state != job_state::finished) throw std::runtime_error("the job did not finish: " + last.reason);
    return output();
  }
  void stop() {
    if (!cluster.stop("job") || until_end().state != job_state::stopped) throw std::runtime_error("no stop");
  }

  /// Returns the AID. The token makes it safe to ask again while the controller is away.
  std::uint64_t request(const std::vector<change>& changes) {
    const adaptation_request wanted{changes, "a test", "to see", ++last_token};
    for (const instant limit = cluster.time().now() + 60s;; cluster.run_for(20ms)) {
      const auto aid = cluster.adapt("job", wanted);
      if (aid) return *aid;
      if (!aid.failed_as(failure::kind::unavailable) || cluster.time().now() > limit) {
        throw std::runtime_error(aid.error().message);
      }
    }
  }
  adaptation_entry until_outcome(std::uint64_t aid) {
    const auto has_ended = [&](const job_status& job) {
      return job.history.size() >= aid && job.history[aid - 1].has_ended();
    };
    return until("the end of an adaptation", has_ended).history[aid - 1];
  }
  adaptation_entry attempt(const std::vector<change>& changes) { return until_outcome(request(changes)); }
  /// Throws unless it is committed.
  void adapt(const std::vector<change>& changes) {
    const adaptation_entry entry = attempt(changes);
    if (entry.state != adaptation_entry::outcome::committed) {
      throw std::runtime_error(entry.what + " was not committed: " + entry.detail);
    }
  }
  /// The node of each of the component's tasks.
  std::vector<std::string> nodes_of(const std::string& name) {
    std::vector<std::string> nodes;
    for (const component_status& component : status().components) {
      if (component.name != name) continue;
      for (const task_status& task : component.tasks) nodes.push_back(task.node);
    }
    return nodes;
  }

  void strike(const fault& blow) {
    const auto struck = cluster.strike(blow, "job");
    if (!struck || !*struck) throw std::runtime_error("a fault did not strike " + blow.node);
  }
  void kill(const std::string& node, duration length = {}) {
    strike({.what = fault::kind::kill, .node = node, .length = length});
  }
  void wipe(const std::string& node) { strike({.what = fault::kind::kill, .node = node, .wipe = true}); }

  /// The keys of a node's checkpoints.
  std::vector<std::string> checkpoints(const std::string& node) const {
    return *cluster.machine(node)->data().keys("c", "d");
  }
  std::string output(const std::string& name = "out.jsonl") const {
    const auto bytes = read_test_file(cluster.machine("n1")->files(), name);
    return bytes ? *bytes : "";
  }
  std::ptrdiff_t lines() const { return std::ranges::count(output(), '\n'); }

  outside_world outside;
  simulated_cluster cluster;
  std::uint64_t last_token = 0;
};

inline std::string undisturbed(const std::string& yaml, const std::vector<std::string>& overrides = {}) {
  rig plain;
  plain.submit(yaml, overrides);
  return plain.finish();
}

/// Lasts two seconds, with state that notices any record lost, repeated or out of order.
inline const std::string chain_job = R"(
checkpoint_interval: 100ms
components:
  numbers: {type: generate, count: 200, rate: 100, fields: {k: "n % 7", v: n}, node: n1}
  work: {type: chain, input: numbers, node: n2}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";

/// Makes chain_job last six seconds.
inline const std::string longer = "numbers.count=600";

/// Puts out three records, and runs on for ever.
inline const std::string idle_job = R"(
checkpoint_interval: 100ms
components:
  in: {type: falls_silent, node: n2}
  work: {type: chain, input: in, node: n2}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)";

}  // namespace meander::test
