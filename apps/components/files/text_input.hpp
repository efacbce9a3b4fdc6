#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <meander/files.hpp>

#include "text_encoding.hpp"

namespace meander {

/// A window that slides over a file or standard input, and keeps a checksum of what it has passed. UTF-16
/// arrives as UTF-8, and offsets count those bytes; any other encoding arrives as it is.
class text_input {
 public:
  /// Depends on the bytes consumed alone, not on the pieces in which that was done.
  struct mark {
    std::uint64_t offset = 0;
    std::uint64_t whole_blocks_checksum = 0;
    std::uint64_t checksum = 0;

    bool operator==(const mark&) const = default;
    void serialize(auto& archive) { archive(offset, whole_blocks_checksum, checksum); }
  };

  /// Reads the first `size` bytes of a file.
  text_input(files& node_files, std::string path, std::uint64_t size);
  /// Reads standard input.
  explicit text_input(files& node_files) : files_(node_files) {}

  /// Valid until the next more().
  std::string_view ahead() const { return std::string_view(buffer_).substr(cursor_); }
  /// Whether ahead() holds all that is left.
  bool complete() const { return complete_; }
  /// Extends ahead() or makes it complete(). False if it was complete, or standard input stayed silent.
  bool more(std::chrono::milliseconds patience = {});
  void consume(std::size_t size) {
    cursor_ += size;
    while (cursor_ - hashed_ >= block_size) hash_block();
  }

  std::uint64_t offset() const { return buffer_offset_ + cursor_; }
  mark position() const;
  /// Takes a new input to `target`. False if the bytes before it are not what they were: all of them if
  /// `verify_all`, otherwise the last few.
  bool skip_to(const mark& target, bool verify_all);

 private:
  static constexpr std::size_t block_size = 4096;

  void hash_block();
  bool append_raw(std::string& out, std::chrono::milliseconds patience);

  files& files_;
  std::string path_;
  std::unique_ptr<file> file_;  ///< Null for standard input.
  std::uint64_t file_size_ = 0;
  std::uint64_t file_offset_ = 0;
  bool complete_ = false;

  bool encoding_known_ = false;
  std::optional<utf16_order> utf16_;
  std::string undecoded_;

  std::string buffer_;  ///< Starts at a multiple of `block_size`.
  std::uint64_t buffer_offset_ = 0;
  std::size_t hashed_ = 0;
  std::size_t cursor_ = 0;
  std::uint64_t whole_blocks_checksum_ = 0;
};

}  // namespace meander
