#pragma once

// One opening of a RocksDB, which lasts until a write fails.
//
// Values live in blob files, so the tables hold little but keys. Compacting all of them is then cheap enough
// to do after every large erase, and never reads a value: a damaged one stops nothing but its own readers.
// Since RocksDB's iterators load every value that they pass, each key also has an index entry with its size.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "storage/database.hpp"

namespace rocksdb {
class DB;
class Env;
class Status;
}  // namespace rocksdb

namespace meander {

class rocks_engine final : public database {
 public:
  /// The caller holds the folder's lock.
  static result<std::unique_ptr<rocks_engine>> open(disk& files, const std::string& folder) {
    return load(files, folder, true);
  }
  /// Fails as open() would for damage, and changes nothing. The caller holds the folder's lock.
  static result<> examine(disk& files, const std::string& folder) {
    const auto loaded = load(files, folder, false);
    return loaded ? result<>() : loaded.error();
  }

  rocks_engine(disk& files, std::string folder);
  ~rocks_engine() override;

  result<std::string> get(std::string_view key) override;
  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override;
  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override;
  result<> write(write_batch batch, durability level) override;

  /// Whether enough was erased or overwritten to make reclaim() worth its cost.
  bool has_garbage() const;
  /// Frees the space of erased values, beside other calls. Gives up early once `stop` is set.
  void reclaim(const std::atomic<bool>& stop);

 private:
  static result<std::unique_ptr<rocks_engine>> load(disk& files, const std::string& folder, bool then_start);
  result<> inspect();
  result<> start(bool exists);
  result<> check(const rocksdb::Status& status) const;
  result<> each_entry(char space, std::string_view from, std::string_view to,
                      const std::function<result<>(std::string_view, std::string_view)>& visit);
  bool compact();
  std::uint64_t property(const std::string& name) const;

  disk& files_;
  std::string folder_;
  mutable std::mutex fault_mutex_;
  std::optional<failure> first_fault_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> rocks_;
  /// Keeps writes from falling between reclaim()'s reading of a value and its writing it again.
  std::mutex write_mutex_;
  std::atomic<std::uint64_t> garbage_bytes_ = 0;
};

}  // namespace meander
