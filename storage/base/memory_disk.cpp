#include "storage/base/memory_disk.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <optional>

#include "storage/base/checksum.hpp"

namespace meander {
namespace {

/// A file or folder, apart from its names.
struct inode {
  /// To be called before the bytes from `offset` on change.
  void preserve_synced(std::uint64_t offset) {
    if (offset < synced_size && !overwritten) overwritten = bytes.substr(0, synced_size);
  }

  bool is_folder = false;
  bool locked = false;
  std::uint64_t number = 0;
  std::int64_t modified = 0;
  std::string bytes;
  std::size_t synced_size = 0;
  /// The synced bytes, once they are no longer a prefix of `bytes`.
  std::optional<std::string> overwritten;
};

using name_table = std::map<std::string, std::shared_ptr<inode>>;

std::shared_ptr<inode> new_folder() {
  auto folder = std::make_shared<inode>();
  folder->is_folder = true;
  return folder;
}

std::string normal(const std::string& path) {
  return *resolve_path(path, [](const std::string&) { return result<std::string>(); });
}

std::vector<std::string> children(const name_table& names, const std::string& folder) {
  const auto prefix = folder == "/" ? folder : folder + "/";
  std::vector<std::string> paths;
  for (auto at = names.upper_bound(prefix); at != names.end() && at->first.starts_with(prefix); ++at) {
    if (at->first.find('/', prefix.size()) == std::string::npos) paths.push_back(at->first);
  }
  return paths;
}

}  // namespace

struct memory_disk::state {
  /// Counts a call, and tells whether the disk fails it.
  bool failing() {
    if (!calls_left) return false;
    if (*calls_left == 0) return true;
    --*calls_left;
    return false;
  }

  std::uint64_t used_bytes() const {
    std::uint64_t total = 0;
    for (const auto& [path, node] : names) total += node->bytes.size();
    return total;
  }

  std::uint64_t room() const { return capacity ? *capacity - std::min(*capacity, used_bytes()) : UINT64_MAX; }

  result<std::shared_ptr<inode>> find(std::string_view action, const std::string& path) {
    if (failing()) return disk_failure(action, path, EIO);
    const auto found = names.find(normal(path));
    if (found == names.end()) return disk_failure(action, path, ENOENT);
    return found->second;
  }

  result<> check_parent(std::string_view action, const std::string& path) const {
    const auto parent = names.find(parent_folder(normal(path)));
    if (parent == names.end()) return disk_failure(action, path, ENOENT);
    if (!parent->second->is_folder) return disk_failure(action, path, ENOTDIR);
    return {};
  }

  result<std::shared_ptr<inode>> find_file(const std::string& path, access mode) {
    auto found = find("open", path);
    if (found && (*found)->is_folder) return disk_failure("open", path, EISDIR);
    if (mode == access::read || !found.failed_as(failure::kind::missing)) return found;
    if (const auto parent = check_parent("open", path); !parent) return parent.error();
    return names[normal(path)] = std::make_shared<inode>(inode{.number = ++inodes});
  }

  name_table survivors(std::uint64_t seed, unsynced tails) const {
    name_table kept;
    for (const auto& [path, node] : synced_names) {
      if (path != "/" && !kept.contains(parent_folder(path))) continue;
      auto size = node->synced_size;
      if (tails == unsynced::torn && !node->overwritten) {
        size += checksum(path, seed) % (node->bytes.size() - size + 1);
      }
      auto copy = std::make_shared<inode>();
      copy->is_folder = node->is_folder;
      copy->number = node->number;
      copy->modified = node->modified;
      copy->bytes = node->overwritten ? *node->overwritten : node->bytes.substr(0, size);
      copy->synced_size = size;
      kept.emplace(path, std::move(copy));
    }
    return kept;
  }

  std::mutex mutex;
  name_table names{{"/", new_folder()}};
  name_table synced_names = names;
  /// Files and locks of an earlier life are dead.
  std::uint64_t life = 0;
  /// Stands for the time of the last write.
  std::int64_t writes = 0;
  std::uint64_t inodes = 0;
  std::optional<std::uint64_t> capacity;
  std::optional<std::uint64_t> calls_left;
  bool syncs_fail = false;
};

class memory_disk::open_file final : public disk_file {
 public:
  open_file(std::shared_ptr<state> owner, std::shared_ptr<inode> node, std::string path, access mode)
      : disk_(std::move(owner)),
        node_(std::move(node)),
        path_(std::move(path)),
        mode_(mode),
        life_(disk_->life) {}

