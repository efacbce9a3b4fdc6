#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "apps/chaos/chaos_report.hpp"
#include "apps/chaos/random_schedule.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr duration usual_trial_length = 2500ms;
constexpr duration input_after_last_fault = 500ms;
constexpr duration usual_trial_patience = 30s;

scenario read_chaos_plan(const arguments& given) {
  if (given.has("scenario") && given.has("seed")) throw usage_error("give --seed or --scenario, not both");
  scenario plan = given.has("scenario") ? read_scenario(given.text("scenario")) : scenario();
  if (given.has("nodes"))
    plan.nodes = static_cast<std::size_t>(given["nodes"].integer_between(1, scenario::max_nodes));
  if (given.has("store"))
    plan.store = static_cast<scenario::store_kind>(given["store"].one_of({"embedded", "etcd"}));
  if (given.has("duration")) plan.length = read_trial_length(given["duration"]);
  if (given.has("job-file")) {
    const std::string job = need(absolute_path(given.text("job-file")));
    // A scenario's overrides are for its own job.
    if (!plan.job.empty() && need(absolute_path(plan.job)) != job) plan.set.clear();
    plan.job = job;
  }
  if (plan.job.empty()) throw usage_error("chaos needs JOB.yaml, or a scenario that names a job");
  for (const std::string& assignment : given.texts("set")) plan.set.push_back(assignment);
  if (given.has("events")) plan.events = need(absolute_path(given.text("events")));
  if (given.on("no-brokers")) plan.brokers = false;
  if (given.on("no-adaptations")) plan.adaptations.clear();
  if (plan.length == duration::zero()) {
    const duration last = std::max(plan.faults.empty() ? 0ms : plan.faults.back().at,
                                   plan.adaptations.empty() ? 0ms : plan.adaptations.back().at);
    plan.length = std::max(usual_trial_length, last + input_after_last_fault);
  }
  return plan;
}

checked_job check_chaos_job(arguments given, const scenario& plan) {
  std::vector<options> overrides;
  for (const std::string& assignment : plan.set) overrides.push_back(options::scalar(assignment));
  given.set("set", std::move(overrides));
  if (!given.has("job-file")) given.set("job-file", {options::scalar(plan.job)});
  checked_job job = check_job(given);
  if (job.graph.replicas.value_or(1) > plan.nodes) {
    throw usage_error(fmt::format("`replicas: {0}` needs --nodes {0} or more", *job.graph.replicas));
  }
  if (uses_brokers(job.graph) && !plan.brokers)
    throw usage_error("the job publishes or subscribes, so it needs brokers");
  if (!plan.events.empty() && components_of_type(job.graph, "subscribe").empty())
    throw usage_error("the job has no `subscribe` component to take the events of " + plan.events);
  return job;
}

/// The file's own check knew neither the job nor --nodes.
void check_fault_targets(const scenario& plan, const job_graph& graph) {
  std::vector<std::string> targets = plan.node_names();
  targets.emplace_back(controller_role);
  targets.emplace_back(replica_role);
  for (const graph_component& component : graph.components) {
    std::uint16_t most_tasks = component.tasks;
    for (const timed_change& timed : plan.adaptations) {
      if (timed.wanted.component == component.name) most_tasks = std::max(most_tasks, timed.wanted.tasks);
    }
    for (unsigned task = 0; task < most_tasks; ++task)
      targets.push_back(fmt::format("{}/{}", component.name, task));
  }
  for (const timed_fault& timed : plan.faults) {
    for (const std::string& name : {timed.strike.node, timed.strike.peer}) {
      if (name.empty() || strikes_store(timed.strike) || std::ranges::count(targets, name) > 0) continue;
      throw usage_error(fmt::format("the scenario's fault at {} names '{}'; the valid nodes and tasks are {}",
                                    milliseconds_text(timed.at), name, joined(targets)));
    }
    if (timed.strike.wipe && timed.strike.node == "n1" && !plan.store_is_replicated()) {
      throw usage_error(
          "n1 holds the only copy of the store, so no job survives its wiping; use three nodes, or `store: "
          "etcd`");
    }
  }
}

void check_adaptation_targets(const scenario& plan, const job_graph& graph) {
  std::vector<std::string> components;
  for (const graph_component& component : graph.components) components.push_back(component.name);
  for (const timed_change& timed : plan.adaptations) {
    const auto check = [&](const std::string& name, const std::vector<std::string>& valid) {
      if (name.empty() || std::ranges::count(valid, name) > 0) return;
      throw usage_error(fmt::format("the scenario's adaptation at {} names '{}'; {}",
                                    milliseconds_text(timed.at), name, suggest(name, valid)));
    };
    check(timed.wanted.component, components);
    check(timed.wanted.node, plan.node_names());
  }
}

