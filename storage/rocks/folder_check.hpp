#pragma once

// RocksDB takes some damage for the harmless traces of a crash, and opens without the data concerned: a lost
// write-ahead log, a lost CURRENT file, or a wrong record header near the end of a log or manifest. These
// checks tell the two apart.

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

/// An empty file with a write-ahead log's name and this suffix says that the log must exist.
constexpr std::string_view witness_suffix = "-witness";

/// Tells whether `folder` holds a database yet, or fails with `damaged`. Changes nothing.
result<bool> check_folder(disk& files, const std::string& folder);

}  // namespace meander
