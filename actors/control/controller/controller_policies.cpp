// The controller's side of monitoring and policies.

#include <fmt/core.h>

#include <meander/error.hpp>

#include "actors/broker/client/broker_port.hpp"
#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/controller/controller.hpp"
#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/engine/plan/policy_entry.hpp"
#include "storage/base/log.hpp"

namespace meander {

void controller::brief_supervisor(const msg::request* request) {
  msg::briefing briefing{.elected = records_ && roster_edition_ > 0};
  if (request != nullptr) {
    briefing.client = request->client;
    briefing.since = request->since;
  }
  if (briefing.elected) {
    briefing.cluster = view();
    for (const auto& [name, record] : records_->jobs()) {
      if (!record.active() || !is_attended(name)) continue;
      briefing.jobs.push_back(record);
      for_each_task(record, [&](const task_id& id, const component_plan&, const task_plan& task) {
        if (const task_report* report = briefing.cluster.report_of(id, task))
          briefing.reports[id] = {.step = report->step, .module = report->module};
      });
    }
    for (auto& [id, node] : briefing.cluster.nodes) node.report = node.last_report = nullptr;
  }
  tell<role::supervisor>(std::move(briefing));
}

void controller::settle_round(const policy_outcome& outcome) {
  auto job = find_job(outcome.job);
  if (!job) return;
  const std::uint64_t known = job->history.empty() ? 0 : job->history.back().aid;
  const settlement decided = settle(*job, outcome, view(), settings_.outline, wall_ms());
  if (!decided.changed) return;
  for (const adaptation_entry& entry : job->history) {
    if (entry.aid <= known) continue;
    log(log_level::info, fmt::format("job '{}', {}: {}{}{}", job->name, entry.who, entry.what,
                                     entry.why.empty() ? "" : ": ", entry.why));
  }
  commit(std::move(*job));
  if (!decided.broker) return;

  const auto tell_failure = [weak_router = router().weak_from_this(), own = self(),
                             about = policy_outcome{outcome.job, outcome.policy, outcome.edition}](
                                const result<std::uint64_t>& epoch) {
    const auto open = weak_router.lock();
    if (epoch || !open) return;
    policy_outcome refusal = about;
    refusal.failed = policy_outcome::fault::refused;
    refusal.cause = "its change of the brokers failed: " + epoch.error().message;
    open->send({own, own, std::move(refusal)});
  };
  once_stored([this, wanted = *decided.broker, tell_failure] {
    if (wanted.leaves) return broker_port(router()).leave(wanted.node, tell_failure);
    broker_port(router()).join(wanted.node, wanted.neighbours, tell_failure);
  });
}

result<> controller::attach_policy(const std::string& job_name, const std::string& name, options entry) {
  auto job = find_job(job_name);
  if (!job) return job.error();
  if (job->phase != job_phase::running)
    return failure{failure::kind::conflict, fmt::format("job '{}' is not running", job_name)};
  try {
    if (entry.type() == options::kind::map) entry.set("name", options::scalar(name).placed_at(entry.place()));
    if (entry) read_policy(entry, *settings_.types, job->component_names(), job->description.folder);
  } catch (const job_error& cause) {
    return failure{failure::kind::invalid, cause.what()};
  }
  const char* deed = !entry ? "removed" : job->policies.by_name.contains(name) ? "changed" : "attached";
  if (auto set = set_policy(job->policies, name, entry); !set) return set;
  note_in_history(*job, fmt::format("{} {}", deed, policy_title(name)), "", wall_ms());
  job->history.back().state = adaptation_entry::outcome::noted;
  commit(std::move(*job));
  return {};
}

}  // namespace meander
