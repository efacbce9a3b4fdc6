#pragma once

#include <algorithm>
#include <optional>

#include "actors/replication/replica_messages.hpp"

namespace meander {

/// A replica's end of a log's sessions. It admits the writes of the latest one in order, and none after one
/// that was lost, so a copy never has a hole. It lives in memory: the fence that outlasts a restart is the
/// copy's own.
class log_follower {
 public:
  /// Returns what to answer once the write is synced, or none if it is to be dropped. `known` is how much of
  /// the copy is right whoever owns the log, which is where a new session begins.
  template <class Entry, class Base>
  std::optional<replica_ack> admit(const replica_write<Entry, Base>& write, entry_number known) {
    if (write.opens() && write.term >= last_.term) {
      last_ = {write.term, write.session, 0, {known}};
      inherited_ = write.inherited;
      opened_at_ = write.end;
      is_open_ = true;
    } else if (!is_open_ || write.term != last_.term || write.session != last_.session ||
               write.serial != last_.serial + 1) {
      return std::nullopt;
    }
    last_.serial = write.serial;
    if (write.base) last_.upto.number = std::max(last_.upto.number, last_of(*write.base));
    for (const Entry& entry : write.entries) last_.upto.number = std::max(last_.upto.number, last_of(entry));
    return last_;
  }

  /// Admits nothing more until a session is opened.
  void close() { is_open_ = false; }

  /// Whether the copy has all that the owner inherited.
  bool is_level() const { return has_matched(inherited_); }
  /// Whether it has all that the owner had when the session was opened. No earlier run acknowledged more.
  bool is_up_to_date() const { return has_matched(opened_at_); }

 private:
  /// The owner writes only once it has found that its history goes on from this copy's.
  bool has_matched(entry_number number) const { return last_.serial > 0 && last_.upto.number >= number; }

  replica_ack last_;
  entry_number inherited_ = 0;
  entry_number opened_at_ = 0;
  bool is_open_ = false;
};

}  // namespace meander
