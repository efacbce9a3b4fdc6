#include "actors/control/monitor/supervisor.hpp"

#include <algorithm>
#include <utility>

#include "actors/broker/client/broker_port.hpp"
#include "actors/control/monitor/policy_actor.hpp"
#include "actors/stream/job/client_messages.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// How much history a policy is shown.
constexpr timestamp policy_window_ms = 60'000;
/// Each write goes to the store and to every node, so a mere change of state or report waits this long.
constexpr duration between_saves = std::chrono::seconds(2);
constexpr duration between_broker_inquiries = std::chrono::seconds(2);
constexpr std::size_t most_waiting_events = 1024;

msg::brokers brokers_of(const overlay_status& overlay) {
  msg::brokers news;
  for (const broker_status& broker : overlay.brokers) {
    node_facts& node = news.nodes.emplace_back(node_facts{
        .name = broker.name, .broker = true, .subscriptions = static_cast<double>(broker.subscriptions)});
    for (const link_status& link : broker.links) node.neighbours.push_back(link.to);
  }
  return news;
}

/// Adds the adaptations that have ended to `known`, and returns an event for each that is new.
std::vector<policy_event> newly_ended(const job_record& job, const std::string& policy,
                                      std::set<std::uint64_t>& known) {
  std::vector<policy_event> events;
  if (!job.history.empty()) known.erase(known.begin(), known.lower_bound(job.history.front().aid));
  for (const adaptation_entry& entry : job.history) {
    if (!entry.is_past_adaptation() || !known.insert(entry.aid).second) continue;
    events.push_back({policy_event::kind::adaptation_ended, entry.what, entry.who == policy_title(policy),
                      entry.state == adaptation_entry::outcome::committed, entry.detail});
  }
  return events;
}

}  // namespace

supervisor::~supervisor() {
  for (auto& [key, policy] : policies_) dismiss(policy);
}

void supervisor::receive(const address& from, message& content) {
  dispatch<interface_of<role::supervisor>>(
      content,
      [&](const msg::summaries& batch) {
        for (const node_summary& each : batch.nodes) observed_.take(each, wall_ms());
      },
      [&](const msg::inquiry&) { tell<role::controller>(msg::inquiry{}); },
      [&](const msg::briefing& briefing) {
        if (!briefing.client) return run_round(briefing);
        send<role::client>(*briefing.client,
                           msg::reply{.view = encode(observed_.facts(briefing, briefing.since, wall_ms()))});
      },
      [&](msg::brokers& news) { observed_.take(std::move(news)); },
      [&](const msg::down& news) { take_failure(from, news.cause); },
      [&](policy_outcome& outcome) { take_outcome(from, std::move(outcome)); });
}

void supervisor::run_round(const msg::briefing& briefing) {
  observed_.close_round(briefing, wall_ms());
  const std::vector<policy_event> node_events = follow_nodes(briefing.cluster);
  if (!briefing.elected) nodes_up_.reset();

  std::shared_ptr<const cluster_facts> facts;
  for (const job_record& job : briefing.jobs) {
    for (const auto& [name, record] : job.policies.by_name) {
      if (record.disabled || job.phase != job_phase::running) continue;
      supervised_policy& policy = tend(job, name, record);
      for (const std::vector<policy_event>& events : {node_events, newly_ended(job, name, policy.ended)}) {
        if (policy.events.size() < most_waiting_events)
          policy.events.insert(policy.events.end(), events.begin(), events.end());
      }
      if (!policy.actor || std::exchange(policy.is_at_work, true)) continue;
      if (!facts)
        facts = std::make_shared<const cluster_facts>(
            observed_.facts(briefing, wall_ms() - policy_window_ms, wall_ms()));
      policy.on_trial.assign(policy.events.begin() + std::exchange(policy.repeated, 0), policy.events.end());
      send<role::policy>(*policy.actor, msg::round{facts, std::exchange(policy.events, {})});
    }
  }
  for (auto each = policies_.begin(); each != policies_.end();) {
    const bool stays = std::exchange(each->second.is_wanted, false);
    if (!stays) dismiss(each->second);
    each = stays ? std::next(each) : policies_.erase(each);
  }
  if (!policies_.empty() && now() >= ask_brokers_at_) ask_brokers();
}

std::vector<policy_event> supervisor::follow_nodes(const cluster_state& cluster) {
  std::set<std::string> up;
  for (const auto& [id, node] : cluster.nodes) {
    if (!cluster.is_down(id)) up.insert(node.info.name);
  }
  const std::set<std::string> before = std::exchange(nodes_up_, up).value_or(up);
  std::vector<policy_event> events;
  for (const std::string& name : before) {
    if (!up.contains(name)) events.push_back({policy_event::kind::node_left, name});
  }
  for (const std::string& name : up) {
    if (!before.contains(name)) events.push_back({policy_event::kind::node_joined, name});
  }
  return events;
}

supervisor::supervised_policy& supervisor::tend(const job_record& job, const std::string& name,
                                                const policy_record& record) {
  const auto [entry, is_new] = policies_.try_emplace({job.incarnation, record.edition});
  supervised_policy& policy = entry->second;
  policy.is_wanted = true;
  if (is_new) newly_ended(job, name, policy.ended);
  if (policy.actor || now() < policy.start_at) return policy;

  policy.actor = {self().node, role::policy, {}, router().new_instance()};
  policy.identity = {job.name, name, record.edition};
  policy_actor::settings settings{*policy.actor, types_, job.name, job.description.folder, name, record};
  if (policy.memory) settings.record.memory = *policy.memory;
  router().spawn(std::make_unique<policy_actor>(router(), std::move(settings)));
  return policy;
}

void supervisor::take_outcome(const address& from, policy_outcome outcome) {
  const auto found = std::ranges::find(
      policies_, from, [](const auto& each) { return each.second.actor.value_or(address{}); });
  if (found == policies_.end()) return;
  supervised_policy& policy = found->second;
  policy.is_at_work = false;
  if (outcome.memory) policy.memory = outcome.memory;
  if (!outcome.report.empty()) policy.report = outcome.report;
  const bool has_failed = outcome.failed != policy_outcome::fault::none;
  if (has_failed) {
    policy.events.insert(policy.events.begin(), policy.on_trial.begin(), policy.on_trial.end());
    policy.repeated = std::ssize(policy.on_trial);
    dismiss(policy);
    policy.start_at = now() + std::chrono::seconds(1 << std::min(policy.failures++, 3U));
  }
  const bool is_due = now() >= policy.saved_at + between_saves;
  if (!is_due && !has_failed && (outcome.proposals.empty() || outcome.advises)) return;
  policy.saved_at = now();
  outcome.report = std::exchange(policy.report, {});
  tell<role::controller>(std::move(outcome));
}

void supervisor::take_failure(const address& from, const failure& cause) {
  for (const auto& [key, policy] : policies_) {
    if (policy.actor != from) continue;
    policy_outcome outcome = policy.identity;
    outcome.failed = policy_outcome::fault::threw;
    outcome.cause = cause.message;
    return take_outcome(from, std::move(outcome));
  }
}

void supervisor::dismiss(supervised_policy& policy) {
  if (const auto actor = std::exchange(policy.actor, std::nullopt)) router().retire(*actor);
}

void supervisor::ask_brokers() {
  ask_brokers_at_ = now() + between_broker_inquiries;
  broker_port(router()).status(
      [weak_router = router().weak_from_this(), own = self()](result<overlay_status> overlay) {
        const auto open = weak_router.lock();
        if (open && overlay) open->send({own, own, brokers_of(*overlay)});
      });
}

}  // namespace meander
