#pragma once

// What the replicas of origin logs are asked, and what they answer. The sender's address names the job, and a
// log's terms are its epochs in the job's record.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/replication/replica_messages.hpp"
#include "storage/base/clock.hpp"
#include "storage/log/step_log.hpp"

namespace meander {

/// An origin log's base: each epoch begins by making this the whole of every copy.
struct installed_log {
  std::vector<log_entry> entries;
  /// The last step that stays as it is. An entry after it is kept until an append takes its place.
  step_number sealed = 0;

  void serialize(auto& archive) { archive(entries, sealed); }
};

inline entry_number last_of(const installed_log& base) {
  return base.sealed;
}
inline entry_number last_of(const log_entry& entry) {
  return entry.step;
}
inline std::size_t memory_of(const log_entry& entry) {
  return entry.bytes.size();
}

/// On the disk an epoch counts twice. Appends have the higher number, so that they may replace installed
/// entries, and a late copy of the install cannot undo them.
inline std::uint64_t install_epoch(std::uint64_t planned) {
  return 2 * planned;
}
inline std::uint64_t append_epoch(std::uint64_t planned) {
  return 2 * planned + 1;
}

namespace msg {

/// A write, or else a request for the entries after `after`.
struct log_request {
  std::string log;
  /// Earlier epochs are refused from now on. 0 for a mere reader.
  std::uint64_t epoch = 0;
  step_number after = 0;
  std::optional<replica_write<log_entry, installed_log>> write;

  void serialize(auto& archive) { archive(log, epoch, after, write); }
};

struct log_reply {
  std::uint64_t epoch = 0;
  /// Set for a write. The next two are for any other request.
  std::optional<replica_ack> ack;
  std::vector<log_entry> entries;
  /// Its end has the highest epoch, as on the disk, in which any of the entries was written.
  replica_state state;
  std::optional<failure> failed;
  /// How long the disk took.
  duration sync_time{0};

  void serialize(auto& archive) { archive(epoch, ack, entries, state, failed, sync_time); }
};

}  // namespace msg
}  // namespace meander
