#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <meander/files.hpp>

namespace meander::atmosphere {

/// One message of a GRIB file, or a stretch of bytes that should have been one.
struct grib_piece {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  /// Empty if there is a fault.
  std::string message;
  std::string fault;
};

/// Cuts a file of edition 1 or 2 into messages whose sections add up. ecCodes can do that too, but it passes
/// over damaged messages in silence, and reads only the machine's own files.
class grib_file {
 public:
  explicit grib_file(std::unique_ptr<file> opened) : file_(std::move(opened)), size_(file_->size()) {}

  std::uint64_t size() const { return size_; }
  /// The first piece from `offset` on. It has neither message nor fault if only padding is left.
  grib_piece next(std::uint64_t offset);

 private:
  std::string bytes_at(std::uint64_t offset, std::uint64_t most);
  /// The stretch from `offset` to the next "GRIB" or the end, and how many of its bytes are not zero.
  std::pair<std::uint64_t, std::uint64_t> find_marker(std::uint64_t offset);
  grib_piece message_at(std::uint64_t start);

  std::unique_ptr<file> file_;
  std::uint64_t size_;
};

}  // namespace meander::atmosphere
