#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/disk.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// Changes that a database applies in order, all or none.
struct write_batch {
  struct change {
    enum class kind : std::uint8_t { put, erase, erase_range };
    kind what;
    std::string key;
    std::string value;  ///< For a range, its exclusive end.
  };

  void put(std::string key, std::string value) {
    changes.push_back({change::kind::put, std::move(key), std::move(value)});
  }
  void erase(std::string key) { changes.push_back({change::kind::erase, std::move(key), {}}); }
  void erase_range(std::string from, std::string to) {
    changes.push_back({change::kind::erase_range, std::move(from), std::move(to)});
  }

  std::vector<change> changes;
};

enum class durability : std::uint8_t {
  scratch,  ///< May vanish when the process ends, or when any write fails.
  lazy,     ///< Durable with the next synced write.
  synced,
  bulk,  ///< As synced, but megabytes are written once and not twice, for a longer wait.
};

/// A node's one ordered key-value database. Every value is stored with a format version and a checksum;
/// one that fails the check is `damaged`. Erasing frees disk space. After an `unavailable` failure (a full
/// disk) the failed write may or may not have happened, and later calls work once the cause is gone.
/// Calls block. Thread-safe.
class database {
 public:
  using visitor = std::function<void(std::string_view key, std::string_view value)>;

  virtual ~database() = default;
  /// Fails with `missing` if there is no such key.
  virtual result<std::string> get(std::string_view key) = 0;
  /// Visits the keys in [from, to), in order. The visitor must not call the database.
  virtual result<> scan(std::string_view from, std::string_view to, const visitor& visit) = 0;
  /// The keys in [from, to), in order, whether or not their values are whole.
  virtual result<std::vector<std::string>> keys(std::string_view from, std::string_view to) = 0;
  virtual result<> write(write_batch batch, durability level) = 0;
};

/// Opens or creates the RocksDB in `folder`. Fails with `conflict` if another process has it open, and with
/// `damaged`, changing nothing, if synced data was lost. `files` must outlive the database.
result<std::unique_ptr<database>> open_database(disk& files, const std::string& folder);

}  // namespace meander