/// A new folder, so that nothing of the user's is ever replaced or removed. Unless it is kept, it goes with
/// this object, all but the scenario.
class chaos_folder {
 public:
  explicit chaos_folder(const arguments& given) {
    const char* temporary = std::getenv("TMPDIR");
    const std::string parent = need(
        absolute_path(given.text("data", temporary != nullptr && *temporary != '\0' ? temporary : "/tmp")));
    need(system_disk().make_folders(parent));
    path_ = parent + "/meander-chaos-XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr)
      throw command_failed(disk_failure("create", path_, errno).message);
  }
  chaos_folder(const chaos_folder&) = delete;
  chaos_folder& operator=(const chaos_folder&) = delete;
  ~chaos_folder() {
    if (kept_) return;
    std::error_code ignored;
    for (const char* part : {"output", "undisturbed", "disturbed", "control"})
      std::filesystem::remove_all(*this / part, ignored);
    std::filesystem::remove(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  const std::string& keep() {
    kept_ = true;
    return path_;
  }

 private:
  std::string path_;
  bool kept_ = false;
};

void require_clean_run(const trial_result& run, const trial_job& job, chaos_folder& folder) {
  if (!run.sabotage.problems.empty()) {
    throw command_failed(run.sabotage.problems.front() + "\nThe run's files are in " + folder.keep());
  }
  if (run.unfinished.empty()) {
    if (run.events.problems.empty()) return;
    throw command_failed("even without faults, " + run.events.problems.front());
  }
  if (!has_ended(run.job.state) && !job.live_sources.empty()) {
    throw usage_error(
        fmt::format("chaos compares whole outputs, but the job did not end: {}; make {} finite with --set, "
                    "or raise --timeout",
                    run.unfinished, joined(job.live_sources)));
  }
  throw command_failed("the job does not finish even without faults: " + run.unfinished);
}

int chaos(const arguments& given) {
  scenario plan = read_chaos_plan(given);
  const duration patience = given.has("timeout") ? given["timeout"].duration() : usual_trial_patience;
  const std::stop_token interrupt = stop_on_signals();
  const checked_job original = check_chaos_job(given, plan);
  chaos_report report;
  if (!given.has("scenario")) {
    report.seed = given.has("seed") ? given["seed"].integer_between(0, INT64_MAX) : std::random_device()();
    plan.faults = random_schedule(*report.seed, plan, original.graph, plan.length);
    plan.description = fmt::format("The schedule of --seed {}", *report.seed);
  }
  check_fault_targets(plan, original.graph);
  check_adaptation_targets(plan, original.graph);

  chaos_folder folder(given);
  const auto sets_interval = [](const std::string& each) { return each.starts_with("checkpoint_interval="); };
  const trial_job job =
      prepare_trial_job(original, {.output_folder = folder / "output",
                                   .length = plan.length,
                                   .nodes = plan.node_names(),
                                   .keep_checkpoint_interval = std::ranges::any_of(plan.set, sets_interval),
                                   .events_file = plan.events});
  // From the rewritten job, whose files are shared and so can move.
  if (report.seed && !given.on("no-adaptations")) {
    plan.adaptations = random_adaptations(*report.seed, plan, job.graph, plan.length);
    add_adaptation_crashes(*report.seed, plan, job.graph);
  }
  const auto run = [&](const std::string& name, const scenario& conditions) {
    try {
      return run_trial(job, conditions,
                       {folder / name, folder / "output", original.types.files, patience, interrupt});
    } catch (const command_failed&) {
      if (!interrupt.stop_requested()) folder.keep();  // The cause may point to a log.
      throw;
    }
  };
  const scenario calm{.nodes = plan.nodes, .brokers = uses_brokers(job.graph), .length = plan.length};

  say(fmt::format("{}: running undisturbed on {}", job.graph.name, counted(plan.nodes, "node")));
  report.undisturbed = run("undisturbed", calm);
  require_clean_run(report.undisturbed, job, folder);

  report.scenario_file = folder / "scenario.yaml";
  need(write_private_file(report.scenario_file, to_yaml(plan)));
  say(fmt::format("{}: running under {}{}{}", job.graph.name, counted(plan.faults.size(), "fault"),
                  plan.adaptations.empty() ? "" : " and " + counted(plan.adaptations.size(), "adaptation"),
                  report.seed ? fmt::format(" (--seed {})", *report.seed) : ""));
  report.disturbed = run("disturbed", plan);
  report.found = judge(job, report.undisturbed, report.disturbed);

  // The digests of an unfinished run differ everywhere, so they cannot tell which component is to blame.
  if (!report.found.passed() && !report.disturbed.unfinished.empty()) {
    say(job.graph.name + ": running undisturbed again, to see whether it repeats itself");
    const trial_result control = run("control", calm);
    if (control.unfinished.empty()) blame_difference(job, report.undisturbed.job, control.job, report.found);
  }
  if (!report.found.passed() || given.on("keep")) report.evidence_folder = folder.keep();
  print(given.on("json") ? report_json(report) : report_text(report));
  return report.found.passed() ? exit_done : exit_failed;
}

}  // namespace

command chaos_command() {
  const parameters own{
      {"seed", "N", "Chooses the faults and adaptations (default: a random seed, which is printed)"},
      {"scenario", "FILE", "Take them from this file instead"},
      {"no-adaptations", "", "Strike with faults alone, and neither move, split nor merge"},
      {"no-brokers", "", "Run no brokers, and neither publish nor check events"},
      {"events", "FILE", "JSON Lines to publish for the job's subscribe components"},
      {"nodes", "N", "How many node processes (default: 3)"},
      {"store", "KIND", "embedded, in the nodes (the default), or etcd: a private one, from PATH"},
      {"duration", "DURATION", "Finite sources are paced to last this long (default: 2500ms)"},
      {"timeout", "DURATION", "How long the job may stand still, or a live source last (default: 30s)"},
      {"data", "DIR", "Where to make the scratch folder (default: TMPDIR, or /tmp)"},
      {"keep", "", "Keep the logs, data and outputs even if the job passes"},
      {"json", "", "Print the report as JSON"},
      set_flag()};
  parameter job = job_file_operand();
  job.optional = true;
  job.help += ", unless the scenario names it";
  return {.name = "chaos",
          .summary = "Check that a job's output stays the same while faults strike",
          .example = "meander chaos rivers.yaml --seed 7",
          .operands = {job},
          .flags = own + plugin_flags(),
          .run = chaos};
}

}  // namespace meander
