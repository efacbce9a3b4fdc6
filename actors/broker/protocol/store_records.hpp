#pragma once

// What brokers keep in the store (docs/formats.md).

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/broker/protocol/events.hpp"
#include "actors/broker/protocol/overlay_map.hpp"

namespace meander::overlay {

namespace keys {

inline constexpr const char* head = "overlay/head";
inline constexpr const char* logs = "overlay/logs";
/// Followed by the epoch, the lease, the publisher and the durable name.
inline constexpr const char* epochs = "overlay/epochs/";
inline constexpr const char* alive = "overlay/alive/";
inline constexpr const char* publishers = "publishers/";
inline constexpr const char* durables = "subscriptions/";

}  // namespace keys

/// Starts the names that brokers make up for publishers without one, which have no key in the store.
inline constexpr char unnamed_mark = '\n';

/// The epoch and the list of operations share a key, so one write advances the one and shortens the other,
/// and no claim can be late.
struct overlay_head {
  std::uint64_t epoch = 0;
  /// They lead to the following epochs, in order.
  std::vector<operation> operations;

  void serialize(auto& archive) { archive(epoch, operations); }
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

  bool is_held_by(node_id node) const { return std::count(holders.begin(), holders.end(), node) != 0; }
  void serialize(auto& archive) { archive(origin, term, epoch, owner, owner_boot, holders); }
};

using log_directory = std::map<log_id, log_record>;

struct durable_record {
  /// The subscription that may write it.
  std::uint64_t holder = 0;
  /// None until it has first been active.
  std::optional<event_cursor> cursor;
  /// Whose subscription the holder is, if the client gave a name.
  std::string client;

  void serialize(auto& archive) { archive(holder, cursor, client); }
};

}  // namespace meander::overlay
