#include "actors/connectors/file/file_fingerprint.hpp"

#include <algorithm>
#include <string>

#include <meander/operation.hpp>

namespace meander {

std::optional<file_fingerprint> file_fingerprint::of(file& opened, std::uint64_t size) {
  file_fingerprint print{size};
  if (size == 0) return print;
  std::string bytes(std::min(size, end_bytes), '\0');
  if (opened.read(0, bytes) < bytes.size()) return std::nullopt;
  print.head = stable_hash(bytes);
  if (opened.read(size - bytes.size(), bytes) < bytes.size()) return std::nullopt;
  print.tail = stable_hash(bytes);
  return print;
}

bool file_fingerprint::begins(byte_input unpacked) const {
  const std::size_t kept = std::min(size, end_bytes);
  std::string window;
  std::uint64_t dropped = 0;
  while (dropped + window.size() < size) {
    if (unpacked.complete() || !unpacked.append(window, 128 << 10, {})) return false;
    if (dropped == 0 && window.size() >= kept && stable_hash({window.data(), kept}) != head) return false;
    const std::size_t needless =
        std::min<std::uint64_t>(window.size() < kept ? 0 : window.size(), size - kept - dropped);
    window.erase(0, needless);
    dropped += needless;
  }
  return size == 0 || stable_hash({window.data(), kept}) == tail;
}

}  // namespace meander
