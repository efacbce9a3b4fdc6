#pragma once

// RocksDB needs free space to free space: an erasure is logged, flushed and compacted before any file goes.
// So a database sets that much aside in a file of its own, and hands it back piece by piece when the disk
// refuses a write. Whoever else is filling the disk gets next to none of it.

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "storage/base/disk.hpp"

namespace meander {

/// Touches the disk only when it has to take or give space. Thread-safe.
class disk_reserve {
 public:
  disk_reserve(disk& files, std::string path) : files_(files), path_(std::move(path)) {}

  /// Grows to at least this size. Fails only for lack of space: a disk that cannot keep a reserve is still
  /// of use, and one that is broken fails the next write.
  result<> hold(std::uint64_t bytes);
  /// Sets the size to which refill() grows it, and gives back what it has beyond that and `surplus_bytes`.
  void aim_at(std::uint64_t bytes, std::uint64_t surplus_bytes);
  /// Takes what space there is, up to its aim.
  void refill();

  /// Repeats `attempt` with space from the reserve, for as long as it fails as disk_failure() would word a
  /// full disk for `action` and `path`. It takes about `bytes`, and must be safe to repeat.
  result<> draw_for(std::string_view action, const std::string& path, std::uint64_t bytes,
                    const std::function<result<>()>& attempt);

 private:
  result<> open();
  result<> resize(std::uint64_t bytes);

  disk& files_;
  std::string path_;
  std::mutex mutex_;
  std::unique_ptr<disk_file> file_;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t aim_bytes_ = 0;
};

}  // namespace meander
