#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/kv/database.hpp"

namespace meander {

/// A database in a map, for the simulator: deterministic, with no threads, and free to make. The object
/// stands for the disk too, so it is kept through the crashes of the node that uses it.
class memory_database final : public database {
 public:
  struct value {
    std::string bytes;
    bool damaged = false;
  };
  using snapshot = std::map<std::string, value, std::less<>>;

  /// Keeps the synced writes, and the first `lazy_writes_kept` of the lazy ones after them.
  void power_cut(std::size_t lazy_writes_kept = 0);
  /// Drops the scratch writes.
  void process_crash();
  /// How many of the latest synced writes cut_log() can take back. Older ones have left the write-ahead log.
  std::size_t logged_writes() const;
  /// A power cut that also takes back that many synced writes, at most logged_writes().
  void cut_log(std::size_t writes);
  /// What a copy of the files would hold now: all but the scratch writes.
  snapshot take_snapshot() const;
  /// Replaces the keys in [from, to) by those of `copy`; with an empty `to`, all from `from` on. Call it
  /// after a crash, and before any write.
  void restore(const snapshot& copy, std::string_view from = {}, std::string_view to = {});
  /// Writes fail as `unavailable`, and do not happen.
  void fill();
  /// Writes fail as `unavailable`, yet happen, as may be the case after a failed sync.
  void fail_syncs();
  void heal();
  /// Makes the key's value `damaged` until it is written again. Returns false if there is no such key.
  bool corrupt(std::string_view key);
  /// The size of all keys and values.
  std::uint64_t used_bytes() const;

  result<std::string> get(std::string_view key) override;
  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override;
  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override;
  result<> write(write_batch batch, durability level) override;

 private:
  enum class health : std::uint8_t { good, full, failing_syncs };

  struct change {
    write_batch::change::kind what;
    std::string key;
    /// Shared by the tables and the unsynced writes, so that damage outlasts a crash.
    std::shared_ptr<value> operand;
  };
  using table = std::map<std::string, std::shared_ptr<value>, std::less<>>;

  /// Adds to `undo`, if given, the changes that take these back when applied last to first.
  static void apply(const std::vector<change>& changes, table& to, std::vector<change>* undo = nullptr);
  void sync_lazy_writes();

  mutable std::mutex mutex_;
  table current_;
  table synced_;
  std::vector<std::vector<change>> lazy_writes_;
  /// The undo of each of the latest synced writes, oldest first.
  std::deque<std::vector<change>> undo_log_;
  health health_ = health::good;
};

}  // namespace meander
