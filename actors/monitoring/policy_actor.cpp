#include "actors/monitoring/policy_actor.hpp"

#include <fmt/core.h>

#include <future>
#include <thread>

#include "actors/monitoring/mail_handling.hpp"
#include "actors/protocol/policy_entry.hpp"
#include "actors/protocol/policy_session.hpp"

namespace meander {

struct policy_actor::workshop {
  policy_entry entry;
  policy_memory saved;
  std::optional<policy_session> session;

  proposals run(mail::round round, const std::string& job) {
    if (!session) session.emplace(entry.make, saved);
    return session->run_round(cluster_view(std::move(round.facts), job, entry.components),
                              std::move(round.events));
  }
};

policy_actor::policy_actor(post_office& post, settings chosen)
    : actor(post, chosen.self), settings_(std::move(chosen)) {}

void policy_actor::receive(const address& from, message& content) {
  if (settings_.stop.stop_requested()) return;
  dispatch_mail(content, [&](mail::round& round) {
    policy_outcome outcome{settings_.job, settings_.name, settings_.record.edition};
    try {
      run(std::move(round), outcome);
    } catch (const std::exception& cause) {
      outcome.failed = policy_outcome::fault::threw;
      outcome.cause = cause.what();
    } catch (...) {
      outcome.failed = policy_outcome::fault::threw;
      outcome.cause = "it threw something that is not a std::exception";
    }
    send_mail(*this, from, {std::move(outcome)});
  });
}

void policy_actor::run(mail::round round, policy_outcome& outcome) {
  const job_facts& job = cluster_view(round.facts, settings_.job).job();
  outcome.adapted_at = job.adapted_at;
  if (!workshop_) {
    std::vector<std::string> components;
    for (const component_facts& each : job.components) components.push_back(each.name);
    workshop_ = std::make_shared<workshop>(
        workshop{read_policy(settings_.record.entry, settings_.types, components, settings_.folder),
                 settings_.record.memory});
  }

  std::packaged_task<proposals()> work(
      [shared = workshop_, round = std::move(round), name = settings_.job]() mutable {
        return shared->run(std::move(round), name);
      });
  std::future<proposals> done = work.get_future();
  std::thread(std::move(work)).detach();
  // Counted in slices, so that a process that was frozen does not take its policies for hung.
  constexpr std::chrono::milliseconds slice{20};
  for (auto waited = slice; done.wait_for(slice) != std::future_status::ready; waited += slice) {
    if (waited < workshop_->entry.timeout && !settings_.stop.stop_requested()) continue;
    outcome.failed = policy_outcome::fault::hung;
    outcome.cause =
        fmt::format("it did not return within its `timeout` of {} ms", workshop_->entry.timeout.count());
    return;
  }
  const proposals made = done.get();
  outcome.advises = workshop_->entry.advises;
  outcome.proposals = made.made();
  outcome.report = made.reported();
  outcome.memory = workshop_->session->memory();
}

}  // namespace meander
