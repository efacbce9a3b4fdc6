#pragma once

// What the replicas of checkpoints are asked, and what they answer.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/stream/job/job_record.hpp"

namespace meander {

/// After those of the key groups and of their kept rejects come two chains that belong to group 0: what a
/// task knows of its spool, and the records in it. Those are not loaded with the rest. See spool.hpp.
inline constexpr std::uint16_t spool_notes_chain = 2 * key_group_count;
inline constexpr std::uint16_t spooled_chain = 3 * key_group_count;

}  // namespace meander

namespace meander::msg {

/// Asks a replica to have a whole checkpoint on its disk, fetching what it lacks from `sources`.
struct hold {
  segment_id manifest;
  std::vector<node_id> sources;

  void serialize(auto& archive) { archive(manifest, sources); }
};

struct held {
  segment_id manifest;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, failed); }
};

struct fetch_segments {
  segment_id manifest;
  std::vector<segment_id> ids;

  void serialize(auto& archive) { archive(manifest, ids); }
};

struct fetched_segments {
  segment_id manifest;
  std::vector<segment> segments;
  /// Why the first segment asked for is not among them.
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, segments, failed); }
};

// The rest never leave their node.

/// A new checkpoint, its manifest last. Answered with `held`.
struct store_segments {
  std::vector<segment> segments;
};

/// Asks for the state of some key groups, which the replica first fetches if it must. It answers with a
/// slice: the first of those groups, each whole and with its kept rejects.
struct load_checkpoint {
  checkpoint_ref part;
  group_range groups;
};

struct checkpoint_loaded {
  checkpoint_ref part;
  /// What the slice covers. It begins where the request did.
  group_range groups;
  /// With the chains of those groups alone.
  manifest content;
  /// Each chain's segments, in order.
  std::vector<segment> segments;
  std::optional<failure> failed;
};

}  // namespace meander::msg
