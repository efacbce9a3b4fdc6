#pragma once

// The logs that are on this node. It holds copies for other owners, and owns the logs whose heir it is. To
// take one over it records itself in the store with a higher term, fences its own copy, and brings the other
// holders level with it. Since the old owner needs this node's sync for every event, it can make none durable
// after that.

#include <map>
#include <memory>
#include <set>

#include "actors/broker/protocol/log_owner.hpp"

namespace meander::overlay {

class custody {
 public:
  custody(broker_context& context, store_line& store, disk_line& disk, std::map<log_id, log_copy> copies,
          log_listener& listener);

  /// From now on, keeps the context's directory of logs up to date.
  void start();
  void review();
  void link_up(node_id peer);

  void receive(node_id from, append_request& request);
  void receive(node_id from, const tail_request& request);
  void receive(node_id from, const read_request& request);
  void receive(node_id from, copy_request& request);
  void receive(node_id from, const copy_done& done);
  void receive(node_id from, const spare_copy& offer);
  void receive(node_id from, const mend_request& request);
  void receive(const mend_result& result);

  /// Where each log that is served here stands, for no token yet.
  std::vector<log_tail> tails() const;
  /// Whether it has no log to claim, give away or copy.
  bool is_at_rest() const;
  void report(broker_report& report) const;

 private:
  /// A holder's end of an owner's stream of writes.
  struct copy_session {
    std::uint64_t id = 0;
    std::uint64_t serial = 0;
    event_number matched = 0;
  };

  void sync_directory();
  void read_directory();
  void write_directory(log_directory next, bool claims);
  bool claim_logs(log_directory& next);
  bool should_rescue(const log_record& record);
  void follow_directory();
  void offer_spare_copies();
  void write_copy(node_id from, copy_request& request, log_copy& copy);
  log_copy& copy_of(log_id log);
  log_owner* owner_of(log_id log) const;
  /// If the log is not served here, `asker` will be told when it is.
  log_owner* serving(log_id log, node_id asker);
  void call_back_askers();
  bool is_ours(const log_record& record) const;

  broker_context& context_;
  store_line& store_;
  disk_line& disk_;
  log_listener& listener_;
  std::map<log_id, log_copy> copies_;
  std::map<log_id, copy_session> sessions_;
  std::map<log_id, std::unique_ptr<log_owner>> owned_;
  std::map<log_id, std::set<node_id>> turned_away_;
  /// The term whose owner has been offered the spare copy.
  std::map<log_id, std::uint64_t> offered_;

  bool is_started_ = false;
  bool is_calling_ = false;
  bool is_stale_ = true;
  instant rescued_at_{0};
  std::uint64_t reads_ = 0;
  std::uint64_t read_events_ = 0;
};

}  // namespace meander::overlay
