#pragma once

#include <gmock/gmock.h>

#include <meander/meander.hpp>
#include <meander/spend.hpp>

#include "tests/sim/rig.hpp"

namespace meander::test {

using outcome = adaptation_entry::outcome;
using testing::HasSubstr;

struct chore {
  std::int64_t k = 0;
  /// The microseconds of work that it takes.
  std::int64_t v = 0;
};
MEANDER_FIELDS(chore, k, v)

/// A rig whose nodes have monitors and one processor each, with the keyed component `chores`, which spends
/// each record's `v`.
struct monitored_rig : rig {
  explicit monitored_rig(std::size_t nodes = 3, const std::function<void(registry&)>& add_more = {})
      : rig({.nodes = nodes, .monitor_interval = 500ms, .cores = 1}, [&](registry& types) {
          types.keyed("chores", &chore::k,
                      [](const chore& in, state<std::int64_t>& sum, meander::output<chore>& out) {
                        spend(std::chrono::microseconds(in.v));
                        out.emit({in.k, *sum += in.v});
                      });
          if (add_more) add_more(types);
        }) {}

  cluster_view view() {
    const auto facts = cluster.view(0);
    if (!facts) throw std::runtime_error(facts.error().message);
    return {*facts, "job"};
  }

  /// `entry` is in YAML, and empty to remove the policy.
  result<> set_policy(const std::string& name, const std::string& entry) {
    return cluster.set_policy("job", name, entry.empty() ? options() : parse_job(entry, "entry", "/").root);
  }

  /// What the history says was done, or advised, or noted.
  std::vector<std::string> history(outcome kind = outcome::committed) {
    std::vector<std::string> lines;
    for (const adaptation_entry& entry : status().history) {
      if (entry.state == kind) lines.push_back(entry.what);
    }
    return lines;
  }
};

}  // namespace meander::test
