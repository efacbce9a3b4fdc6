#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <meander/files.hpp>

#include "actors/connectors/formats/byte_input.hpp"
#include "actors/engine/text/text_encoding.hpp"

namespace meander {

/// Throws `fatal_error` if there is a zero byte near the start, as in UTF-16 that is taken for UTF-8.
void require_no_zeros(std::string_view start, const std::string& name);

/// A window that slides over a file or standard input, and keeps a checksum of what it has passed.
///
/// Extended ASCII, such as Windows-1252, arrives as it is, and its records are decoded one by one. So such a
/// file can be entered in the middle, and a mark stays valid when the job learns the encoding. Any other text
/// arrives as UTF-8, and offsets count those bytes.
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

  /// A byte-order mark overrides `encoding`, which is empty for UTF-8.
  text_input(byte_input bytes, std::string encoding);
  /// Reads the first `size` bytes of a file.
  text_input(files& node_files, const std::string& path, std::uint64_t size, std::string encoding)
      : text_input(byte_input({node_files.open_to_read(path), path, 0, size}), std::move(encoding)) {}

  /// Valid until the next more().
  std::string_view ahead() const { return std::string_view(buffer_).substr(cursor_); }
  /// What the text ahead() has yet to pass through, or null.
  text_decoder* record_decoder() { return record_decoder_ ? &*record_decoder_ : nullptr; }
  /// Whether ahead() holds all that is left.
  bool complete() const { return bytes_.complete(); }
  /// Extends ahead() or makes it complete(). False if it was complete, or no more has been written yet.
  bool more(std::chrono::milliseconds patience = {});
  /// Sets addresses aside for this much text, so that growing to it does not need twice the memory.
  void reserve(std::size_t size) { buffer_.reserve(size + 2 * most_read); }
  void consume(std::size_t size) {
    cursor_ += size;
    while (cursor_ - hashed_ >= block_size) hash_block();
  }

  std::uint64_t offset() const { return buffer_offset_ + cursor_; }
  mark position() const;
  /// Takes a new input to `target`. False if the bytes before it are not what they were: all of them if
  /// `verify_all`, otherwise the last few.
  bool skip_to(const mark& target, bool verify_all);
  /// For a reading whose marks are never stored. From now on only their offsets mean anything.
  void drop_checksums() { has_checksums_ = false; }

  // For reading ahead.

  /// As more(), but an error waits until more() is called, so that the text before it is still read.
  bool prefetch();
  /// Moves what was consumed since `from` into an input of its own, which never gets more and is never
  /// complete. Requires that there has been no more() or prefetch() since then.
  text_input split_off(const mark& from);
  /// Undoes the last split_off() that has not been undone, and goes to a mark within that piece.
  void take_back(const text_input& piece, const mark& to);
  /// An input like those of split_off(), with this text, which does not lie at the start.
  text_input piece_of(std::string text) const;

 private:
  static constexpr std::size_t block_size = 4096;
  static constexpr std::size_t most_read = 512 << 10;

  void choose_decoder(std::string_view start);
  void hash_block();
  bool extend(std::size_t wanted, std::chrono::milliseconds patience);

  byte_input bytes_;
  std::string encoding_;
  bool encoding_known_ = false;
  std::optional<text_decoder> stream_decoder_;
  std::optional<text_decoder> record_decoder_;
  std::string undecoded_;
  bool is_piece_ = false;
  bool has_checksums_ = true;
  std::exception_ptr prefetch_error_;

  std::string buffer_;  ///< Starts at a multiple of `block_size`.
  std::uint64_t buffer_offset_ = 0;
  std::size_t hashed_ = 0;
  std::size_t cursor_ = 0;
  std::uint64_t whole_blocks_checksum_ = 0;
};

}  // namespace meander
