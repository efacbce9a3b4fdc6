#pragma once

#include <functional>
#include <memory>

#include "storage/base/disk.hpp"
#include "storage/kv/rocks/disk_reserve.hpp"

namespace rocksdb {
class Env;
}

namespace meander {

/// Makes RocksDB use `files` for all of its I/O, and `reserve` when they are full. It takes no lock: that is
/// left to the caller.
///
/// RocksDB rewords failures, and calls some of them corruption, so `on_fault` is told of each one other than
/// a missing file, from any thread.
std::unique_ptr<rocksdb::Env> make_rocksdb_environment(disk& files, disk_reserve& reserve,
                                                       std::function<void(const failure&)> on_fault);

}  // namespace meander
