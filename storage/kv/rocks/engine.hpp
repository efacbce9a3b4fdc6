#pragma once

// One opening of a RocksDB, which lasts until a write fails.
//
// Values live in blob files, so the tables hold little but keys. Compacting all of them is then cheap enough
// to do after every large erase, and never reads a value: a damaged one stops nothing but its own readers.
// Since RocksDB's iterators load every value that they pass, each key also has an index entry with its size.
//
// A write is refused, untried, unless the disk also has the space to flush and compact afterwards, and that
// space is then kept in the reserve. So a full disk fails no write of RocksDB's, and can always be freed.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "storage/kv/database.hpp"
#include "storage/kv/rocks/disk_reserve.hpp"

namespace rocksdb {
class DB;
class Env;
class Status;
}  // namespace rocksdb

namespace meander {

using key_filter = std::function<bool(std::string_view key)>;

class rocks_engine final : public database {
 public:
  /// The caller holds the folder's lock. If `is_essential` is set, the reserve has extra space for its keys.
  static result<std::unique_ptr<rocks_engine>> open(disk& files, const std::string& folder,
                                                    key_filter is_essential) {
    return load(files, folder, std::move(is_essential), true);
  }
  /// Fails as open() would for damage, and changes nothing. The caller holds the folder's lock.
  static result<> examine(disk& files, const std::string& folder) {
    const auto loaded = load(files, folder, {}, false);
    return loaded ? result<>() : loaded.error();
  }

  rocks_engine(disk& files, std::string folder, key_filter is_essential);
  ~rocks_engine() override;

  result<std::string> get(std::string_view key) override;
  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override;
  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override;
  result<> write(write_batch batch, durability level) override;

  /// Whether a write has failed, rather than been refused. The engine is then of no more use.
  bool has_failed() const { return failed_; }
  /// Whether the disk has lacked space since the last ordinary write that it took.
  bool is_short_of_space() const { return short_of_space_; }
  /// Whether enough was erased or overwritten to make reclaim() worth its cost.
  bool has_garbage() const;
  /// Frees the space of erased values, beside other calls: if has_garbage(), or if it is `urgent` and there
  /// is any to speak of. Gives up early once `stop` is set.
  void reclaim(bool urgent, const std::atomic<bool>& stop);

 private:
  /// How far into the reserve a write may reach.
  enum class priority : std::uint8_t { ordinary, essential, erasure };
  struct batch_effect {
    priority rank = priority::ordinary;
    std::uint64_t garbage_bytes = 0;
  };
  struct reserve_sizes {
    std::uint64_t least_bytes = 0;  ///< To flush and compact.
    std::uint64_t full_bytes = 0;   ///< Also to move a blob file's values, and for essential writes.
  };
  /// A blob file that is worth emptying.
  struct sparse_file {
    std::uint64_t live_bytes = 0;
    std::vector<std::string> keys;
  };

  static result<std::unique_ptr<rocks_engine>> load(disk& files, const std::string& folder,
                                                    key_filter is_essential, bool then_start);
  result<> inspect();
  result<> start(bool exists);
  result<> check(const rocksdb::Status& status) const;
  result<> each_entry(char space, std::string_view from, std::string_view to,
                      const std::function<result<>(std::string_view, std::string_view)>& visit);
  result<batch_effect> effect_of(const write_batch& batch);
  reserve_sizes reserve_after(std::uint64_t added_bytes) const;
  result<> admit(std::uint64_t bytes, priority rank);
  /// Requires `write_mutex_`.
  result<> flush(bool waits);
  bool compact();
  std::vector<sparse_file> sparse_files();
  void empty_sparse_files(const std::atomic<bool>& stop);
  std::uint64_t property(const std::string& name) const;

  disk& files_;
  std::string folder_;
  key_filter is_essential_;
  disk_reserve reserve_;
  mutable std::mutex fault_mutex_;
  std::optional<failure> first_fault_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> rocks_;
  /// Keeps writes from falling between reclaim()'s reading of a value and its writing it again, and
  /// from counting on the same space.
  std::mutex write_mutex_;
  std::atomic<std::uint64_t> garbage_bytes_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> has_failed_flush_ = false;
  std::atomic<bool> short_of_space_ = false;
};

}  // namespace meander
