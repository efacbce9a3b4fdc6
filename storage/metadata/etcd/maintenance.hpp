#pragma once

// etcd keeps every old value until its history is compacted. At its quota it raises an alarm, and refuses
// writes until it is compacted, defragmented and disarmed. Its other users may want the history, so that is
// left alone until etcd is nearly full.

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/metadata/etcd/client.hpp"

namespace meander {

/// Keeps etcd within its quota, on its own thread. Any number may look after one etcd. Thread-safe.
class etcd_maintenance {
 public:
  explicit etcd_maintenance(std::shared_ptr<etcd_client> client);
  ~etcd_maintenance();

  /// Tells how fast etcd is filling, and so when its size is next looked at.
  void note_write(std::size_t bytes);
  /// For a write that was refused for lack of space. Returns whether etcd takes writes again, after a few
  /// seconds at most; a recovery that takes longer goes on.
  bool recover();

 private:
  using steady = std::chrono::steady_clock;

  void run();
  void compact_if_nearly_full();
  bool make_room();
  /// Whether the member has room afterwards.
  bool shrink(std::size_t member);
  std::int64_t quota_of(std::size_t member);
  result<etcd_reply> call(std::size_t member, const etcd_request& request, std::chrono::seconds patience);
  /// Empty if the member did not answer.
  std::string post(std::size_t member, const etcd_request& request, std::chrono::seconds patience);

  std::shared_ptr<etcd_client> client_;
  /// Null for a member whose settings are wrong.
  std::vector<std::unique_ptr<etcd_connection>> connections_;
  /// For each member, the revision at which it was last defragmented.
  std::vector<revision> defragmented_at_;
  revision checked_at_ = 0;

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::int64_t bytes_until_check_ = 0;
  steady::time_point next_check_;
  bool check_wanted_ = false;
  bool recovery_wanted_ = false;
  bool last_recovery_failed_ = false;
  bool stopping_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace meander
