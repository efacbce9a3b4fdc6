#include "storage/database.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "storage/base/background.hpp"
#include "storage/rocks/engine.hpp"

namespace meander {
namespace {

/// Owns the folder's lock, replaces the engine after a failed write, and frees space in the background.
class lasting_database final : public database {
 public:
  lasting_database(disk& files, std::string folder, std::unique_ptr<disk_lock> lock,
                   std::unique_ptr<rocks_engine> engine)
      : files_(files), folder_(std::move(folder)), lock_(std::move(lock)), engine_(std::move(engine)) {}

  ~lasting_database() override {
    stop_reclaiming_ = true;
    {
      const std::scoped_lock guard(reclaim_mutex_);
      closing_ = true;
    }
    reclaim_wanted_.notify_one();
    reclaimer_.join();
  }

  result<std::string> get(std::string_view key) override {
    const auto held = hold_engine();
    return held ? engine_->get(key) : held.error();
  }

  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override {
    const auto held = hold_engine();
    return held ? engine_->scan(from, to, visit) : held.error();
  }

  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override {
    const auto held = hold_engine();
    return held ? engine_->keys(from, to) : held.error();
  }

  result<> write(write_batch batch, durability level) override {
    const auto held = hold_engine();
    if (!held) return held.error();
    auto written = engine_->write(std::move(batch), level);
    if (!written) {
      broken_ = true;
      stop_reclaiming_ = true;
    } else if (engine_->has_garbage()) {
      const std::scoped_lock guard(reclaim_mutex_);
      reclaim_due_ = true;
      reclaim_wanted_.notify_one();
    }
    return written;
  }

 private:
  // Reads too wait for the reopening, which alone settles whether the failed write happened.
  result<std::shared_lock<std::shared_mutex>> hold_engine() {
    while (true) {
      if (std::shared_lock shared(engine_mutex_); !broken_) return shared;
      const std::scoped_lock exclusive(engine_mutex_);
      if (!broken_) continue;
      engine_.reset();
      auto reopened = rocks_engine::open(files_, folder_);
      if (!reopened) return reopened.error();
      engine_ = std::move(*reopened);
      broken_ = false;
      stop_reclaiming_ = false;
    }
  }

  bool await_garbage() {
    std::unique_lock guard(reclaim_mutex_);
    reclaim_wanted_.wait(guard, [this] { return reclaim_due_ || closing_; });
    reclaim_due_ = false;
    return !closing_;
  }

  void reclaim_until_closed() {
    move_thread_to_background();
    while (await_garbage()) {
      const std::shared_lock shared(engine_mutex_);
      if (!broken_ && engine_->has_garbage()) engine_->reclaim(stop_reclaiming_);
    }
  }

  disk& files_;
  std::string folder_;
  std::unique_ptr<disk_lock> lock_;

  std::shared_mutex engine_mutex_;
  std::unique_ptr<rocks_engine> engine_;
  std::atomic<bool> broken_ = false;

  std::mutex reclaim_mutex_;
  std::condition_variable reclaim_wanted_;
  bool reclaim_due_ = true;
  bool closing_ = false;
  std::atomic<bool> stop_reclaiming_ = false;
  std::thread reclaimer_{[this] { reclaim_until_closed(); }};
};

}  // namespace

result<std::unique_ptr<database>> open_database(disk& files, const std::string& folder) {
  if (const auto made = files.make_folders(folder); !made) return made.error();
  auto lock = files.lock(folder + "/LOCK");
  if (lock.failed_as(failure::kind::conflict)) {
    return failure{failure::kind::conflict, "another process is using the data folder " + folder};
  }
  if (!lock) return lock.error();
  auto engine = rocks_engine::open(files, folder);
  if (!engine) return engine.error();
  return std::unique_ptr<database>(
      std::make_unique<lasting_database>(files, folder, std::move(*lock), std::move(*engine)));
}

}  // namespace meander
