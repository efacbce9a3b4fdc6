#include "apps/chaos/fault_driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "apps/forms/fault_form.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/server/fault_api.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr duration never_again = duration::max();
constexpr auto order_patience = 10s;
/// While a node is down, another process may hold its port for a moment.
constexpr int most_failed_starts = 20;
constexpr duration start_retry_pause = 100ms;
constexpr int most_own_deaths = 3;
constexpr auto replica_search_interval = 100ms;
constexpr auto replica_search_patience = 500ms;

/// The last line of a node's log that tells of a crash at a failpoint.
std::string last_crash_line(const std::string& log_file) {
  std::ifstream log(log_file);
  std::string found;
  for (std::string line; std::getline(log, line);) {
    if (line.find("crashing at ") != std::string::npos) found = line;
  }
  return found;
}

std::vector<std::string> files_in(const std::string& folder) {
  auto names = system_disk().list(folder);
  return names ? std::move(*names) : std::vector<std::string>();
}

}  // namespace

bool names_damage(const std::string& cause) {
  return std::ranges::any_of(std::array{"damage", "checksum", "orrupt"},
                             [&](const char* word) { return cause.find(word) != std::string::npos; });
}

fault_driver::fault_driver(local_cluster& cluster, private_etcd* etcd, const scenario& plan)
    : cluster_(cluster), etcd_(etcd), plan_(plan), names_(plan.node_names()), victims_(plan.nodes) {
  for (const timed_fault& timed : plan.faults) {
    pending_.push_back(record_.faults.size());
    record_.faults.push_back({.planned = timed});
  }
}

void fault_driver::advance(const job_watch::sighting& seen) {
  for (std::size_t node = 0; node < victims_.size(); ++node) {
    const victim& state = victims_[node];
    if (state.resume_at && *state.resume_at <= now()) resume(node);
    if (!state.restart_at) {
      if (const auto ending = cluster_.ending(node)) handle_death(node, *ending);
    } else if (*state.restart_at <= now() || (state.stranger && cluster_.ending(node))) {
      restart(node);
    }
  }
  std::vector<std::size_t> left;
  for (const std::size_t index : pending_) {
    if (plan_.faults[index].at > now() || !attempt(index, seen)) left.push_back(index);
  }
  pending_ = std::move(left);
}

bool fault_driver::schedule_is_over() const {
  const auto is_to_return = [](const victim& each) {
    return each.restart_at.value_or(never_again) != never_again;
  };
  if (std::ranges::any_of(victims_, is_to_return)) return false;
  return std::ranges::all_of(record_.faults, [&](const fault_outcome& each) {
    return each.struck_at.value_or(each.planned.at) + each.planned.strike.length < now();
  });
}

void fault_driver::heal_all(const job_status& job) {
  std::size_t spare_nodes = victims_.size() - std::min<std::size_t>(victims_.size(), job.replicas);
  for (std::size_t node = 0; node < victims_.size(); ++node) {
    if (victims_[node].sick_replica && !victims_[node].resume_at && spare_nodes > 0) {
      --spare_nodes;
      note("the disk of " + names_[node] + " stays as it is, since the job can do without it");
    } else {
      heal(node);
    }
  }
}

void fault_driver::stand_down() {
  pending_.clear();
  for (std::size_t node = 0; node < victims_.size(); ++node) {
    heal(node);
    std::optional<duration>& restart_at = victims_[node].restart_at;
    if (restart_at && *restart_at != never_again) restart_at = now();
  }
}

void fault_driver::note(std::string text) {
  record_.timeline.push_back({now(), std::move(text)});
}

std::optional<std::size_t> fault_driver::find_node(const std::string& target,
                                                   const job_watch::sighting& seen) {
  if (target == replica_role) return find_replica();
  std::string name = target == controller_role ? seen.controller : target;
  if (seen.job) name = node_of_task(*seen.job, target).value_or(name);
  const auto found = std::ranges::find(names_, name);
  return found == names_.end() ? std::nullopt : std::optional<std::size_t>(found - names_.begin());
}

std::optional<std::size_t> fault_driver::find_replica() {
  if (now() < next_replica_search_) return std::nullopt;
  for (std::size_t node = 0; node < victims_.size(); ++node) {
    if (victims_[node].restart_at || victims_[node].resume_at) continue;
    const auto shown = ask_faults(cluster_.endpoint(node), replica_search_patience);
    if (shown && !shown->replica_of.empty()) return node;
  }
  next_replica_search_ = now() + replica_search_interval;
  return std::nullopt;
}

