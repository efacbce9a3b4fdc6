#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace meander {

/// An open file. Written bytes survive a power cut only after sync(), which covers the file's name too.
class file {
 public:
  virtual ~file() = default;
  /// Reads less than asked only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, std::span<char> into) = 0;
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual std::uint64_t size() = 0;
  virtual void truncate(std::uint64_t size) = 0;
  virtual void sync() = 0;
};

struct file_details {
  bool regular = true;  ///< False for a folder, a pipe or a device.
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  /// The inode's number. It stays through a renaming, and a new file may get that of a removed one.
  std::uint64_t identity = 0;
};

/// The files of the node that a component runs on. Going through this interface keeps a job inside the
/// folders that the node allows, and lets tests simulate the disk. Paths are absolute. Calls throw
/// `unavailable` if the disk fails, and `fatal_error` for a path that is missing or not allowed.
class files {
 public:
  virtual ~files() = default;
  virtual std::unique_ptr<file> open_to_read(const std::string& path) = 0;
  /// Creates the file and its folders if need be. Never truncates, and allows reading too.
  virtual std::unique_ptr<file> open_to_write(const std::string& path) = 0;
  /// Nothing if the path does not exist.
  virtual std::optional<file_details> inspect(const std::string& path) = 0;
  /// The names in a folder, sorted.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// Durably. Of a symbolic link it removes the link.
  virtual void remove(const std::string& path) = 0;
  /// Holds the file's advisory lock for as long as the result lives. Throws `unavailable` while another does.
  virtual std::shared_ptr<void> lock(const std::string& /*path*/) { return nullptr; }

  /// Waits at most `patience` for input. Returns how many bytes were read, or nothing at the end.
  virtual std::optional<std::size_t> read_standard_input(std::span<char> into,
                                                         std::chrono::milliseconds patience) = 0;
  /// What is left of standard input if that is a regular file, and otherwise null. Consumes nothing.
  virtual std::unique_ptr<file> peek_standard_input() { return nullptr; }
  virtual void write_standard_output(std::string_view bytes) = 0;
};

}  // namespace meander
