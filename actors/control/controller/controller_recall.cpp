// How a controller takes over, and checks the store against what the nodes remember.

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/controller/controller.hpp"
#include "actors/control/controller/store_recovery.hpp"
#include "storage/base/log.hpp"

namespace meander {

void controller::recall(std::optional<node_id> only) {
  if (!only) recalled_at_ = now();
  for (const auto& [id, info] : membership_.linked()) {
    if (only.value_or(id) != id) continue;
    recalled_.erase(id);
    send<role::agent>(id, msg::recall{cluster_});
  }
}

void controller::take_state_report(node_id from, msg::state_report memory) {
  if (!records_ || !membership_.linked().contains(from)) return;
  // The node would ignore us, since our term has been used or passed in a history that the store has lost.
  const bool knows_rival =
      memory.roster && memory.roster->term == records_->term() &&
      (memory.roster->controller != self().node || memory.roster->edition > roster_edition_);
  if (memory.term > records_->term() || knows_rival) records_->doubt();
  highest_term_ = std::max(highest_term_, memory.term);
  recalled_.insert(from);
  recollections_[from] = std::move(memory);
}

bool controller::has_heard_enough() {
  const auto waits_until = [&](instant patience_ends) {
    if (now() < patience_ends) wake_at(patience_ends);
    return now() < patience_ends;
  };
  // One whose disk hangs must not hold up the rest. It is checked when it answers.
  const auto is_silent = [&](const auto& link) {
    return link.second.cluster == cluster_ && !recalled_.contains(link.first);
  };
  if (!recalled_.contains(self().node) || (std::ranges::any_of(membership_.linked(), is_silent) &&
                                           waits_until(recalled_at_ + settings_.heartbeat_timeout))) {
    return false;
  }
  // Members that this run has yet to meet get a while to call.
  const auto knows_unmet_member = [&](const auto& each) {
    const std::optional<msg::roster>& roster = each.second.roster;
    return roster && std::ranges::any_of(roster->members, [&](const node_info& member) {
             return !membership_.was_ever_linked(member.id);
           });
  };
  return std::ranges::none_of(recollections_, knows_unmet_member) ||
         !waits_until(started_at_ + settings_.heartbeat_timeout);
}

bool controller::catch_up() {
  if (!records_->is_current()) {
    // A write may have failed because the store has gone back.
    if (std::exchange(was_current_, false)) recall();
    if (!has_heard_enough()) return false;
    awaited_ = router().new_instance();
    tell<role::job_store>(msg::take_over{awaited_, records_->won_at(), highest_term_});
    return false;
  }
  was_current_ = true;
  const bool takes_over = std::exchange(has_taken_over_, false);
  if (!takes_over && recollections_.empty()) return true;

  store_corrections lost = correct_store(records_->cluster(), records_->jobs(), recollections_);
  const bool tells_all = takes_over || lost.cluster || !lost.jobs.empty();
  if (lost.cluster) {
    log(log_level::warning, "the store has gone back in time; it is brought up to date from the nodes");
    records_->put(std::move(*lost.cluster));
  }
  for (job_record& job : lost.jobs) {
    log(log_level::warning, fmt::format("the store had an old record of job '{}', or none", job.name),
        {{"job", job.name}});
    job.changed_at = wall_ms();
    records_->put(std::move(job));
  }
  const auto answered = std::exchange(recollections_, {});
  if (tells_all) announce_all();
  for (const auto& [node, memory] : answered) {
    if (!tells_all) announce_all(node);
  }
  return true;
}

}  // namespace meander
