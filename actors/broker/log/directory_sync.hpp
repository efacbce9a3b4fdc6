#pragma once

// The directory of logs, in the context, in the store and on this node's disk. What a broker has seen of it
// is never unseen: records are merged, and a store that has gone back in time is given the newer ones again.

#include <functional>

#include "actors/broker/overlay/disk_queue.hpp"
#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

/// Where the database has the directory.
inline constexpr const char* directory_key = "bd";

class directory_sync {
 public:
  /// Is told of each record that has changed in the context, and whether the log was founded during this run.
  using listener = std::function<void(log_id log, bool is_founded)>;

  directory_sync(broker_context& context, store_client& store, disk_queue& disk, log_directory remembered,
                 listener changed);

  void start();
  /// Takes another node's word on a log. Only the store makes new logs known.
  void learn(log_id log, const log_record& record);

  /// Whether the context has all that the store is known to have, and no call is under way.
  bool is_current() const { return !is_calling_ && !is_stale_; }
  /// Reads the store if it has news.
  void review();
  /// Writes the changes, if there are any, and what the store lacks. Requires that it is current.
  void write(log_directory changes, bool claims);

 private:
  void merge(const log_directory& logs);
  /// Requires that the store holds `logs` at that revision.
  void take_stored(const log_directory& logs, revision modified);

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  listener changed_;
  bool is_started_ = false;
  bool is_calling_ = false;
  bool is_stale_ = true;
  bool store_is_behind_ = false;
};

}  // namespace meander::overlay
