#pragma once

// What the keepers of origin logs and of checkpoints are asked, and what they answer.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/protocol/job_record.hpp"

namespace meander::msg {

// Origin logs. The sender's address names the job.

struct log_request {
  enum class kind : std::uint8_t {
    read,     ///< The entries after `after`.
    fence,    ///< The same, and refuses earlier epochs from now on.
    install,  ///< Makes `entries` the whole log.
    append,
  };

  kind what = kind::read;
  std::string log;
  std::uint64_t epoch = 0;
  step_number after = 0;
  std::vector<log_entry> entries;

  /// The `epoch` of a request by the owner of a plan's epoch. Appends have one of their own just above their
  /// install's. They may then replace installed entries, and a late copy of the install cannot undo them.
  static std::uint64_t epoch_for(std::uint64_t planned, kind what) {
    return 2 * planned + (what == kind::append ? 1 : 0);
  }
  void serialize(auto& archive) { archive(what, log, epoch, after, entries); }
};

struct log_reply {
  log_request::kind what = log_request::kind::read;
  std::uint64_t epoch = 0;
  /// For an append, the last step written.
  step_number step = 0;
  std::vector<log_entry> entries;
  /// For a fence, the highest epoch in which any of the entries was written.
  std::uint64_t written_in = 0;
  /// The keeper has run ever since it was given the whole log, so its disk cannot have gone back.
  bool is_witness = false;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(what, epoch, step, entries, written_in, is_witness, failed); }
};

// Checkpoints.

/// Asks a keeper to have a whole checkpoint on its disk, fetching what it lacks from `sources`.
struct hold {
  piece_id manifest;
  std::vector<node_id> sources;

  void serialize(auto& archive) { archive(manifest, sources); }
};

struct held {
  piece_id manifest;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, failed); }
};

struct fetch_pieces {
  piece_id manifest;
  std::vector<piece_id> ids;

  void serialize(auto& archive) { archive(manifest, ids); }
};

struct fetched_pieces {
  piece_id manifest;
  std::vector<piece> pieces;
  /// Why the first piece asked for is not among them.
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, pieces, failed); }
};

// The rest never leave their node.

/// A new checkpoint, its manifest last. Answered with `held`.
struct store_pieces {
  std::vector<piece> pieces;
};

/// Asks for the state of some key groups, which the keeper first fetches if it must. It answers with a slice:
/// the first of those groups, each whole and with its kept rejects.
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
  /// Each chain's pieces, in order.
  std::vector<piece> pieces;
  std::optional<failure> failed;
};

/// From a keeper to the agent. Empty once the disk works again.
struct disk_trouble {
  std::string cause;
};

}  // namespace meander::msg
