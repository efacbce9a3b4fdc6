#pragma once

// What a job's record holds for its policies, and a new controller therefore finds.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <meander/options.hpp>

namespace meander {

/// What a policy keeps between its calls. Times are milliseconds since 1970.
struct policy_memory {
  std::string state;
  std::map<std::string, std::int64_t> timers;

  bool operator==(const policy_memory&) const = default;
  void serialize(auto& archive) { archive(state, timers); }
};

struct policy_record {
  /// Its entry in the job file, or as it was last attached.
  options entry;
  /// Rises within a job whenever a policy is attached or changed. What earlier editions send is dropped.
  std::uint64_t edition = 0;
  policy_memory memory;

  /// Its failures since `first_failure_at`. Too many disable it.
  std::uint32_t failures = 0;
  std::int64_t first_failure_at = 0;
  std::uint32_t restarts = 0;
  bool disabled = false;
  /// Its last report, piece of advice or failure, and when the history last got one.
  std::string note;
  std::int64_t noted_at = 0;

  void serialize(auto& archive) {
    archive(entry, edition, memory, failures, first_failure_at, restarts, disabled, note, noted_at);
  }
};

/// Keeps other policies from undoing a change.
struct change_claim {
  std::string who;
  std::int64_t until = 0;

  void serialize(auto& archive) { archive(who, until); }
};

struct policy_book {
  std::map<std::string, policy_record> by_name;
  std::uint64_t last_edition = 0;
  /// By what was changed, as in "the place of weekly".
  std::map<std::string, change_claim> claims;
  /// When the policies' latest proposals were taken up.
  std::vector<std::int64_t> enacted_at;

  void serialize(auto& archive) { archive(by_name, last_edition, claims, enacted_at); }
};

}  // namespace meander
