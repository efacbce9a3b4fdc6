#pragma once

// The late and skipped records that no file takes are kept with the job, as dead letters. They are part of
// their task's checkpoint, in chains beside those of its state, and each belongs to the key group of its
// record. So they are replicated, moved, split and replayed just as that state is.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/engine/vector/batch.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"

namespace meander {

struct kept_letter {
  bool is_late = false;
  std::uint64_t origin = 0;
  /// JSON, without the line feed.
  std::string line;

  void serialize(auto& archive) { archive(is_late, origin, line); }
};

/// By port, the key group of each dead letter of a step. Empty where one task has all the groups for good.
using letter_groups = std::array<std::vector<key_group>, port_count>;

/// A key group's letters are saved as the segments of this group.
constexpr std::uint16_t rejects_chain_of(key_group group) {
  return key_group_count + group;
}

/// The letters in one of those segments.
result<std::vector<kept_letter>> letters_in(const segment& link);

/// One task's share.
class kept_rejects {
 public:
  /// Takes out of `outputs` the dead letters that no sink reads. A task holds `most` late ones and as many
  /// bad ones, of which a long one counts once for each KiB. Further bad ones are left out, as `skip` allows;
  /// a further late one throws `fatal_error`.
  void take(port_batches& outputs, const letter_groups& groups, const graph_component& component,
            std::uint64_t most);

  /// Throws `fatal_error` if the segment is malformed.
  void restore(const segment& link);
  void save(state_writer& out);
  std::uint64_t count() const { return count_; }

 private:
  struct group_letters {
    std::vector<kept_letter> all;
    std::size_t saved = 0;
  };

  /// Returns whether all fitted.
  bool add_all(const batch& letters, bool are_late, const std::vector<key_group>& groups, std::uint64_t most);
  void add(key_group group, kept_letter letter);

  std::map<key_group, group_letters> groups_;
  std::uint64_t count_ = 0;
  /// Towards `most`: the bad ones, and the late ones.
  std::array<std::uint64_t, 2> weights_{};
};

}  // namespace meander
