#include "actors/control/adaptation/policy_admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/change_text.hpp"
#include "actors/control/adaptation/reshaping.hpp"
#include "actors/engine/plan/policy_entry.hpp"

namespace meander {
namespace {

using policy_fault = policy_outcome::fault;

constexpr std::size_t longest_note = 300;
/// Each costs the controller a trial plan.
constexpr std::size_t most_proposals_tried = 16;
constexpr std::size_t most_changes_proposed = 256;

/// A split places tasks anew, but two policies must be able to look after number and place side by side.
std::string claimed_by(const change& wanted) {
  const bool resizes = wanted.what == change::kind::split || wanted.what == change::kind::merge;
  const char* aspect = wanted.what == change::kind::migrate ? "place"
                       : resizes                            ? "tasks"
                       : wanted.what == change::kind::set   ? "options"
                                                            : "operation";
  return fmt::format("the {} of {}", aspect, wanted.component);
}

std::string claimed_by(const broker_change& wanted) {
  return "the broker " + wanted.node;
}

std::string describe_proposal(const proposal& wanted) {
  if (!wanted.broker) return describe_changes(wanted.changes);
  const auto& [node, leaves, neighbours] = *wanted.broker;
  const std::string beside = neighbours.empty() ? "" : fmt::format(" beside {}", fmt::join(neighbours, ", "));
  return fmt::format("broker {} {}{}", leaves ? "leave" : "join", node, beside).substr(0, longest_note);
}

class settler {
 public:
  settler(job_record& job, const policy_outcome& outcome, std::int64_t wall_ms)
      : job_(job), outcome_(outcome), record_(job.policies.by_name.at(outcome.policy)), wall_ms_(wall_ms) {}

  settlement run(const cluster_state& cluster, const outliner& outline) {
    if (outcome_.memory && *outcome_.memory != record_.memory) {
      record_.memory = *outcome_.memory;
      decided_.changed = true;
    }
    if (outcome_.failed != policy_fault::none) fail(outcome_.failed, outcome_.cause);
    if (!outcome_.report.empty()) tell(outcome_.report, "", adaptation_entry::outcome::noted);
    if (!outcome_.proposals.empty() && is_open()) choose(cluster, outline);
    return decided_;
  }

 private:
  void write_history(const std::string& what, const std::string& why, adaptation_entry::outcome kind) {
    note_in_history(job_, what.substr(0, longest_note), why, wall_ms_);
    job_.history.back().who = who_;
    job_.history.back().state = kind;
    decided_.changed = true;
  }

  /// The latest note is always shown, but a policy that chatters must not push adaptations out of the
  /// history.
  void tell(const std::string& what, const std::string& why, adaptation_entry::outcome kind) {
    const std::string note = what.substr(0, longest_note);
    if (std::exchange(record_.note, note) != note) decided_.changed = true;
    if (wall_ms_ < record_.noted_at + policy_limits::between_notes) return;
    const auto last =
        std::find_if(job_.history.rbegin(), job_.history.rend(),
                     [&](const adaptation_entry& entry) { return entry.who == who_ && entry.is_note(); });
    if (last != job_.history.rend() && last->what == note) return;
    record_.noted_at = wall_ms_;
    write_history(what, why, kind);
  }

  /// A policy repeats its proposal every round, and an obstacle that passes must not use up its failures.
  bool was_ignored_lately() const {
    return std::ranges::any_of(job_.history, [&](const adaptation_entry& entry) {
      return wall_ms_ < entry.asked_at + policy_limits::rest_after_refusal && entry.what == "ignored " + who_;
    });
  }

