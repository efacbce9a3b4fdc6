#include "actors/runtime/machine_gauge.hpp"

#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <limits>

namespace meander {
namespace {

std::atomic<duration::rep>& disowned_time() {
  static std::atomic<duration::rep> total{0};
  return total;
}

void skip_line(std::istream& in) {
  in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
}

/// Time that a hypervisor has given to others counts as used.
duration time_used_on(const cpu_set_t& processors) {
  std::ifstream in("/proc/stat");
  std::int64_t ticks = 0;
  for (std::string name; in >> name && name.starts_with("cpu"); skip_line(in)) {
    if (name == "cpu" || CPU_ISSET(std::strtoul(name.c_str() + 3, nullptr, 10), &processors) == 0) continue;
    std::array<std::int64_t, 8> columns{};
    for (std::int64_t& each : columns) in >> each;
    const auto [user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen] = columns;
    ticks += user + nice + system + interrupts + soft_interrupts + stolen;
  }
  return duration(ticks * 1'000'000 / ::sysconf(_SC_CLK_TCK));
}

/// From a file of lines such as "VmRSS: 1234 kB".
std::uint64_t bytes_listed(const char* path, std::string_view label) {
  std::ifstream in(path);
  std::uint64_t kibibytes = 0;
  for (std::string name; in >> name; skip_line(in)) {
    if (name == label && in >> kibibytes) break;
  }
  return kibibytes * 1024;
}

}  // namespace

machine_gauge system_gauge(std::string data_folder) {
  return [folder = std::move(data_folder)] {
    machine_totals totals{.memory_bytes = bytes_listed("/proc/self/status", "VmRSS:"),
                          .free_memory_bytes = bytes_listed("/proc/meminfo", "MemAvailable:")};
    if (cpu_set_t processors; ::sched_getaffinity(::getpid(), sizeof processors, &processors) == 0) {
      totals.cores = CPU_COUNT(&processors);
      totals.all_time = time_used_on(processors);
    }
    timespec used{};
    ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    totals.own_time = std::chrono::seconds(used.tv_sec) + duration(used.tv_nsec / 1000 - disowned_time());
    if (struct statvfs space{}; ::statvfs(folder.c_str(), &space) == 0) {
      totals.disk_bytes = space.f_blocks * space.f_frsize;
      totals.free_disk_bytes = space.f_bavail * space.f_frsize;
    }
    return totals;
  };
}

void disown_processor_time(duration spent) {
  disowned_time() += spent.count();
}

}  // namespace meander
