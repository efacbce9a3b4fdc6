#pragma once

// RocksDB takes some damage for the harmless traces of a crash, and opens without the data concerned: a lost
// write-ahead log, a lost CURRENT file, or a wrong record header near the end of a log or manifest. And it
// takes the zeros that a power cut can leave at the end of one for damage. These checks tell them apart.

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/base/disk.hpp"

namespace meander {

/// RocksDB numbers its logs. Other `.log` files in the folder, such as a node's messages, are not ours.
inline bool is_write_ahead_log(std::string_view path) {
  const auto name = path.substr(path.rfind('/') + 1);
  const auto digits = name.find_first_not_of("0123456789");
  return digits != 0 && digits != std::string_view::npos && name.substr(digits) == ".log";
}

inline bool is_manifest(std::string_view path) {
  constexpr std::string_view prefix = "MANIFEST-";
  const auto name = path.substr(path.rfind('/') + 1);
  return name.starts_with(prefix) &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

constexpr std::string_view witness_suffix = "-witness";

/// A write-ahead log's witness is empty, and says that the log must exist. A manifest's says by its size
/// how much of the manifest was synced, at least.
inline std::string witness_of(const std::string& path) {
  return path + std::string(witness_suffix);
}

/// Tells whether `folder` holds a database yet, or fails with `damaged`. Changes nothing.
result<bool> check_folder(disk& files, const std::string& folder);

/// How much of a write-ahead log or manifest is left without the tail that a power cut turned into zeros.
/// Fails with `damaged` if that tail is known to have been synced.
result<std::uint64_t> length_to_replay(disk& files, const std::string& path);

}  // namespace meander