  result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    const std::scoped_lock guard(disk_->mutex);
    if (failing()) return disk_failure("read", path_, EIO);
    return offset < node_->bytes.size() ? node_->bytes.copy(into.data(), into.size(), offset) : 0;
  }

  result<> write(std::uint64_t offset, std::string_view bytes) override {
    const std::scoped_lock guard(disk_->mutex);
    if (failing()) return disk_failure("write", path_, EIO);
    if (mode_ == access::read) return disk_failure("write", path_, EBADF);
    const auto fitting = bytes.substr(0, largest_size() - std::min(largest_size(), offset));
    if (!fitting.empty()) {
      node_->preserve_synced(offset);
      if (node_->bytes.size() < offset) node_->bytes.resize(offset);
      node_->bytes.replace(offset, fitting.size(), fitting);
      node_->modified = ++disk_->writes;
    }
    if (fitting.size() < bytes.size()) return disk_failure("write", path_, ENOSPC);
    return {};
  }

  result<std::uint64_t> size() override {
    const std::scoped_lock guard(disk_->mutex);
    if (failing()) return disk_failure("inspect", path_, EIO);
    return node_->bytes.size();
  }

  result<> truncate(std::uint64_t size) override {
    const std::scoped_lock guard(disk_->mutex);
    if (failing()) return disk_failure("truncate", path_, EIO);
    if (mode_ == access::read) return disk_failure("truncate", path_, EBADF);
    if (size > largest_size()) return disk_failure("truncate", path_, ENOSPC);
    node_->preserve_synced(size);
    node_->bytes.resize(size);
    node_->modified = ++disk_->writes;
    return {};
  }

  result<> sync() override {
    const std::scoped_lock guard(disk_->mutex);
    if (failing() || disk_->syncs_fail) return disk_failure("sync", path_, EIO);
    node_->synced_size = node_->bytes.size();
    node_->overwritten.reset();
    return {};
  }

 private:
  bool failing() { return life_ != disk_->life || disk_->failing(); }
  std::uint64_t largest_size() const {
    return disk_->capacity ? node_->bytes.size() + disk_->room() : UINT64_MAX;
  }

  std::shared_ptr<state> disk_;
  std::shared_ptr<inode> node_;
  std::string path_;
  access mode_;
  std::uint64_t life_;
};

class memory_disk::held_lock final : public disk_lock {
 public:
  held_lock(std::shared_ptr<state> owner, std::shared_ptr<inode> node)
      : disk_(std::move(owner)), node_(std::move(node)), life_(disk_->life) {
    node_->locked = true;
  }
  held_lock(const held_lock&) = delete;
  held_lock& operator=(const held_lock&) = delete;
  ~held_lock() override {
    const std::scoped_lock guard(disk_->mutex);
    if (life_ == disk_->life) node_->locked = false;
  }

 private:
  std::shared_ptr<state> disk_;
  std::shared_ptr<inode> node_;
  std::uint64_t life_;
};

memory_disk::memory_disk() : state_(std::make_shared<state>()) {}

void memory_disk::power_cut(std::uint64_t seed, unsynced tails) {
  const std::scoped_lock guard(state_->mutex);
  state_->names = state_->synced_names = state_->survivors(seed, tails);
  ++state_->life;
}

std::unique_ptr<memory_disk> memory_disk::after_power_cut(std::uint64_t seed, unsynced tails) const {
  const std::scoped_lock guard(state_->mutex);
  auto copy = std::make_unique<memory_disk>();
  copy->state_->names = copy->state_->synced_names = state_->survivors(seed, tails);
  copy->state_->writes = state_->writes;
  copy->state_->inodes = state_->inodes;
  return copy;
}

void memory_disk::process_crash() {
  const std::scoped_lock guard(state_->mutex);
  for (const auto& [path, node] : state_->names) node->locked = false;
  ++state_->life;
}

void memory_disk::fill(std::uint64_t spare_bytes) {
  const std::scoped_lock guard(state_->mutex);
  state_->capacity = state_->used_bytes() + spare_bytes;
}

void memory_disk::fail(std::uint64_t calls_before) {
  const std::scoped_lock guard(state_->mutex);
  state_->calls_left = calls_before;
}

void memory_disk::fail_syncs() {
  const std::scoped_lock guard(state_->mutex);
  state_->syncs_fail = true;
}

void memory_disk::heal() {
  const std::scoped_lock guard(state_->mutex);
  state_->capacity.reset();
  state_->calls_left.reset();
  state_->syncs_fail = false;
}