bool fault_driver::attempt(std::size_t index, const job_watch::sighting& seen) {
  fault_outcome& outcome = record_.faults[index];
  fault strike = outcome.planned.strike;
  if (strike.node.empty()) {
    for (std::size_t node = 0; node < victims_.size(); ++node) heal(node);
    outcome.struck_at = now();
    outcome.note.clear();
    note(describe(strike));
    return true;
  }
  if (strikes_store(strike)) return strike_store(index);

  const auto node = find_node(strike.node, seen);
  const auto peer = find_node(strike.peer, seen);
  if (!node || (!strike.peer.empty() && !peer)) {
    outcome.note = "no node had that role";
    return false;
  }
  if (node == peer) {
    outcome.note = "both ends were on " + names_[*node];
    return true;
  }
  if (strike.wipe && *node == 0 && !plan_.store_is_replicated()) {
    outcome.note = "n1 holds the only copy of the store, so it cannot be wiped";
    return true;
  }
  strike.node = names_[*node];
  if (peer) strike.peer = names_[*peer];

  const victim& state = victims_[*node];
  const bool reaches_paused = strike.what == fault::kind::kill || strike.what == fault::kind::heal;
  if (state.restart_at || (state.resume_at && !reaches_paused)) {
    outcome.note = strike.node + " was down or paused until the job ended";
    return false;
  }
  return strike_node(index, *node, strike);
}

bool fault_driver::strike_node(std::size_t index, std::size_t node, const fault& strike) {
  const duration at = now();
  std::string what_it_did;
  if (strike.what == fault::kind::heal) {
    heal(node);
  } else if (strike.what == fault::kind::pause) {
    cluster_.process(node).signal(SIGSTOP);
    victims_[node].resume_at = strike.length > duration::zero() ? at + strike.length : never_again;
  } else if (strike.what != fault::kind::kill) {
    fault order = strike;
    if (ends_process(order) && order.what != fault::kind::stranger) order.length = duration::zero();
    const auto answer = send_fault(cluster_.endpoint(node), order, order_patience);
    if (!answer) {
      record_.faults[index].note = answer.error().message;
      return false;
    }
    what_it_did = *answer;
  }

  if (strike.what == fault::kind::crash_at) {
    victims_[node].armed.push_back(index);
    record_.faults[index].note = strike.node + " did not reach the failpoint while it was armed";
    note(fmt::format("{} is to crash at {}", strike.node, name_of(strike.point)));
    return true;
  }
  if (strike.what == fault::kind::disk && strike.disk == disk_fault::corrupt) {
    victims_[node].corrupted = record_.flipped_a_bit = true;
  }
  mark_struck(index, node, at, std::move(what_it_did));
  if (strike.what == fault::kind::stranger) {
    // It goes by itself, `length` after it has begun to listen.
    victims_[node].restart_at = now() + strike.length + order_patience;
    victims_[node].stranger = true;
  } else if (ends_process(strike)) {
    take_down(node, strike.length, strike.wipe);
  } else if (strike.what == fault::kind::disk && plan_.faults[index].strike.node == replica_role &&
             (strike.disk == disk_fault::full || strike.disk == disk_fault::failing)) {
    victims_[node].sick_replica = true;
  }
  return true;
}

bool fault_driver::strike_store(std::size_t index) {
  fault_outcome& outcome = record_.faults[index];
  const fault& strike = outcome.planned.strike;
  const bool restores = strike.what == fault::kind::restore;
  const auto is_away = [](const victim& each) { return each.restart_at || each.resume_at; };
  const auto is_earlier = [&](std::size_t other) {
    return other < index && strikes_store(plan_.faults[other].strike) && !record_.faults[other].struck_at;
  };
  if (std::ranges::any_of(pending_, is_earlier) ||
      (etcd_ == nullptr && std::ranges::any_of(victims_, is_away))) {
    outcome.note = "a node was down or paused until the job ended";
    return false;
  }
  const duration at = now();
  result<> done;
  if (etcd_ != nullptr) done = restores ? etcd_->restore_snapshot() : etcd_->take_snapshot();
  for (std::size_t node = 0; etcd_ == nullptr && node < victims_.size(); ++node) {
    const auto answer =
        send_fault(cluster_.endpoint(node), {.what = strike.what, .node = strike.node}, order_patience);
    if (!answer) done = answer.error();
    if (answer && restores) take_down(node, strike.length, /*wipe=*/false);
  }
  if (!done && !restores) {
    outcome.note = done.error().message;
    return false;
  }
  // A node that has just died, or was wiped since the snapshot, keeps the store that it has.
  outcome.note = done ? "" : "not everywhere: " + done.error().message;
  outcome.struck_at = at;
  record_.timeline.push_back({at, describe(strike) + (done ? "" : ": " + outcome.note)});
  return true;
}

