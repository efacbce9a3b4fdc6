#include "actors/runtime/faults/faulty_disk.hpp"

#include <algorithm>
#include <cerrno>
#include <random>
#include <thread>

namespace meander {

/// How to bring a file back to its last sync.
struct faulty_disk::journal {
  /// A change that overwrites more than this is taken to have reached the platter.
  static constexpr std::uint64_t most_saved_bytes = std::uint64_t{64} << 20;

  struct overwritten {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::mutex mutex;
  bool dirty = false;
  std::uint64_t synced_size = 0;
  std::uint64_t size = 0;  ///< As our last change left it.
  std::vector<overwritten> saved;
  std::uint64_t saved_bytes = 0;

  void clear() {
    dirty = false;
    saved.clear();
    saved_bytes = 0;
  }

  /// Runs `change`, which touches only [from, to).
  result<> record(disk_file& real, std::uint64_t from, std::uint64_t to, const auto& change) {
    const std::lock_guard lock(mutex);
    const auto before = real.size();
    if (!before) return before.error();
    if (!dirty || *before != size) {
      clear();
      synced_size = *before;
    }
    to = std::min({to, synced_size, *before});
    saved_bytes += to - std::min(from, to);
    dirty = saved_bytes <= most_saved_bytes;
    if (dirty && from < to) {
      overwritten old{from, std::string(to - from, '\0')};
      if (const auto read = real.read(from, old.bytes); !read) return read.error();
      saved.push_back(std::move(old));
    }
    result<> outcome = change();
    if (const auto after = real.size()) size = *after;
    return outcome;
  }

  /// Returns the number of bytes lost. `kept` is how much of the tail stays.
  result<std::uint64_t> undo(disk_file& real, std::uint64_t kept) const {
    for (auto old = saved.rbegin(); old != saved.rend(); ++old) {
      if (const auto written = real.write(old->offset, old->bytes); !written) return written.error();
    }
    if (const auto cut = real.truncate(synced_size + kept); !cut) return cut.error();
    return saved_bytes + tail() - kept;
  }

  std::uint64_t tail() const { return size - std::min(size, synced_size); }
};

class faulty_disk::file final : public disk_file {
 public:
  /// `changes` is null for a file that is only read.
  file(faulty_disk& owner, std::string path, std::unique_ptr<disk_file> real,
       std::shared_ptr<journal> changes)
      : owner_(owner), path_(std::move(path)), real_(std::move(real)), changes_(std::move(changes)) {}
  file(const file&) = delete;
  file& operator=(const file&) = delete;
  ~file() override {
    if (changes_) owner_.release(path_, std::move(changes_));
  }

  result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    const auto allowed = owner_.refusal("read", path_, /*needs_space=*/false);
    return allowed ? real_->read(offset, into) : allowed.error();
  }

  result<> write(std::uint64_t offset, std::string_view bytes) override {
    if (auto allowed = owner_.refusal("write", path_, /*needs_space=*/true); !allowed) return allowed;
    return change(offset, offset + bytes.size(), [&] { return real_->write(offset, bytes); });
  }

  result<std::uint64_t> size() override { return real_->size(); }

  result<> truncate(std::uint64_t size) override {
    if (auto allowed = owner_.refusal("truncate", path_, /*needs_space=*/false); !allowed) return allowed;
    return change(size, UINT64_MAX, [&] { return real_->truncate(size); });
  }

  result<> sync() override {
    owner_.await_slow_sync();
    if (auto allowed = owner_.refusal("sync", path_, /*needs_space=*/false); !allowed) return allowed;
    const auto powered = owner_.power();
    if (!changes_) return real_->sync();
    const std::lock_guard lock(changes_->mutex);
    result<> synced = real_->sync();
    if (synced) changes_->clear();
    return synced;
  }

 private:
  result<> change(std::uint64_t from, std::uint64_t to, const auto& action) {
    const auto powered = owner_.power();
    return changes_ ? changes_->record(*real_, from, to, action) : action();
  }

