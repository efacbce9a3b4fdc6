#pragma once

// Joins and removals, through the store alone (HSIENA). A change takes three writes:
//
//   1. claim     a test-and-set appends the operation to the list, and so gives it the next free epoch
//   2. matrices  the epoch's map is written, once
//   3. advance   a test-and-set raises the epoch, and takes the operation off the list
//
// Anyone may make the last two. A claimant makes them for all operations before its own, and the other
// brokers for one that is left lying, so a crash between any two writes blocks no one.
//
// A broker that finds the store behind what it knows writes its own map again, as a later epoch than any.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/broker/overlay/broker_lease.hpp"

namespace meander::overlay {

/// What the operator wants of this node. It is kept on disk, so a broker that was removed comes back.
struct membership_wish {
  bool joins = false;
  std::vector<std::string> neighbors;

  void serialize(auto& archive) { archive(joins, neighbors); }
};

class registrar {
 public:
  registrar(broker_context& context, store_client& store, membership_wish wish);

  /// From now on, keeps the context's map up to date.
  void start();
  void review();

  /// With `stays_if_last`, it does not leave for as long as it would leave no broker behind.
  void change_wish(membership_wish wish, bool stays_if_last = false);
  const membership_wish& wish() const { return wish_; }
  /// While its disk is sick a broker stands aside, whatever its wish, if there is another to take its copies.
  void note_disk(bool is_sick);
  /// Whether it is meant to be in the map now.
  bool joins() const { return wish_.joins && !stands_aside_; }
  /// Whether the map is as wished, and no operation on this node is pending.
  bool is_content() const;

  /// Whether this node is the only broker that stays, once the pending operations are made.
  bool is_last() const;

  const overlay_head& head() const { return head_; }
  /// Whether it knows that head and its map, or later ones.
  bool has_seen(const overlay_head& head) const;
  /// Whether a node of that name is a broker, or has claimed to be one.
  bool is_expected(const std::string& name) const;

 private:
  void call(store_call request, store_client::continuation then);
  void read_head();
  void read_map();
  void read_leases();
  void claim(operation change);
  void write_matrices();
  void advance();
  void write_head(const overlay_head& next);
  void restore_store();
  void erase_old_matrices();
  void take_head(overlay_head head, revision modified);
  void adopt(overlay_map map);

  std::optional<operation> own_operation();
  std::optional<operation> removal_of_dead_neighbor();
  bool should_complete();
  bool is_store_behind() const;
  /// The latest of which this node knows that the store has had it.
  std::uint64_t highest_epoch() const;
  bool is_listed(node_id broker) const;
  /// Whether `deadline` has passed. If not, it has us look again then.
  bool has_passed(instant deadline);
  broker_info wished_info() const;

  broker_context& context_;
  store_client& store_;
  broker_lease lease_;
  deferred_task look_again_;
  membership_wish wish_;
  std::uint32_t edition_ = 0;
  instant wished_at_;
  bool stays_if_last_ = false;
  bool stands_aside_ = false;

  bool is_started_ = false;
  bool is_calling_ = false;
  bool head_is_stale_ = true;
  bool leases_are_stale_ = true;
  overlay_head head_;
  revision head_revision_ = 0;
  /// The highest epoch as it was when the head was last asked for. The head cannot be older.
  std::uint64_t least_epoch_ = 0;
  /// The last epoch whose map was not in the store.
  std::uint64_t mapless_epoch_ = 0;
  std::uint64_t map_checksum_ = 0;
  /// When the first of the listed operations became the first.
  instant first_since_{0};
  /// The highest epoch that this broker has tried to claim.
  std::uint64_t claimed_ = 0;
  /// The next epoch's map, once it is in the store.
  std::optional<overlay_map> written_;
  /// The runs of nodes that have a lease, and since when neighbours have been seen without one.
  std::set<std::uint64_t> alive_;
  std::map<std::uint64_t, instant> lapsed_;
};

}  // namespace meander::overlay