  void fail(policy_fault how, const std::string& cause) {
    if (how == policy_fault::refused && record_.failures > 0 && was_ignored_lately()) return;
    if (wall_ms_ >= record_.first_failure_at + policy_limits::failure_period) {
      record_.first_failure_at = wall_ms_;
      record_.failures = 0;
    }
    record_.disabled = ++record_.failures >= policy_limits::most_failures || how == policy_fault::hung;
    const bool restarts = how == policy_fault::threw && !record_.disabled;
    if (restarts) ++record_.restarts;
    const char* consequence = record_.disabled ? "disabled" : restarts ? "restarted" : "ignored";
    record_.note = fmt::format("{}: {}", consequence, cause).substr(0, longest_note);
    write_history(fmt::format("{} {}", consequence, who_), cause, adaptation_entry::outcome::noted);
  }

  bool is_open() {
    if (job_.adapting || !job_.queue.empty() || outcome_.adapted_at != last_adapted_at(job_)) return false;
    std::vector<std::int64_t>& enacted = job_.policies.enacted_at;
    std::erase_if(enacted, [&](std::int64_t at) { return at + 60'000 <= wall_ms_; });
    const adaptation_entry* last = last_adaptation(job_);
    const bool was_refused =
        last != nullptr && last->who == who_ && last->state != adaptation_entry::outcome::committed;
    const std::int64_t since = std::max(outcome_.adapted_at, enacted.empty() ? 0 : enacted.back());
    return wall_ms_ >= since + (was_refused ? policy_limits::rest_after_refusal : policy_limits::rest) &&
           enacted.size() < policy_limits::most_per_minute;
  }

  bool is_claimed(const auto& wanted) const {
    const auto claim = job_.policies.claims.find(claimed_by(wanted));
    return claim != job_.policies.claims.end() && claim->second.who != who_ && wall_ms_ < claim->second.until;
  }

  /// Whether it would change anything. Fails if it cannot be done.
  result<bool> try_out(const proposal& wanted, const cluster_state& cluster, const outliner& outline) const {
    if (wanted.broker) {
      std::vector<std::string> names = wanted.broker->neighbours;
      names.push_back(wanted.broker->node);
      for (const std::string& name : names) {
        if (std::ranges::none_of(cluster.nodes,
                                 [&](const auto& each) { return each.second.info.name == name; }))
          return failure{failure::kind::missing, fmt::format("there is no node '{}'", name)};
      }
      return true;
    }
    if (wanted.changes.empty() || wanted.changes.size() > most_changes_proposed)
      return failure{failure::kind::invalid,
                     fmt::format("a proposal has 1 to {} changes", most_changes_proposed)};
    job_record scratch = job_;
    const auto planned = plan_adaptation(scratch, wanted.changes, cluster, outline);
    if (!planned) return planned.error();
    const bool sets = planned->amended && planned->amended->fingerprint() != job_.description.fingerprint();
    return sets || !planned->reshapings.empty() || !planned->worker_changes.empty() || planned->swapped ||
           planned->pruned;
  }

  void choose(const cluster_state& cluster, const outliner& outline) {
    std::string objection;
    for (std::size_t index = 0; index < std::min(outcome_.proposals.size(), most_proposals_tried); ++index) {
      const proposal& wanted = outcome_.proposals[index];
      if (std::ranges::any_of(wanted.changes, [&](const change& each) { return is_claimed(each); })) continue;
      if (wanted.broker && is_claimed(*wanted.broker)) continue;
      result<bool> possible = try_out(wanted, cluster, outline);
      if (possible && *possible) possible = enact(wanted);
      if (possible && *possible) return;
      if (!possible && objection.empty())
        objection =
            fmt::format("it proposed \"{}\", but {}", describe_proposal(wanted), possible.error().message);
    }
    if (!objection.empty()) fail(policy_fault::refused, objection);
  }

  result<bool> enact(const proposal& wanted) {
    if (outcome_.advises) {
      tell(describe_proposal(wanted), wanted.reason, adaptation_entry::outcome::advised);
      return true;
    }
    if (wanted.broker) {
      write_history(describe_proposal(wanted), wanted.reason, adaptation_entry::outcome::noted);
    } else if (const auto aid = queue_adaptation(job_, {wanted.changes, who_, wanted.reason}, wall_ms_);
               !aid) {
      return aid.error();
    }
    claim_changes(job_.policies, wanted.changes, who_, wall_ms_);
    if (wanted.broker)
      job_.policies.claims[claimed_by(*wanted.broker)] = {who_, wall_ms_ + policy_limits::claim};
    job_.policies.enacted_at.push_back(wall_ms_);
    decided_ = {true, wanted.broker};
    return true;
  }

  job_record& job_;
  const policy_outcome& outcome_;
  policy_record& record_;
  std::int64_t wall_ms_;
  std::string who_ = policy_title(outcome_.policy);
  settlement decided_;
};

bool may_inherit(const policy_record& earlier, const options& entry) {
  return earlier.entry && !earlier.disabled && earlier.entry["type"].text() == entry["type"].text();
}

}  // namespace

settlement settle(job_record& job, const policy_outcome& outcome, const cluster_state& cluster,
                  const outliner& outline, std::int64_t wall_ms) {
  const auto found = job.policies.by_name.find(outcome.policy);
  const bool is_current = found != job.policies.by_name.end() && found->second.edition == outcome.edition &&
                          !found->second.disabled;
  if (!is_current || job.phase != job_phase::running) return {};
  return settler(job, outcome, wall_ms).run(cluster, outline);
}

result<> set_policy(policy_book& book, const std::string& name, const options& entry) {
  if (!entry) {
    if (book.by_name.erase(name) > 0) return {};
    std::vector<std::string> names;
    for (const auto& [each, record] : book.by_name) names.push_back(each);
    const std::string hint = names.empty() ? "" : "; " + suggest(name, names);
    return failure{failure::kind::missing, fmt::format("the job has no policy '{}'{}", name, hint)};
  }
  if (!book.by_name.contains(name) && book.by_name.size() >= policy_entry::most_per_job)
    return failure{failure::kind::conflict,
                   fmt::format("a job has at most {} policies", policy_entry::most_per_job)};
  policy_record& record = book.by_name[name];
  record = {entry, ++book.last_edition, may_inherit(record, entry) ? record.memory : policy_memory{}};
  return {};
}

void inherit_policies(policy_book& book, const policy_book& earlier) {
  book.last_edition = earlier.last_edition;
  for (auto& [name, record] : book.by_name) {
    record.edition = ++book.last_edition;
    const auto before = earlier.by_name.find(name);
    if (before != earlier.by_name.end() && may_inherit(before->second, record.entry))
      record.memory = before->second.memory;
  }
}

void claim_changes(policy_book& book, const std::vector<change>& changes, const std::string& who,
                   std::int64_t wall_ms) {
  std::erase_if(book.claims, [&](const auto& claim) { return claim.second.until <= wall_ms; });
  if (book.by_name.empty()) return;
  for (const change& each : changes) book.claims[claimed_by(each)] = {who, wall_ms + policy_limits::claim};
}

const adaptation_entry* last_adaptation(const job_record& job) {
  const auto last = std::find_if(job.history.rbegin(), job.history.rend(),
                                 [](const adaptation_entry& entry) { return entry.is_past_adaptation(); });
  return last == job.history.rend() ? nullptr : &*last;
}

timestamp last_adapted_at(const job_record& job) {
  // They run one at a time, so one that was queued began when the one before it ended.
  timestamp end = 0;
  for (const adaptation_entry& entry : job.history) {
    if (entry.is_past_adaptation()) end = std::max<timestamp>(end, entry.asked_at) + entry.took.count();
  }
  return end;
}

std::string policy_title(const std::string& name) {
  return "policy " + name;
}

std::vector<policy_status> describe_policies(const policy_book& book) {
  std::vector<policy_status> shown;
  for (const auto& [name, record] : book.by_name) {
    const options advise = record.entry["advise"];
    shown.push_back({name, record.entry["type"].text(), advise && advise.boolean(), record.disabled,
                     record.restarts, record.note});
  }
  return shown;
}

}  // namespace meander
