#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "storage/base/clock.hpp"

namespace meander {

struct machine_totals {
  double cores = 1;
  /// The processor time used so far: by the node's process, and by everything on its processors.
  duration own_time{0};
  duration all_time{0};
  std::uint64_t memory_bytes = 0;
  std::uint64_t free_memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
  std::uint64_t free_disk_bytes = 0;
};

using machine_gauge = std::function<machine_totals()>;

/// For the processors on which this process may run. What the system does not tell is 0.
machine_gauge system_gauge(std::string data_folder);

/// Has the gauge take some of this process's time for another program's, as injected load must seem.
void disown_processor_time(duration spent);

}  // namespace meander
