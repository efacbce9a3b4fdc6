#include "apps/chaos/trial.hpp"

#include <algorithm>

#include <meander/source.hpp>

#include "apps/chaos/private_etcd.hpp"
#include "apps/chaos/random_schedule.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/remote_cluster.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// After the schedule, a job that stands still for this long is relieved of the faults that have no end.
constexpr duration time_before_last_heal = 2s;
/// How long a job gets to do without a node that has reported damage.
constexpr duration patience_after_damage = 4s;
constexpr duration formation_patience = 60s;
constexpr int most_broker_replicas = 9;

local_cluster_plan trial_cluster(const trial_job& job, const scenario& plan, const trial_settings& settings,
                                 const std::string& etcd) {
  local_cluster_plan nodes{
      .folder = settings.folder,
      .flags = {"--allow-faults", "--heartbeat-timeout=" + milliseconds_text(chaos_heartbeat_timeout)},
      .etcd = etcd};
  for (const std::string& name : plan.node_names()) nodes.nodes.push_back({.name = name});
  for (const std::string& file : settings.plugin_files) nodes.flags.push_back("--plugin=" + file);
  if (plan.brokers) {
    // So that the events survive just what the job does.
    const int replicas = std::min<int>(job.graph.replicas.value_or(2), most_broker_replicas);
    nodes.flags.insert(nodes.flags.end(), {"--broker", "--broker-replicas=" + std::to_string(replicas)});
  }
  return nodes;
}

/// What a new cluster still lacks to survive the loss of a disk, or an empty text.
std::string lack_of_copies(const remote_cluster& cluster, const scenario& plan) {
  const auto status = cluster.status_once();
  if (!status) return status.error().message;
  if (!plan.faults.empty() && plan.store_is_replicated() && !status->single_points_of_failure.empty())
    return joined(status->single_points_of_failure);
  if (!plan.brokers) return "";
  const auto answer = cluster.call({.path = "/v1/brokers"});
  if (!answer) return answer.error().message;
  const json_parts::json overlay = json_parts::parse_json(*answer);
  const bool is_whole = overlay.at("brokers").size() == plan.nodes && overlay.at("logs").size() == plan.nodes;
  return is_whole && overlay.at("at_rest") ? "" : "the brokers are not at rest";
}

void await_copies(const remote_cluster& cluster, const scenario& plan, const std::stop_token& interrupt) {
  const instant deadline = system_clock().now() + formation_patience;
  for (std::string lack; !(lack = lack_of_copies(cluster, plan)).empty();) {
    if (system_clock().now() > deadline) throw command_failed("the cluster did not get ready: " + lack);
    if (!wait_for(20ms, interrupt)) throw command_failed("interrupted");
  }
}

class trial_run {
 public:
  trial_run(local_cluster& cluster, private_etcd* etcd, const trial_job& job, const scenario& plan,
            const trial_settings& settings)
      : cluster_(cluster),
        etcd_(etcd),
        job_(job),
        plan_(plan),
        settings_(settings),
        watch_(endpoints(), job.graph.name, output_files()) {}

  trial_result run() && {
    await_start();
    std::optional<event_traffic> traffic;
    if (plan_.brokers) traffic.emplace(endpoints(), job_.events, plan_.length);
    fault_driver hand(cluster_, etcd_, plan_);
    reshaper shaper(endpoints(), job_.graph.name, plan_.adaptations, hand.started_at());
    const auto note_adaptations = [&](const job_status& job) {
      for (std::string& line : shaper.news(job)) hand.note(std::move(line));
    };
    job_watch::sighting seen = watch_.latest();
    for (; !has_ended(seen.job->state) && has_hope(hand, seen); seen = watch_.latest()) {
      note_changes(hand, seen);
      note_adaptations(*seen.job);
      hand.advance(seen);
      rest();
    }
    note_adaptations(*seen.job);
    if (has_ended(seen.job->state)) {
      hand.note("the job is " + state_and_reason(*seen.job));
      if (seen.job->state != job_state::finished) result_.unfinished = state_and_reason(*seen.job);
    }

    result_.job = *seen.job;
    result_.length = system_clock().now() - hand.started_at();
    result_.longest_gap = seen.longest_gap;
    result_.adaptations = shaper.outcomes();
    if (traffic) result_.events = settle(*traffic, hand, seen);
    result_.sabotage = hand.record();
    std::ranges::stable_sort(result_.sabotage.timeline, {}, &timeline_event::at);
    // A job that a fault made fail, or stand still, was running.
    if (seen.job->state == job_state::finished) discount_late_faults(seen.running_at - hand.started_at());
    return std::move(result_);
  }

