#pragma once

// The controller's decisions about policies: which proposals are made, and when a policy has failed too
// often.

#include <optional>
#include <string>
#include <vector>

#include <meander/policy.hpp>

#include "actors/control/cluster_state.hpp"
#include "actors/control/outline.hpp"

namespace meander {

/// In milliseconds, where they are times.
namespace policy_limits {

/// After any adaptation, so that it is judged by readings of its result; and after one that the same policy
/// proposed and that was not made.
inline constexpr std::int64_t rest = 2'000;
inline constexpr std::int64_t rest_after_refusal = 30'000;
inline constexpr std::size_t most_per_minute = 6;
/// How long a change is safe from the policies of others.
inline constexpr std::int64_t claim = 30'000;
inline constexpr std::int64_t between_notes = 10'000;
/// This many failures in this time disable a policy.
inline constexpr std::uint32_t most_failures = 5;
inline constexpr std::int64_t failure_period = 600'000;

}  // namespace policy_limits

/// What came of one round of a policy.
struct policy_outcome {
  enum class fault : std::uint8_t {
    none,
    refused,  ///< What it proposed cannot be done.
    threw,    ///< It is restarted.
    hung,     ///< It is disabled at once, since each restart might lose another thread.
  };

  std::string job;
  std::string policy;
  std::uint64_t edition = 0;
  /// As in the view that it was given. Proposals made on an older view than the job's are dropped.
  timestamp adapted_at = 0;
  bool advises = false;
  std::vector<proposal> proposals;
  std::string report;
  std::optional<policy_memory> memory;
  fault failed = fault::none;
  std::string cause;
};

struct settlement {
  bool changed = false;
  /// For the controller to carry out once it has written the record.
  std::optional<broker_change> broker;
};

settlement settle(job_record& job, const policy_outcome& outcome, const cluster_state& cluster,
                  const outliner& outline, std::int64_t wall_ms);

/// Attaches or changes a policy whose entry has been checked, or without an entry removes it. A policy keeps
/// its memory unless its type changes or it was disabled.
result<> set_policy(policy_book& book, const std::string& name, const options& entry);
/// For a job that is resumed: policies of the same name and type go on from their memory.
void inherit_policies(policy_book& book, const policy_book& earlier);

/// Keeps policies other than `who` from changing the same things for a while.
void claim_changes(policy_book& book, const std::vector<change>& changes, const std::string& who,
                   std::int64_t wall_ms);

/// The entry of the adaptation that ended last, or null, and when that was, or 0.
const adaptation_entry* last_adaptation(const job_record& job);
timestamp last_adapted_at(const job_record& job);
/// Who the history says has asked.
std::string policy_title(const std::string& name);
std::vector<policy_status> describe_policies(const policy_book& book);

}  // namespace meander
