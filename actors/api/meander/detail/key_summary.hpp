#pragma once

// A keyed task gets only its share of the keys. What must hold among all of them, whatever the layout, goes
// by summaries: a few bytes that the component makes and reads, and that the runtime only carries. Every task
// gets the summary of each whole batch before its share, and keeps its own through checkpoints and `set`.

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/operation.hpp>

namespace meander::detail {

/// A blueprint::partition that gives each key's whole hash, and returns the summary of the batch's keys.
struct summarizing_partition {
  std::function<std::string(const records&, std::span<std::uint64_t>)> summarize;

  void operator()(const records& rows, std::span<key_group> groups) const {
    std::vector<std::uint64_t> hashes(groups.size());
    summarize(rows, hashes);
    std::ranges::transform(hashes, groups.begin(), group_of_hash);
  }
};

/// A second base of that component's operation. A task that owns all key groups is sent no summaries, so the
/// operation also takes account of the keys that it processes.
class key_summary_holder {
 public:
  virtual ~key_summary_holder() = default;

  /// Throws `fatal_error` if those keys cannot go with the ones that it knows of.
  virtual void merge_key_summary(std::string_view summary) = 0;
  /// Of all keys that it knows of.
  virtual std::string key_summary() const = 0;
};

}  // namespace meander::detail
