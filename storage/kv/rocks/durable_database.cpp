#include "storage/kv/rocks/durable_database.hpp"

#include <utility>

#include "storage/base/background.hpp"

namespace meander {

result<std::unique_ptr<durable_database>> durable_database::open(disk& files, const std::string& folder,
                                                                 key_filter is_essential) {
  if (const auto made = files.make_folders(folder); !made) return made.error();
  auto lock = files.lock(folder + "/LOCK");
  if (lock.failed_as(failure::kind::conflict)) {
    return failure{failure::kind::conflict, "another process is using the data folder " + folder};
  }
  if (!lock) return lock.error();
  auto engine = rocks_engine::open(files, folder, is_essential);
  if (!engine) return engine.error();
  return std::make_unique<durable_database>(files, folder, std::move(is_essential), std::move(*lock),
                                            std::move(*engine));
}

durable_database::durable_database(disk& files, std::string folder, key_filter is_essential,
                                   std::unique_ptr<disk_lock> lock, std::unique_ptr<rocks_engine> engine)
    : files_(files),
      folder_(std::move(folder)),
      is_essential_(std::move(is_essential)),
      lock_(std::move(lock)),
      engine_(std::move(engine)) {}

durable_database::~durable_database() {
  stop_reclaiming_ = true;
  {
    const std::scoped_lock guard(reclaim_mutex_);
    closing_ = true;
  }
  reclaim_wanted_.notify_one();
  reclaimer_.join();
}

result<std::string> durable_database::get(std::string_view key) {
  const auto held = hold_engine();
  return held ? engine_->get(key) : held.error();
}

result<> durable_database::scan(std::string_view from, std::string_view to, const visitor& visit) {
  const auto held = hold_engine();
  return held ? engine_->scan(from, to, visit) : held.error();
}

result<std::vector<std::string>> durable_database::keys(std::string_view from, std::string_view to) {
  const auto held = hold_engine();
  return held ? engine_->keys(from, to) : held.error();
}

result<> durable_database::write(write_batch batch, durability level) {
  const auto held = hold_engine();
  if (!held) return held.error();
  auto written = engine_->write(std::move(batch), level);
  const bool urgent = engine_->is_short_of_space();
  short_of_space_ = urgent;
  if (engine_->has_failed()) {
    broken_ = true;
    stop_reclaiming_ = true;
  } else if (urgent || engine_->has_garbage()) {
    request_reclaim(urgent);
  }
  return written;
}

// Reads too wait for the reopening, which alone settles whether the failed write happened.
result<std::shared_lock<std::shared_mutex>> durable_database::hold_engine() {
  while (true) {
    if (std::shared_lock shared(engine_mutex_); !broken_) return shared;
    const std::scoped_lock exclusive(engine_mutex_);
    if (!broken_) continue;
    engine_.reset();
    auto reopened = rocks_engine::open(files_, folder_, is_essential_);
    if (!reopened) return reopened.error();
    engine_ = std::move(*reopened);
    broken_ = false;
    stop_reclaiming_ = false;
  }
}

void durable_database::request_reclaim(bool urgent) {
  const std::scoped_lock guard(reclaim_mutex_);
  reclaim_due_ = true;
  reclaim_urgent_ = reclaim_urgent_ || urgent;
  reclaim_wanted_.notify_one();
}

void durable_database::reclaim_until_closed() {
  move_thread_to_background();
  while (true) {
    std::unique_lock guard(reclaim_mutex_);
    reclaim_wanted_.wait(guard, [this] { return reclaim_due_ || closing_; });
    if (closing_) return;
    reclaim_due_ = false;
    const bool urgent = std::exchange(reclaim_urgent_, false);
    guard.unlock();
    const std::shared_lock shared(engine_mutex_);
    if (!broken_) engine_->reclaim(urgent, stop_reclaiming_);
  }
}

result<std::unique_ptr<database>> open_database(disk& files, const std::string& folder) {
  auto opened = durable_database::open(files, folder);
  if (!opened) return opened.error();
  return std::unique_ptr<database>(std::move(*opened));
}

}  // namespace meander
