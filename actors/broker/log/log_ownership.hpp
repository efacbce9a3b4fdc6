#pragma once

// The logs that are on this node. It holds copies for other owners, and owns the logs whose heir it is. To
// take one over it records itself in the store with a higher term, fences its own copy, recovers what that
// may lack, and brings the other holders level with it. Since the old owner needs this node's sync for every
// event, it can make none durable after the fence.

#include <map>
#include <memory>
#include <set>

#include "actors/broker/log/directory_sync.hpp"
#include "actors/broker/log/log_holder.hpp"
#include "actors/broker/log/log_owner.hpp"
#include "actors/broker/log/log_recovery.hpp"

namespace meander::overlay {

class log_ownership {
 public:
  log_ownership(broker_context& context, store_client& store, disk_queue& disk,
                std::map<log_id, log_copy> copies, log_directory remembered, log_listener& listener);

  /// From now on, keeps the context's directory of logs up to date.
  void start() { directory_.start(); }
  void review();
  void link_up(node_id peer);
  void link_down(node_id peer);

  void receive(node_id from, append_request& request);
  void receive(node_id from, const tail_request& request);
  void receive(node_id from, const read_request& request);
  void receive(node_id from, const home_query& query);
  void receive(node_id from, copy_request& request);
  void receive(node_id from, const copy_done& done);
  void receive(node_id from, const spare_copy& offer);
  void receive(node_id from, const copy_query& query, event_number seen);
  void receive(node_id from, const copy_state& state);
  void receive(node_id from, fetch_result& result);
  log_holder& holder() { return holder_; }

  /// For the logs that have stopped here for want of events. Returns false if there is none.
  bool accept_loss();

  /// Where each log that is served here stands, for no token yet.
  std::vector<log_tail> tails() const;
  /// Whether it has no log to claim, give away or copy.
  bool is_at_rest() const;
  void report(broker_report& report) const;

 private:
  void record_changed(log_id log, bool is_founded);
  void write_changes();
  bool claim_logs(log_directory& next);
  bool should_claim(log_id log, const log_record& record);
  bool should_rescue(const log_record& record);
  void follow_directory();
  void begin_term(log_id log, std::set<node_id> overruled);
  /// Ends the log's term, so that its heir claims it anew and compares all copies.
  void vacate(log_id log, std::uint64_t term);
  log_owner* owner_of(log_id log) const;
  log_recovery* recovery_of(log_id log) const;
  /// If the log is not served here, `asker` will be told when it is.
  log_owner* serving(log_id log, node_id asker);
  void call_back_askers();

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  log_listener& listener_;
  log_holder holder_;
  directory_sync directory_;
  std::map<log_id, std::unique_ptr<log_recovery>> recovering_;
  std::map<log_id, std::unique_ptr<log_owner>> owned_;
  /// With whether each has been told that the log is blocked.
  std::map<log_id, std::map<node_id, bool>> turned_away_;

  instant rescued_at_{0};
  std::uint64_t reads_ = 0;
  std::uint64_t read_events_ = 0;
};

}  // namespace meander::overlay