void fault_driver::mark_struck(std::size_t index, std::size_t node, duration at, std::string what_it_did) {
  fault_outcome& outcome = record_.faults[index];
  outcome.node = names_[node];
  outcome.struck_at = at;
  outcome.note = std::move(what_it_did);
  fault shown = outcome.planned.strike;
  if (shown.node != outcome.node) shown.node += " on " + outcome.node;
  record_.timeline.push_back({at, describe(shown) + (outcome.note.empty() ? "" : ": " + outcome.note)});
}

void fault_driver::heal(std::size_t node) {
  if (victims_[node].restart_at) return;
  if (victims_[node].resume_at) resume(node);
  // It fails if the node has just died, which heals it too.
  if (send_fault(cluster_.endpoint(node), {.node = names_[node]}, order_patience))
    victims_[node].armed.clear();
  victims_[node].sick_replica = false;
}

void fault_driver::resume(std::size_t node) {
  cluster_.process(node).signal(SIGCONT);
  victims_[node].resume_at.reset();
  note(names_[node] + " goes on");
}

void fault_driver::take_down(std::size_t node, duration downtime, bool wipe) {
  cluster_.kill(node);
  victim& state = victims_[node];
  state.restart_at = now() + downtime;
  state.resume_at.reset();
  state.wipe = wipe;
}

void fault_driver::handle_death(std::size_t node, const std::string& ending) {
  victim& state = victims_[node];
  if (ending.find("killed by signal 9 ") != std::string::npos && !state.armed.empty()) {
    const std::string line = last_crash_line(cluster_.log_file(node));
    const auto reached = std::ranges::find_if(state.armed, [&](std::size_t index) {
      return line.ends_with(name_of(plan_.faults[index].strike.point));
    });
    const std::size_t index = reached == state.armed.end() ? state.armed.front() : *reached;
    mark_struck(index, node, now(), "the node died there");
    return take_down(node, plan_.faults[index].strike.length, /*wipe=*/false);
  }
  if ((state.corrupted && names_damage(ending)) || ++state.own_deaths > most_own_deaths) {
    return give_up_on(node, ending);
  }
  note(ending);
  record_.problems.push_back("with no fault to kill it, " + ending);
  take_down(node, duration::zero(), /*wipe=*/false);
}

void fault_driver::restart(std::size_t node) {
  victim& state = victims_[node];
  const std::string folder = cluster_.data_folder(node);
  state.armed.clear();
  state.stranger = false;
  // A node that starts is no witness of its own logs, so the job may need every other disk.
  for (victim& each : victims_) each.sick_replica = false;
  if (state.wipe) {
    cluster_.wipe(node);
    state.corrupted = false;
  }
  const std::vector<std::string> before = files_in(folder);
  const result<> started = cluster_.restart(node);
  if (started) {
    note(names_[node] + (state.wipe ? " is back, with an empty disk" : " is back"));
    state.restart_at.reset();
    state.failed_starts = 0;
  } else if (names_damage(started.error().message) || ++state.failed_starts > most_failed_starts) {
    if (!std::ranges::includes(files_in(folder), before)) {
      record_.problems.push_back(names_[node] + " deleted files of its data folder, and then did not start");
    }
    give_up_on(node, started.error().message);
  } else {
    state.restart_at = now() + start_retry_pause;
  }
}

void fault_driver::give_up_on(std::size_t node, const std::string& cause) {
  victims_[node].restart_at = never_again;
  note(cause + "; it stays down");
  const bool excused = victims_[node].corrupted && names_damage(cause);
  (excused ? record_.damage_reports : record_.problems).push_back(cause);
}

}  // namespace meander
