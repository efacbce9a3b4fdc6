#include "actors/control/monitor/policy_actor.hpp"

#include <fmt/core.h>

#include <system_error>

#include "actors/control/monitor/policy_session.hpp"
#include "actors/engine/plan/policy_entry.hpp"

namespace meander {

/// Owns all that it uses, since a thread that was given up on outlives the node.
struct policy_actor::workshop {
  catalog types;
  policy_record record;
  std::string folder;
  policy_entry entry;
  std::optional<policy_session> session;
  /// Of the last round.
  policy_outcome outcome;

  void run(msg::round round) {
    try {
      outcome.adapted_at = cluster_view(round.facts, outcome.job).job().adapted_at;
      if (!session) start();
      const proposals made = session->run_round(
          cluster_view(std::move(round.facts), outcome.job, entry.components), std::move(round.events));
      outcome.advises = entry.advises;
      outcome.proposals = made.made();
      outcome.report = made.reported();
      outcome.memory = session->memory();
    } catch (const std::exception& cause) {
      outcome.failed = policy_outcome::fault::threw;
      outcome.cause = cause.what();
    } catch (...) {
      outcome.failed = policy_outcome::fault::threw;
      outcome.cause = "it threw something that is not a std::exception";
    }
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
  try {
    // The policy's destructor is its code too, and may hang like the rest.
    router().run_guarded([last = std::move(workshop_)]() mutable { last.reset(); }, std::chrono::seconds(1),
                         [](bool /*has_returned*/) {});
  } catch (const std::system_error&) {
    return;  // With no thread to be had, it is destroyed on this one.
  }
}

void policy_actor::receive(const address& /*from*/, message& content) {
  dispatch<interface_of<role::policy>>(
      content, [&](msg::round& round) { begin_round(std::move(round)); },
      [&](const msg::round_ended& news) { end_round(news.has_returned); });
}

void policy_actor::begin_round(msg::round round) {
  if (!workshop_)
    workshop_ = std::make_shared<workshop>(workshop{settings_.types, settings_.record, settings_.folder});
  workshop_->outcome = {settings_.job, settings_.name, settings_.record.edition};
  router().run_guarded(
      [shared = workshop_, round = std::move(round)]() mutable { shared->run(std::move(round)); }, timeout(),
      [weak_router = router().weak_from_this(), own = self()](bool has_returned) {
        if (const auto open = weak_router.lock()) open->send({own, own, msg::round_ended{has_returned}});
      });
}

void policy_actor::end_round(bool has_returned) {
  if (has_returned) return tell<role::supervisor>(std::move(workshop_->outcome));
  tell<role::supervisor>(policy_outcome{
      .job = settings_.job,
      .policy = settings_.name,
      .edition = settings_.record.edition,
      .failed = policy_outcome::fault::hung,
      .cause = fmt::format("it did not return within its `timeout` of {} ms", timeout().count())});
}

std::chrono::milliseconds policy_actor::timeout() const {
  const options chosen = settings_.record.entry["timeout"];
  return chosen ? chosen.duration() : policy_entry{}.timeout;
}

}  // namespace meander