  faulty_disk& owner_;
  std::string path_;
  std::unique_ptr<disk_file> real_;
  std::shared_ptr<journal> changes_;
};

void faulty_disk::impose(const std::vector<fault>& lasting) {
  const auto has = [&](disk_fault mode) {
    return std::ranges::any_of(lasting, [&](const fault& strike) {
      return strike.what == fault::kind::disk && strike.disk == mode;
    });
  };
  full_ = has(disk_fault::full);
  failing_ = has(disk_fault::failing);

  const std::lock_guard lock(slow_mutex_);
  sync_delay_ = duration::zero();
  for (const fault& strike : lasting) {
    if (strike.what == fault::kind::disk) sync_delay_ += strike.added_delay;
  }
  slowness_changed_.notify_all();
}

result<std::uint64_t> faulty_disk::cut_power(std::optional<std::uint64_t> tear_seed) {
  halt();
  const std::scoped_lock lock(names_mutex_);
  std::mt19937_64 random(tear_seed.value_or(0));
  std::uint64_t lost = 0;
  for (const auto& [path, changes] : journals_) {
    const auto entry = real_.inspect(path);
    if (!changes->dirty || !entry || entry->size != changes->size) continue;
    const auto real = real_.open(path, access::write);
    if (!real) return real.error();
    auto undone = changes->undo(**real, tear_seed && changes->tail() > 0 ? random() % changes->tail() : 0);
    if (!undone) return undone;
    lost += *undone;
  }
  journals_.clear();
  if (tear_seed) return lost;

  for (const std::string& path : std::exchange(unsynced_names_, {})) {
    const auto entry = real_.inspect(path);
    if (!entry || (!is_own(path) && entry->size > 0)) continue;
    if (const auto removed = real_.remove(path); !removed) return removed.error();
    lost += entry->size;
  }
  return lost;
}

result<> faulty_disk::hold_still(const std::function<result<>()>& work) {
  const std::scoped_lock lock(power_mutex_);
  return work();
}

void faulty_disk::halt() {
  powered_ = false;
  const std::scoped_lock lock(power_mutex_);
}

result<std::unique_ptr<disk_file>> faulty_disk::open(const std::string& path, access mode) {
  const auto powered = power();
  const bool creates = mode == access::write && !real_.inspect(path);
  if (creates) {
    if (const auto allowed = refusal("create", path, /*needs_space=*/true); !allowed) return allowed.error();
  }
  auto real = real_.open(path, mode);
  if (!real) return real;

  std::shared_ptr<journal> changes;
  if (mode == access::write) {
    const std::lock_guard lock(names_mutex_);
    if (creates) unsynced_names_.insert(path);
    changes = journals_.try_emplace(path, std::make_shared<journal>()).first->second;
  }
  return std::unique_ptr<disk_file>(
      std::make_unique<file>(*this, path, std::move(*real), std::move(changes)));
}

result<> faulty_disk::make_folders(const std::string& folder) {
  if (!real_.inspect(folder)) {
    if (auto allowed = refusal("create", folder, /*needs_space=*/true); !allowed) return allowed;
  }
  const auto powered = power();
  return real_.make_folders(folder);
}

result<> faulty_disk::sync_folder(const std::string& folder) {
  await_slow_sync();
  if (auto allowed = refusal("sync", folder, /*needs_space=*/false); !allowed) return allowed;
  const auto powered = power();
  {
    const std::lock_guard lock(names_mutex_);
    keep_new_names(folder);
  }
  return real_.sync_folder(folder);
}

result<> faulty_disk::rename(const std::string& from, const std::string& to) {
  if (auto allowed = refusal("rename", from, /*needs_space=*/false); !allowed) return allowed;
  const auto powered = power();
  const std::lock_guard lock(names_mutex_);
  if (auto renamed = real_.rename(from, to); !renamed) return renamed;
  keep_new_names(parent_folder(from));
  keep_new_names(parent_folder(to));
  auto moved = journals_.extract(from);
  journals_.erase(to);
  if (moved) journals_[to] = std::move(moved.mapped());
  return {};
}

result<> faulty_disk::remove(const std::string& path) {
  if (auto allowed = refusal("remove", path, /*needs_space=*/false); !allowed) return allowed;
  const auto powered = power();
  const std::lock_guard lock(names_mutex_);
  if (auto removed = real_.remove(path); !removed) return removed;
  keep_new_names(parent_folder(path));
  journals_.erase(path);
  return {};
}

std::shared_lock<std::shared_mutex> faulty_disk::power() {
  std::shared_lock lock(power_mutex_);
  if (powered_) return lock;
  lock.unlock();
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

result<> faulty_disk::refusal(std::string_view action, const std::string& path, bool needs_space) const {
  if (failing_) return disk_failure(action, path, EIO);
  if (full_ && needs_space) return disk_failure(action, path, ENOSPC);
  return {};
}

void faulty_disk::await_slow_sync() {
  const auto began = std::chrono::steady_clock::now();
  std::unique_lock lock(slow_mutex_);
  while (std::chrono::steady_clock::now() < began + sync_delay_) {
    slowness_changed_.wait_until(lock, began + sync_delay_);
  }
}

void faulty_disk::keep_new_names(const std::string& folder) {
  std::erase_if(unsynced_names_, [&](const std::string& path) {
    const std::string parent = parent_folder(path);
    return parent == folder || parent + "/" == folder;
  });
}

void faulty_disk::release(const std::string& path, std::shared_ptr<journal> changes) {
  const std::lock_guard lock(names_mutex_);
  const auto entry = journals_.find(path);
  const bool is_last = entry != journals_.end() && entry->second == changes && changes.use_count() == 2;
  changes.reset();
  if (!is_last) return;
  if (!is_own(path)) unsynced_names_.erase(path);
  if (!is_own(path) || !entry->second->dirty) journals_.erase(entry);
}

}  // namespace meander
