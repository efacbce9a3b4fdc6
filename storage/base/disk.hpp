#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

/// An open file. Written bytes survive a power cut only after sync().
class disk_file {
 public:
  virtual ~disk_file() = default;
  /// Reads less than asked only at the end of the file.
  virtual result<std::size_t> read(std::uint64_t offset, std::span<char> into) = 0;
  virtual result<> write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual result<std::uint64_t> size() = 0;
  virtual result<> truncate(std::uint64_t size) = 0;  ///< Growing takes the disk space at once.
  virtual result<> sync() = 0;
};

/// Held until destroyed, or until the process ends.
class disk_lock {
 public:
  virtual ~disk_lock() = default;
};

struct disk_entry {
  enum class kind : std::uint8_t { file, folder, other };
  kind what = kind::file;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::uint64_t inode = 0;
};

/// A machine's file system, real or simulated. Paths are absolute. A new, renamed or removed name survives
/// a power cut only after sync_folder() of its folder. Failures name the path. Thread-safe.
class disk {
 public:
  enum class access : std::uint8_t { read, write };

  virtual ~disk() = default;
  /// Opening to write creates a missing file, never truncates, and allows reading too.
  virtual result<std::unique_ptr<disk_file>> open(const std::string& path, access mode) = 0;
  virtual result<disk_entry> inspect(const std::string& path) = 0;
  /// The names in a folder, sorted.
  virtual result<std::vector<std::string>> list(const std::string& folder) = 0;
  /// Creates the folder and its missing parents, durably.
  virtual result<> make_folders(const std::string& folder) = 0;
  virtual result<> sync_folder(const std::string& folder) = 0;
  virtual result<> rename(const std::string& from, const std::string& to) = 0;
  virtual result<> remove(const std::string& path) = 0;
  /// Resolves ".", ".." and symbolic links, dangling ones too. The path need not exist.
  virtual result<std::string> resolve(const std::string& path) = 0;
  /// Fails with `conflict` while anyone else holds the lock on this file.
  virtual result<std::unique_ptr<disk_lock>> lock(const std::string& path) = 0;
};

disk& system_disk();

/// "/a" for "/a/b". The root is its own parent.
std::string parent_folder(const std::string& path);

// For implementations of `disk`.

/// "cannot ACTION PATH: No space left on device", of the kind that fits the errno value.
failure disk_failure(std::string_view action, const std::string& path, int error_number);
/// Gives the target of a symbolic link, and nothing for any other path.
using link_reader = std::function<result<std::string>(const std::string& path)>;
result<std::string> resolve_path(const std::string& path, const link_reader& read_link);

}  // namespace meander
