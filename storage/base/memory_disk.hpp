#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/base/disk.hpp"

namespace meander {

/// A deterministic disk for tests and the simulator, which can lose power, fill up and fail. It has no
/// symbolic links, and cannot rename folders. Its files and locks may outlive it.
class memory_disk final : public disk {
 public:
  /// What a power cut does to the bytes written to a file since its last sync.
  enum class unsynced : std::uint8_t {
    dropped,
    torn,  ///< Of those that were appended, a seeded number survives.
  };

  memory_disk();

  /// Drops what was not synced, and kills open files and locks as process_crash() does. Threads that go on
  /// opening files by name are not stopped: to cut the power under them, use after_power_cut().
  void power_cut(std::uint64_t seed = 0, unsynced tails = unsynced::dropped);
  /// An independent, healthy disk with what would survive a power cut now.
  std::unique_ptr<memory_disk> after_power_cut(std::uint64_t seed = 0,
                                               unsynced tails = unsynced::dropped) const;
  /// Releases the locks. Files opened earlier fail from now on, and change nothing.
  void process_crash();

  /// Leaves room for `spare_bytes` more. Removing files makes room; a write that does not fit is cut short.
  void fill(std::uint64_t spare_bytes = 0);
  /// Every call fails with an I/O error, once `calls_before` more have succeeded.
  void fail(std::uint64_t calls_before = 0);
  /// Only syncs fail.
  void fail_syncs();
  void heal();

  /// Counts from the lowest bit of the first byte. Flipping twice restores the file.
  result<> flip_bit(const std::string& path, std::uint64_t bit);
  /// The total size of the files that have a name.
  std::uint64_t used_bytes() const;

  result<std::unique_ptr<disk_file>> open(const std::string& path, access mode) override;
  result<disk_entry> inspect(const std::string& path) override;
  result<std::vector<std::string>> list(const std::string& folder) override;
  result<> make_folders(const std::string& folder) override;
  result<> sync_folder(const std::string& folder) override;
  result<> rename(const std::string& from, const std::string& to) override;
  result<> remove(const std::string& path) override;
  result<std::string> resolve(const std::string& path) override;
  result<std::unique_ptr<disk_lock>> lock(const std::string& path) override;

 private:
  struct state;
  class open_file;
  class held_lock;

  std::shared_ptr<state> state_;
};

}  // namespace meander
