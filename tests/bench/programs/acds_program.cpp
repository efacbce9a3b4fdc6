// Runs one trial of the ACDS paper's experiments in the simulator, and prints its outcome as JSON.
//
//   acds JOB.yaml SEED [slow=NODE:BYTES_PER_SECOND] [load=NODE]
//
// The cluster has six machines, n1 to n6, with one processor each. tests/bench/acds.py writes the jobs.

#include <fmt/core.h>

#include <meander/spend.hpp>

#include "actors/simulation/simulated_cluster.hpp"
#include "apps/examples/atmosphere/components.hpp"
#include "apps/forms/job_file.hpp"
#include "apps/forms/json_forms.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

class slowed final : public operation {
 public:
  slowed(std::unique_ptr<operation> inner, duration each) : inner_(std::move(inner)), each_(each) {}

  void restore(key_group group, std::string_view segment) override { inner_->restore(group, segment); }
  void start() override { inner_->start(); }
  void save(state_writer& out) override { inner_->save(out); }
  void process(const step_input& in, step_output& out) override {
    spend(each_ * in.size());
    inner_->process(in, out);
  }

 private:
  std::unique_ptr<operation> inner_;
  duration each_;
};

/// The same type with the option `spend_us`, since code takes no time in the simulator unless it says so.
component_type with_cost(component_type type) {
  type.options.push_back({"spend_us", "processor time for each record"});
  type.configure = [configure = type.configure](const component_setup& setup) {
    blueprint plan = configure(setup);
    if (const options each = setup.options["spend_us"]) {
      plan.make = [make = plan.make, cost = duration(each.integer())](const task_context& task) {
        return std::make_unique<slowed>(make(task), cost);
      };
    }
    return plan;
  };
  return type;
}

template <class T>
T value_of(result<T> outcome) {
  if (!outcome) throw std::runtime_error(outcome.error().message);
  return std::move(*outcome);
}

fault fault_from(const std::string& words) {
  const std::string node = words.substr(words.find('=') + 1, 2);
  if (words.starts_with("load=")) return {.what = fault::kind::load, .node = node};
  return {.what = fault::kind::delay,
          .node = node,
          .bytes_per_second = std::stoull(words.substr(words.find(':') + 1))};
}

void run_trial(const std::vector<std::string>& words) {
  auto installed = std::make_shared<installed_types>();
  add_builtins(installed->types);
  installed->types.add(atmosphere::atmosphere_model_type());
  installed->types.add(atmosphere::spec2grid_type());
  installed->types.add(with_cost(atmosphere::grid_reduce_type()));
  simulated_cluster cluster({.seed = std::stoull(words.at(1)),
                             .nodes = 6,
                             .embedded_store = true,
                             .heartbeat_timeout = node_settings{}.heartbeat_timeout,
                             .monitor_interval = node_settings{}.monitor_interval,
                             .cores = 1},
                            installed);
  if (!cluster.await_nodes()) throw std::runtime_error("the cluster did not form");
  for (const std::string& each : std::span(words).subspan(2)) value_of(cluster.strike(fault_from(each)));
  // As a cluster that has been up for a while, it knows its links and loads.
  cluster.run_for(40s);

  const job_description job = read_job_file(words[0]);
  const instant started = cluster.time().now();
  value_of(cluster.submit(job, {}));
  job_status last;
  while (!has_ended(last.state) && cluster.time().now() < started + 2h) {
    cluster.run_for(50ms);
    if (const auto shown = cluster.status()) last = *shown->job(job.name());
  }
  fmt::print("{{\"seconds\": {}, \"job\": {}}}\n",
             std::chrono::duration<double>(cluster.time().now() - started).count(), json_text(last));
}

}  // namespace
}  // namespace meander

int main(int count, char** words) try {
  meander::run_trial({words + 1, words + count});
  return 0;
} catch (const std::exception& cause) {
  fmt::print(stderr, "acds: {}\n", cause.what());
  return 1;
}