result<> memory_disk::flip_bit(const std::string& path, std::uint64_t bit) {
  const std::scoped_lock guard(state_->mutex);
  const auto found = state_->find("damage", path);
  if (!found) return found.error();
  auto& node = **found;
  if (bit / 8 >= node.bytes.size()) return disk_failure("damage", path, EINVAL);
  const auto flip = [bit](std::string& bytes) {
    if (bit / 8 < bytes.size()) bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  };
  flip(node.bytes);
  if (node.overwritten) flip(*node.overwritten);
  return {};
}

std::uint64_t memory_disk::used_bytes() const {
  const std::scoped_lock guard(state_->mutex);
  return state_->used_bytes();
}

result<std::unique_ptr<disk_file>> memory_disk::open(const std::string& path, access mode) {
  const std::scoped_lock guard(state_->mutex);
  const auto node = state_->find_file(path, mode);
  if (!node) return node.error();
  return std::unique_ptr<disk_file>(std::make_unique<open_file>(state_, *node, path, mode));
}

result<disk_entry> memory_disk::inspect(const std::string& path) {
  const std::scoped_lock guard(state_->mutex);
  const auto found = state_->find("inspect", path);
  if (!found) return found.error();
  const auto& node = **found;
  return disk_entry{node.is_folder ? disk_entry::kind::folder : disk_entry::kind::file, node.bytes.size(),
                    node.modified, node.number};
}

result<std::vector<std::string>> memory_disk::list(const std::string& folder) {
  const std::scoped_lock guard(state_->mutex);
  const auto found = state_->find("list", folder);
  if (!found) return found.error();
  if (!(*found)->is_folder) return disk_failure("list", folder, ENOTDIR);
  auto names = children(state_->names, normal(folder));
  for (auto& name : names) name.erase(0, name.rfind('/') + 1);
  return names;
}

result<> memory_disk::make_folders(const std::string& folder) {
  const std::scoped_lock guard(state_->mutex);
  if (state_->failing()) return disk_failure("create the folder", folder, EIO);
  const auto whole = normal(folder);
  for (std::size_t end = 0; end != std::string::npos;) {
    end = whole.find('/', end + 1);
    const auto path = whole.substr(0, end);
    auto& node = state_->names[path];
    if (!node) node = state_->synced_names[path] = new_folder();
    if (!node->is_folder) return disk_failure("create the folder", path, ENOTDIR);
  }
  return {};
}

result<> memory_disk::sync_folder(const std::string& folder) {
  const std::scoped_lock guard(state_->mutex);
  if (const auto found = state_->find("sync", folder); !found) return found.error();
  if (state_->syncs_fail) return disk_failure("sync", folder, EIO);
  for (const auto& path : children(state_->synced_names, normal(folder))) state_->synced_names.erase(path);
  for (const auto& path : children(state_->names, normal(folder))) {
    state_->synced_names[path] = state_->names[path];
  }
  return {};
}

result<> memory_disk::rename(const std::string& from, const std::string& to) {
  const std::scoped_lock guard(state_->mutex);
  const auto found = state_->find("rename", from);
  if (!found) return found.error();
  if (auto parent = state_->check_parent("rename to", to); !parent) return parent;
  const auto replaced = state_->names.find(normal(to));
  if ((*found)->is_folder || (replaced != state_->names.end() && replaced->second->is_folder)) {
    return disk_failure("rename", from + " to " + to, EISDIR);
  }
  state_->names.erase(normal(from));
  state_->names[normal(to)] = *found;
  return {};
}

result<> memory_disk::remove(const std::string& path) {
  const std::scoped_lock guard(state_->mutex);
  if (const auto found = state_->find("remove", path); !found) return found.error();
  const auto name = normal(path);
  if (name == "/" || !children(state_->names, name).empty()) return disk_failure("remove", path, ENOTEMPTY);
  state_->names.erase(name);
  return {};
}

result<std::string> memory_disk::resolve(const std::string& path) {
  return normal(path);
}

result<std::unique_ptr<disk_lock>> memory_disk::lock(const std::string& path) {
  const std::scoped_lock guard(state_->mutex);
  const auto node = state_->find_file(path, access::write);
  if (!node) return node.error();
  if ((*node)->locked) return failure{failure::kind::conflict, path + " is locked"};
  return std::unique_ptr<disk_lock>(std::make_unique<held_lock>(state_, *node));
}

}  // namespace meander
