#pragma once

#include <cstdint>
#include <optional>

#include <meander/files.hpp>

#include "actors/connectors/formats/byte_input.hpp"

namespace meander {

/// Recognises the first `size` bytes of a file, however many they are, by those at both ends.
struct file_fingerprint {
  static constexpr std::uint64_t end_bytes = 1024;

  std::uint64_t size = 0;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;

  /// Nothing if the file is shorter.
  static std::optional<file_fingerprint> of(file& opened, std::uint64_t size);
  /// Whether the file starts with these bytes. It may have grown.
  bool begins(file& opened) const { return of(opened, size) == *this; }
  /// The same for a file that may have been compressed since.
  bool begins(byte_input unpacked) const;

  bool operator==(const file_fingerprint&) const = default;
  void serialize(auto& archive) { archive(size, head, tail); }
};

}  // namespace meander
