#pragma once

// A disk that can be full, slow or failing, and that remembers what has not been synced, so that a power cut
// can take it back from the real files.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "actors/runtime/faults/fault.hpp"
#include "storage/base/disk.hpp"

namespace meander {

class faulty_disk final : public disk {
 public:
  /// Files outside `own_folder` may be shared with other nodes, so a power cut spares them once they are
  /// closed, or someone else has written to them. `real` must outlive this, and this its files.
  faulty_disk(disk& real, std::string own_folder) : real_(real), own_folder_(std::move(own_folder)) {}

  /// Replaces the faults in force. Those that are not lasting faults of a disk are ignored.
  void impose(const std::vector<fault>& lasting);

  /// Undoes unsynced writes and removes files whose names were not synced. With `tear_seed`, names stay, and
  /// so does a random part of each file's unsynced tail. Returns the number of bytes lost.
  /// Every later change blocks for ever, so the process must end.
  result<std::uint64_t> cut_power(std::optional<std::uint64_t> tear_seed);

  /// Runs `work` while no change is under way.
  result<> hold_still(const std::function<result<>()>& work);
  /// Waits for the changes that are under way. Every later one blocks for ever, so the process must end.
  void halt();

  result<std::unique_ptr<disk_file>> open(const std::string& path, access mode) override;
  result<disk_entry> inspect(const std::string& path) override { return real_.inspect(path); }
  result<std::vector<std::string>> list(const std::string& folder) override { return real_.list(folder); }
  result<> make_folders(const std::string& folder) override;
  result<> sync_folder(const std::string& folder) override;
  result<> rename(const std::string& from, const std::string& to) override;
  result<> remove(const std::string& path) override;
  result<std::string> resolve(const std::string& path) override { return real_.resolve(path); }
  result<std::unique_ptr<disk_lock>> lock(const std::string& path) override { return real_.lock(path); }

 private:
  class file;
  struct journal;

  /// Held during every change.
  std::shared_lock<std::shared_mutex> power();
  result<> refusal(std::string_view action, const std::string& path, bool needs_space) const;
  void await_slow_sync();
  bool is_own(const std::string& path) const { return path.starts_with(own_folder_ + "/"); }
  /// File systems commit a folder's changes in order. Requires names_mutex_.
  void keep_new_names(const std::string& folder);
  void release(const std::string& path, std::shared_ptr<journal> changes);

  disk& real_;
  std::string own_folder_;
  std::atomic<bool> full_ = false;
  std::atomic<bool> failing_ = false;

  std::mutex slow_mutex_;
  std::condition_variable slowness_changed_;
  duration sync_delay_{0};

  std::shared_mutex power_mutex_;
  std::atomic<bool> powered_ = true;

  std::mutex names_mutex_;
  std::map<std::string, std::shared_ptr<journal>> journals_;
  std::set<std::string> unsynced_names_;
};

}  // namespace meander