 private:
  std::vector<http_endpoint> endpoints() const {
    std::vector<http_endpoint> all;
    for (std::size_t node = 0; node < cluster_.size(); ++node) all.push_back(cluster_.endpoint(node));
    return all;
  }

  std::vector<std::string> output_files() const {
    std::vector<std::string> paths;
    for (const trial_output& output : job_.outputs)
      paths.push_back(settings_.output_folder + "/" + output.file);
    return paths;
  }

  void rest() const {
    if (!wait_for(5ms, settings_.interrupt)) throw command_failed("interrupted");
  }

  void await_start() {
    for (const instant deadline = system_clock().now() + settings_.patience;; rest()) {
      const auto job = watch_.latest().job;
      if (job && (job->started || has_ended(job->state))) return;
      for (std::size_t node = 0; node < cluster_.size(); ++node) {
        if (const auto ending = cluster_.ending(node)) throw command_failed(*ending);
      }
      if (system_clock().now() < deadline) continue;
      throw command_failed("the job did not start" + (job ? "; it is " + state_and_reason(*job) : ""));
    }
  }

  /// Brings the cluster back, and gives the clients time to catch up.
  event_record settle(event_traffic& traffic, fault_driver& hand, const job_watch::sighting& seen) {
    hand.stand_down();
    const std::uint64_t others = result_.unfinished.empty() ? events_due(job_, *seen.job) : 0;
    const instant deadline = system_clock().now() + patience(hand);
    for (; !traffic.wind_down(others) && system_clock().now() < deadline; rest()) hand.advance(seen);
    return traffic.finish();
  }

  duration patience(const fault_driver& hand) const {
    return hand.record().damage_reports.empty() ? settings_.patience : patience_after_damage;
  }

  bool has_hope(fault_driver& hand, const job_watch::sighting& seen) {
    const instant now = system_clock().now();
    if (!hand.schedule_is_over()) disturbed_until_ = now;
    const duration still_for = now - std::max(seen.progressed_at, disturbed_until_);
    if (still_for > time_before_last_heal && !plan_.faults.empty() && !std::exchange(healed_, true)) {
      hand.note("the schedule is over and the job stands still: heal all");
      hand.heal_all(*seen.job);
    }
    result_.stalled = still_for > patience(hand);
    if (result_.stalled) {
      result_.unfinished = "it stood still for " + milliseconds_text(still_for) + ", last seen " +
                           milliseconds_text(now - seen.running_at) + " ago as " +
                           state_and_reason(*seen.job);
    } else if (plan_.faults.empty() && !job_.live_sources.empty() &&
               now - hand.started_at() > settings_.patience) {
      result_.unfinished = "it was still going after " + milliseconds_text(settings_.patience);
    }
    return result_.unfinished.empty();
  }

  void note_changes(fault_driver& hand, const job_watch::sighting& seen) {
    const std::string state = state_and_reason(*seen.job);
    if (std::exchange(last_state_, state) != state) hand.note("the job is " + state);
    const std::string before = std::exchange(last_controller_, seen.controller);
    if (!before.empty() && before != seen.controller) hand.note("the controller is on " + seen.controller);
  }

  void discount_late_faults(duration last_seen_running) {
    for (fault_outcome& outcome : result_.sabotage.faults) {
      if (!outcome.struck_at || *outcome.struck_at < last_seen_running) continue;
      outcome.struck_at.reset();
      outcome.note = "the job may have ended by then";
    }
  }

  local_cluster& cluster_;
  private_etcd* etcd_;
  const trial_job& job_;
  const scenario& plan_;
  const trial_settings& settings_;
  job_watch watch_;
  trial_result result_;
  instant disturbed_until_{};
  bool healed_ = false;
  std::string last_state_;
  std::string last_controller_;
};

}  // namespace

trial_result run_trial(const trial_job& job, const scenario& plan, const trial_settings& settings) {
  need(system_disk().make_folders(settings.output_folder));
  std::optional<private_etcd> etcd;
  if (plan.store == scenario::store_kind::etcd) etcd = need(private_etcd::start(settings.folder));
  auto cluster = need(local_cluster::start(trial_cluster(job, plan, settings, etcd ? etcd->url() : "")));
  remote_cluster first(cluster->endpoint(0));
  await_copies(first, plan, settings.interrupt);
  need(first.submit(job.description, {}));

  trial_result result = trial_run(*cluster, etcd ? &*etcd : nullptr, job, plan, settings).run();
  for (std::size_t node = 0; node < cluster->size(); ++node) cluster->kill(node);
  result.output_folder = settings.folder + "/output";
  need(system_disk().rename(settings.output_folder, result.output_folder));
  return result;
}

}  // namespace meander
