#pragma once

#include <cstddef>
#include <cstdint>

namespace meander {

struct log_bounds {
  /// Per task: how much of its message log stays in memory, and how much more goes to disk.
  std::size_t message_memory_bytes = std::size_t{32} << 20;
  std::size_t message_disk_bytes = std::size_t{1} << 30;
  /// Per source: how much may be logged after the stable step before the source waits.
  std::size_t origin_bytes = std::size_t{64} << 20;
  /// Per spool: how much of it may be in no stable checkpoint before the sources wait.
  std::size_t spool_bytes = std::size_t{32} << 20;
  /// Per task: how much of a checkpoint is written at a time, while its records wait.
  std::size_t save_slice_bytes = std::size_t{32} << 10;
  /// Per request: how much of a checkpoint is stored, fetched or loaded at a time. No segment is divided.
  std::size_t checkpoint_slice_bytes = std::size_t{8} << 20;
  /// Per task: about how much of a step's output it makes before it lets that flow on, as a fragment.
  std::size_t fragment_bytes = std::size_t{1} << 20;
  /// Per task: the most records that one call of its operation is given, if it can take a step in several.
  std::size_t call_records = SIZE_MAX;
};

}  // namespace meander
