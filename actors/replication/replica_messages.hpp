#pragma once

// The protocol of every replicated log: origins' and brokers' (docs/internals/architecture.md). A log has one
// owner in each term, whose `log_writer` sends its entries to a `log_follower` at each replica.
//
// Each kind of log wraps these messages in its own, which name the log. It also has its own `Entry`, and its
// own `Base`, which stands for all that comes before the entries that are still sent one by one. For both,
// `last_of()` gives the last number that they cover.

#include <cstdint>
#include <optional>
#include <vector>

namespace meander {

/// Counts from 1. An entry may cover several.
using entry_number = std::uint64_t;

/// The end of an entry. One term writes a place once, so copies that have the same position agree up to it.
struct log_position {
  entry_number number = 0;
  std::uint64_t term = 0;

  void serialize(auto& archive) { archive(number, term); }
};

template <class Entry, class Base>
struct replica_write {
  std::uint64_t term = 0;
  /// The owner opens a new one whenever a write may have been lost.
  std::uint64_t session = 0;
  /// The write's place in its session. The first carries nothing, and only opens it.
  std::uint64_t serial = 0;
  /// Where the owner's log ended when its term began, how much of it is durable, and where it ends now.
  entry_number inherited = 0;
  entry_number durable = 0;
  entry_number end = 0;
  std::optional<Base> base;
  std::vector<Entry> entries;

  bool opens() const { return serial == 0; }
  void serialize(auto& archive) { archive(term, session, serial, inherited, durable, end, base, entries); }
};

/// The write is synced, and the copy should be the same as the owner's up to `upto`.
struct replica_ack {
  std::uint64_t term = 0;
  std::uint64_t session = 0;
  std::uint64_t serial = 0;
  log_position upto;

  void serialize(auto& archive) { archive(term, session, serial, upto); }
};

/// What a replica tells a new owner of its copy.
struct replica_state {
  /// An owner has brought the copy up to date since the node started, so its disk cannot have gone back.
  bool is_witness = false;
  /// The last term whose owner has given it all that it had inherited, if `end` does not show that.
  std::uint64_t level_term = 0;
  log_position end;

  void serialize(auto& archive) { archive(is_witness, level_term, end); }
};

}  // namespace meander
