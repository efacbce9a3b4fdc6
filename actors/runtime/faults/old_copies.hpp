#pragma once

// Takes a real data folder, or the store in it, back in time.

#include <cstdint>
#include <string>

#include "storage/kv/database.hpp"

namespace meander {

/// The part of a data folder in which faults keep their files. It is in no snapshot.
std::string faults_folder(const std::string& data_folder);
bool has_folder_snapshot(const std::string& data_folder);

// Nothing may write to the folder during these three.

/// Replaces the last snapshot, once the new one is whole.
result<> snapshot_folder(const std::string& data_folder);
result<> restore_folder(const std::string& data_folder);
/// Cuts up to half off the newest write-ahead log. Returns the number of bytes lost.
result<std::uint64_t> cut_write_ahead_log(const std::string& data_folder, std::uint64_t seed);

/// Saves this node's part of the store.
result<> snapshot_store(database& data, const std::string& data_folder);
/// A running store would write over what was put back, so that is left to the node's next start.
result<> schedule_store_restore(const std::string& data_folder);
/// Does nothing unless one is scheduled. Call it before the store opens.
result<> finish_store_restore(database& data, const std::string& data_folder);

}  // namespace meander
