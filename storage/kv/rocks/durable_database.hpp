#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#include "storage/kv/rocks/engine.hpp"

namespace meander {

/// Owns the folder's lock, replaces the engine after a failed write, and frees space in the background.
class durable_database final : public database {
 public:
  /// As open_database(). Writes of the keys that `is_essential` picks go on for a while on a full disk.
  static result<std::unique_ptr<durable_database>> open(disk& files, const std::string& folder,
                                                        key_filter is_essential = {});

  durable_database(disk& files, std::string folder, key_filter is_essential, std::unique_ptr<disk_lock> lock,
                   std::unique_ptr<rocks_engine> engine);
  ~durable_database() override;

  result<std::string> get(std::string_view key) override;
  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override;
  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override;
  result<> write(write_batch batch, durability level) override;

  /// Whether it lacked disk space at its last write.
  bool is_short_of_space() const { return short_of_space_; }
  /// Frees all the space that it can, in the background, however little that is.
  void make_room() { request_reclaim(true); }

 private:
  result<std::shared_lock<std::shared_mutex>> hold_engine();
  void request_reclaim(bool urgent);
  void reclaim_until_closed();

  disk& files_;
  std::string folder_;
  key_filter is_essential_;
  std::unique_ptr<disk_lock> lock_;

  std::shared_mutex engine_mutex_;
  std::unique_ptr<rocks_engine> engine_;
  std::atomic<bool> broken_ = false;
  std::atomic<bool> short_of_space_ = false;

  std::mutex reclaim_mutex_;
  std::condition_variable reclaim_wanted_;
  bool reclaim_due_ = true;
  bool reclaim_urgent_ = false;
  bool closing_ = false;
  std::atomic<bool> stop_reclaiming_ = false;
  std::thread reclaimer_{[this] { reclaim_until_closed(); }};
};

}  // namespace meander
