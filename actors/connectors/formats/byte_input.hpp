#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <meander/files.hpp>

#include "actors/connectors/formats/gzip_decoder.hpp"

namespace meander {

/// The bytes of a file from `start` up to `end`.
struct file_extent {
  std::shared_ptr<file> opened;
  std::string path;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  /// More may follow, so the input is never complete.
  bool grows = false;
};

/// The bytes of a file or of standard input, unpacked if they are gzip.
class byte_input {
 public:
  explicit byte_input(file_extent extent);
  /// Reads standard input.
  explicit byte_input(files& node_files) : extent_{.path = "standard input"}, files_(&node_files) {}
  /// Reads a text, or only its start if it is not `whole`.
  byte_input(std::string_view text, bool whole);

  /// Appends about `wanted` bytes at most, or becomes complete(). False if there is nothing to be had now.
  bool append(std::string& out, std::size_t wanted, std::chrono::milliseconds patience);
  bool complete() const { return gzip_ ? unpacked_all_ : stored_complete_; }

  const std::string& path() const { return extent_.path; }
  /// The first two to four bytes of a file that is not packed, and otherwise nothing.
  const std::string& plain_start() const { return plain_start_; }
  /// Requires a plain_start(). False if the offset lies beyond the end.
  bool seek(std::uint64_t offset);

 private:
  bool append_stored(std::string& out, std::size_t wanted, std::chrono::milliseconds patience);
  bool append_unpacked(std::string& out, std::size_t wanted, std::chrono::milliseconds patience);

  file_extent extent_;
  files* files_ = nullptr;  ///< For standard input.
  std::uint64_t file_offset_ = 0;
  bool stored_complete_ = false;

  std::string plain_start_;
  bool packing_known_ = false;
  std::string undecided_;  ///< What has come while too little was there to tell.
  std::unique_ptr<gzip_decoder> gzip_;
  bool unpacked_all_ = false;
};

}  // namespace meander
