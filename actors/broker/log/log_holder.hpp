#pragma once

// This node's copies of logs, as other nodes use them: owners write to them, and claimants compare them.
//
// A disk may have gone back in time while the node was down. So a copy is a witness, which vouches for all
// that this node has ever acknowledged, only once an owner has brought it level in this run.

#include <map>

#include "actors/broker/log/log_copy.hpp"
#include "actors/broker/overlay/disk_queue.hpp"
#include "actors/broker/overlay/store_client.hpp"
#include "actors/replication/log_follower.hpp"

namespace meander::overlay {

class log_holder {
 public:
  log_holder(broker_context& context, const store_client& store, disk_queue& disk,
             std::map<log_id, log_copy> copies)
      : context_(context), store_(store), disk_(disk), copies_(std::move(copies)) {}

  log_copy& copy_of(log_id log) { return copies_.try_emplace(log, log).first->second; }
  /// An empty one if there is none.
  const log_copy& find(log_id log) const;

  bool is_witness(log_id log) const { return witnessed_.contains(log); }
  /// Whether it is a witness, and nothing suggests that the log has had an owner of which it has not heard.
  bool is_beyond_doubt(log_id log) const;
  /// The copy has all that the owner of its term has inherited, and all that this node has acknowledged.
  void note_level(log_id log);
  /// The log's record in the context has changed.
  void note_record(log_id log, bool is_founded);

  /// Requires that the directory is known.
  void review();
  void link_up() { offered_.clear(); }
  void link_down(node_id peer);

  void receive(node_id from, copy_request& request);
  /// `seen` is the last event that this node's subscribers know of.
  void receive(node_id from, const copy_query& query, event_number seen);
  void receive(node_id from, const fetch_request& request);
  void receive(node_id from, const mend_request& request);
  void receive(const mend_result& result);

 private:
  struct levelling {
    /// 0 once the log is known to have had another owner.
    std::uint64_t term = 0;
    std::uint64_t store_gaps = 0;
  };

  void write(node_id from, copy_request& request, log_copy& copy);
  void offer_spare_copies();

  broker_context& context_;
  const store_client& store_;
  disk_queue& disk_;
  std::map<log_id, log_copy> copies_;
  std::map<log_id, log_follower> followers_;
  std::map<log_id, levelling> witnessed_;
  /// Sessions that wait until the store has been read, by log and sender.
  std::map<std::pair<log_id, node_id>, copy_request> unopened_;
  /// The term whose owner has been offered the spare copy.
  std::map<log_id, std::uint64_t> offered_;
};

}  // namespace meander::overlay
