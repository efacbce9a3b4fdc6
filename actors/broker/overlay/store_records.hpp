#pragma once

// What brokers keep in the store (docs/internals/formats.md).

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "actors/broker/overlay/events.hpp"
#include "actors/broker/overlay/overlay_map.hpp"
#include "storage/base/codec.hpp"

namespace meander::overlay {

namespace keys {

inline constexpr const char* head = "overlay/head";
inline constexpr const char* logs = "overlay/logs";
inline constexpr const char* forgotten = "overlay/forgotten";
/// Followed by the epoch, the lease, the publisher and the durable name.
inline constexpr const char* epochs = "overlay/epochs/";
inline constexpr const char* alive = "overlay/alive/";
inline constexpr const char* publishers = "publishers/";
inline constexpr const char* durables = "subscriptions/";

}  // namespace keys

/// For the last fields of a stored record, which one that an earlier release wrote lacks.
void added_later(encoder& write, const auto&... fields) {
  write(fields...);
}
void added_later(decoder& read, auto&... fields) {
  if (!read.rest().empty()) read(fields...);
}

/// Starts the names that brokers make up for publishers without one, which have no key in the store.
inline constexpr char unnamed_mark = '\n';

/// The epoch and the list of operations share a key, so one write advances the one and shortens the other,
/// and no claim can be late.
struct overlay_head {
  std::uint64_t epoch = 0;
  /// They lead to the following epochs, in order.
  std::vector<operation> operations;
  /// The checksum of the epoch's map, or 0. A store that has gone back in time comes to the same epochs
  /// again.
  std::uint64_t map_checksum = 0;

  void serialize(auto& archive) {
    archive(epoch, operations);
    added_later(archive, map_checksum);
  }
};

/// Every holder has every durable event of the log, so any of them may become its owner.
struct log_record {
  std::string origin;
  /// Rises with each claim. Holders refuse the owners of earlier terms.
  std::uint64_t term = 0;
  /// The claimant's epoch. A broker that knows only an earlier one does not contest the claim.
  std::uint64_t epoch = 0;
  node_id owner = 0;
  std::uint64_t owner_boot = 0;
  /// The owner is among them.
  std::vector<node_id> holders;
  /// Rises with each change of the holders.
  std::uint64_t edition = 0;
  /// Holders that were dropped while out of reach, and that nobody has replaced. They keep their copies, for
  /// the others to compare with.
  std::vector<node_id> absent;

  bool is_held_by(node_id node) const { return std::count(holders.begin(), holders.end(), node) != 0; }
  bool misses(node_id node) const { return std::count(absent.begin(), absent.end(), node) != 0; }
  /// Whether the term is over, and the log is to be claimed anew.
  bool is_vacant() const { return owner_boot == 0; }
  void vacate() { owner_boot = 0; }
  /// Becomes the later of the two, and returns whether that is a change. A claim that was made on an outdated
  /// record leaves the log vacant, with the later holders and the higher term.
  bool merge(const log_record& other);

  bool operator==(const log_record&) const = default;
  void serialize(auto& archive) { archive(origin, term, epoch, owner, owner_boot, holders, edition, absent); }
};

/// A higher term. Its lower half stands for the claimant's run, so that no two claims have the same one, even
/// if the store has lost the first.
std::uint64_t term_after(std::uint64_t term, std::uint64_t boot);

using log_directory = std::map<log_id, log_record>;

std::string encode_directory(const log_directory& logs);
result<log_directory> decode_directory(std::string_view bytes);

struct durable_record {
  /// The subscription that may write it.
  std::uint64_t holder = 0;
  /// None until it has first been active.
  std::optional<event_cursor> cursor;
  /// Whose subscription the holder is, if the client gave a name.
  std::string client;
  /// The first holder, and when it came. They tell this subscription from a forgotten one of the same name.
  std::uint64_t birth = 0;
  std::int64_t born_ms = 0;
  /// Rises with each write.
  std::uint64_t edition = 0;

  bool is_later_than(const durable_record& other) const {
    return std::tie(born_ms, birth, edition) > std::tie(other.born_ms, other.birth, other.edition);
  }
  void serialize(auto& archive) {
    archive(holder, cursor, client);
    added_later(archive, birth, born_ms, edition);
  }
};

/// The durable subscriptions that were forgotten last. Any other that the store lacks, it has lost.
struct forgotten_durables {
  static constexpr std::size_t most = 1024;

  std::vector<std::uint64_t> births;

  bool has(const durable_record& record) const {
    return std::count(births.begin(), births.end(), record.birth) != 0;
  }
  void serialize(auto& archive) { archive(births); }
};

}  // namespace meander::overlay
