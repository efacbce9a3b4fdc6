#include "actors/control/monitor/policy_actor.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>

#include <future>
#include <system_error>
#include <thread>

#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/control/monitor/policy_session.hpp"
#include "actors/engine/plan/policy_entry.hpp"

namespace meander {
namespace {

/// A thread cannot be ended, but it can be left only the processor time that nothing else wants.
void starve(std::thread& abandoned) {
  const sched_param none{};
  pthread_setschedparam(abandoned.native_handle(), SCHED_IDLE, &none);
}

}  // namespace

/// Owns all that it uses, since a thread that was given up on outlives the node.
struct policy_actor::workshop {
  catalog types;
  policy_record record;
  std::string folder;
  policy_entry entry;
  std::optional<policy_session> session;

  proposals run(msg::round round, const std::string& job) {
    if (!session) start();
    return session->run_round(cluster_view(std::move(round.facts), job, entry.components),
                              std::move(round.events));
  }

  void start() {
    // The names were checked when it was attached. One that has gone since must not stop it for the others.
    std::vector<std::string> named;
    for (const options& each : record.entry["component"].items()) named.push_back(each.text());
    entry = read_policy(record.entry, types, named, folder);
    session.emplace(entry.make, record.memory);
  }
};

policy_actor::policy_actor(message_router& router, settings chosen)
    : actor(router, chosen.self), settings_(std::move(chosen)) {}

policy_actor::~policy_actor() {
  if (!workshop_) return;
  // The policy's destructor is its code too, and may hang like the rest.
  std::packaged_task<void()> work([last = std::move(workshop_)]() mutable { last.reset(); });
  const std::future<void> done = work.get_future();
  try {
    std::thread worker(std::move(work));
    if (done.wait_for(std::chrono::seconds(1)) != std::future_status::ready) starve(worker);
    worker.detach();
  } catch (const std::system_error&) {
    return;  // With no thread to be had, it is destroyed on this one.
  }
}

void policy_actor::receive(const address& from, message& content) {
  if (settings_.stop.stop_requested()) return;
  dispatch(content, [&](msg::round& round) {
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
    send(from, std::move(outcome));
  });
}

void policy_actor::run(msg::round round, policy_outcome& outcome) {
  const job_facts& job = cluster_view(round.facts, settings_.job).job();
  outcome.adapted_at = job.adapted_at;
  if (!workshop_)
    workshop_ = std::make_shared<workshop>(workshop{settings_.types, settings_.record, settings_.folder});
  const options chosen = settings_.record.entry["timeout"];
  const std::chrono::milliseconds timeout = chosen ? chosen.duration() : policy_entry{}.timeout;

  std::packaged_task<proposals()> work(
      [shared = workshop_, round = std::move(round), name = settings_.job]() mutable {
        return shared->run(std::move(round), name);
      });
  std::future<proposals> done = work.get_future();
  std::thread worker(std::move(work));
  // Counted in slices, so that a process that was frozen does not take its policies for hung.
  constexpr std::chrono::milliseconds slice{20};
  for (auto waited = slice; done.wait_for(slice) != std::future_status::ready; waited += slice) {
    if (waited < timeout && !settings_.stop.stop_requested()) continue;
    starve(worker);
    worker.detach();
    outcome.failed = policy_outcome::fault::hung;
    outcome.cause = fmt::format("it did not return within its `timeout` of {} ms", timeout.count());
    return;
  }
  worker.detach();
  const proposals made = done.get();
  outcome.advises = workshop_->entry.advises;
  outcome.proposals = made.made();
  outcome.report = made.reported();
  outcome.memory = workshop_->session->memory();
}

}  // namespace meander
