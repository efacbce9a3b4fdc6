#include "storage/base/disk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <system_error>

#include "storage/base/background.hpp"
#include "storage/base/descriptor.hpp"

namespace meander {

failure disk_failure(std::string_view action, const std::string& path, int error_number) {
  auto what = failure::kind::unavailable;
  switch (error_number) {
    case ENOENT:
      what = failure::kind::missing;
      break;
    case EACCES:
    case EPERM:
    case EBADF:
    case EINVAL:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
    case ENOTEMPTY:
    case ESPIPE:
    case EXDEV:
      what = failure::kind::invalid;
      break;
    default:
      break;
  }
  return {what, "cannot " + std::string(action) + " " + path + ": " +
                    std::generic_category().message(error_number)};
}

std::string parent_folder(const std::string& path) {
  const auto slash = path.find_last_of('/', path.find_last_not_of('/'));
  return slash == 0 || slash == std::string::npos ? "/" : path.substr(0, slash);
}

result<std::string> resolve_path(const std::string& path, const link_reader& read_link) {
  constexpr int max_links = 40;
  std::string resolved;
  std::string rest = path;
  int links = 0;
  while (!rest.empty()) {
    const auto slash = rest.find('/');
    const auto name = rest.substr(0, slash);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      if (!resolved.empty()) resolved.erase(resolved.rfind('/'));
      continue;
    }
    auto next = resolved + "/" + name;
    const auto target = read_link(next);
    if (!target) return target.error();
    if (target->empty()) {
      resolved = std::move(next);
      continue;
    }
    if (++links > max_links) return disk_failure("resolve", path, ELOOP);
    if (target->front() == '/') resolved.clear();
    rest.insert(0, *target + "/");
  }
  return resolved.empty() ? std::string("/") : resolved;
}

namespace {

auto despite_signals(const auto& call) {
  auto outcome = call();
  while (outcome < 0 && errno == EINTR) outcome = call();
  return outcome;
}

result<> checked(int outcome, std::string_view action, const std::string& path) {
  if (outcome < 0) return disk_failure(action, path, errno);
  return {};
}

/// Also serves as a lock, since closing the descriptor releases it.
class posix_file final : public disk_file, public disk_lock {
 public:
  static result<std::unique_ptr<posix_file>> open(const std::string& path, int flags) {
    // O_NONBLOCK means nothing to a regular file, and keeps a named pipe from blocking the caller for ever.
    descriptor opened(
        despite_signals([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666); }));
    if (!opened) return disk_failure("open", path, errno);
    return std::make_unique<posix_file>(std::move(opened), path);
  }

  posix_file(descriptor opened, std::string path) : opened_(std::move(opened)), path_(std::move(path)) {}

  int number() const { return opened_.get(); }

  result<std::size_t> read(std::uint64_t offset, std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size()) {
      const std::size_t size = next_portion(into.size() - done);
      const auto count = despite_signals(
          [&] { return ::pread(number(), into.data() + done, size, static_cast<off_t>(offset + done)); });
      if (count < 0) return disk_failure("read", path_, errno);
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    uncache_if_bulk(offset, done);
    return done;
  }

  result<> write(std::uint64_t offset, std::string_view bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      const std::size_t size = next_portion(bytes.size() - done);
      const auto count = despite_signals(
          [&] { return ::pwrite(number(), bytes.data() + done, size, static_cast<off_t>(offset + done)); });
      if (count < 0) return disk_failure("write", path_, errno);
      done += static_cast<std::size_t>(count);
      if (auto handed = hand_to_device(static_cast<std::size_t>(count)); !handed) return handed;
    }
    uncache_if_bulk(offset, bytes.size());
    return {};
  }

  result<std::uint64_t> size() override {
    struct stat status {};
    if (::fstat(number(), &status) < 0) return disk_failure("inspect", path_, errno);
    return static_cast<std::uint64_t>(status.st_size);
  }

  result<> truncate(std::uint64_t wanted) override {
    const auto before = size();
    if (!before) return before.error();
    if (wanted <= *before) return cut_at(wanted);
    int error = EINTR;
    while (error == EINTR) error = ::posix_fallocate(number(), 0, static_cast<off_t>(wanted));
    if (error == 0) return {};
    // Some file systems keep what they could allocate.
    static_cast<void>(cut_at(*before));
    return disk_failure("truncate", path_, error);
  }

  result<> sync() override {
    unhanded_bytes_ = 0;
    return checked(despite_signals([&] { return ::fdatasync(number()); }), "sync", path_);
  }

 private:
  static constexpr std::size_t portion_bytes = std::size_t{256} << 10;
  static constexpr std::size_t least_bulk_bytes = std::size_t{2} << 20;
  static constexpr std::uint64_t page_bytes = 4096;

  result<> cut_at(std::uint64_t size) {
    return checked(despite_signals([&] { return ::ftruncate(number(), static_cast<off_t>(size)); }),
                   "truncate", path_);
  }

  static std::size_t next_portion(std::size_t left) {
    return thread_is_in_background ? std::min(left, portion_bytes) : left;
  }

  /// Written bytes go to the device a portion at a time, or a step's sync would queue behind megabytes of
  /// them. A background thread also waits for each portion.
  result<> hand_to_device(std::size_t written) {
    if ((unhanded_bytes_ += written) < portion_bytes) return {};
    unhanded_bytes_ = 0;
    const unsigned int waits =
        thread_is_in_background ? SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER : 0;
    // Waiting takes the error that a later sync would have reported, so it must not be dropped.
    if (::sync_file_range(number(), 0, 0, SYNC_FILE_RANGE_WRITE | waits) < 0 && errno != ENOSYS)
      return disk_failure("sync", path_, errno);
    return {};
  }

  /// A large state is in its task's memory already. A copy in the page cache would double that, and be freed
  /// all at once, which stalls the disk of a virtual machine that returns free memory to its host.
  void uncache_if_bulk(std::uint64_t offset, std::size_t size) const {
    if (thread_is_in_background && size >= least_bulk_bytes)
      ::posix_fadvise(number(), 0, static_cast<off_t>((offset + size) / page_bytes * page_bytes),
                      POSIX_FADV_DONTNEED);
  }

  descriptor opened_;
  std::string path_;
  std::atomic<std::size_t> unhanded_bytes_ = 0;
};

class posix_disk final : public disk {
 public:
  result<std::unique_ptr<disk_file>> open(const std::string& path, access mode) override {
    auto file = posix_file::open(path, mode == access::read ? O_RDONLY : O_RDWR | O_CREAT);
    if (!file) return file.error();
    return std::unique_ptr<disk_file>(std::move(*file));
  }

  result<disk_entry> inspect(const std::string& path) override {
    struct stat status {};
    if (::stat(path.c_str(), &status) < 0) return disk_failure("inspect", path, errno);
    disk_entry entry{disk_entry::kind::other, static_cast<std::uint64_t>(status.st_size),
                     status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec, status.st_ino};
    if (S_ISREG(status.st_mode)) entry.what = disk_entry::kind::file;
    if (S_ISDIR(status.st_mode)) entry.what = disk_entry::kind::folder;
    return entry;
  }

  result<std::vector<std::string>> list(const std::string& folder) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
    if (!stream) return disk_failure("list", folder, errno);
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(stream.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) return disk_failure("list", folder, errno);
    std::sort(names.begin(), names.end());
    return names;
  }

  result<> make_folders(const std::string& folder) override {
    if (const auto existing = inspect(folder)) {
      if (existing->what == disk_entry::kind::folder) return {};
      return disk_failure("create the folder", folder, ENOTDIR);
    }
    const auto parent = parent_folder(folder);
    if (auto made = make_folders(parent); !made) return made;
    if (::mkdir(folder.c_str(), 0777) < 0 && errno != EEXIST) {
      return disk_failure("create the folder", folder, errno);
    }
    return sync_folder(parent);
  }

  result<> sync_folder(const std::string& folder) override {
    const auto opened = posix_file::open(folder, O_RDONLY | O_DIRECTORY);
    if (!opened) return opened.error();
    return checked(despite_signals([&] { return ::fsync((*opened)->number()); }), "sync", folder);
  }

  result<> rename(const std::string& from, const std::string& to) override {
    const auto both = from + " to " + to;
    return checked(std::rename(from.c_str(), to.c_str()), "rename", both);
  }

  result<> remove(const std::string& path) override {
    return checked(std::remove(path.c_str()), "remove", path);
  }

  result<std::string> resolve(const std::string& path) override {
    return resolve_path(path, [](const std::string& link) -> result<std::string> {
      std::string target(PATH_MAX, '\0');
      const auto size = ::readlink(link.c_str(), target.data(), target.size());
      if (size >= 0) return target.substr(0, static_cast<std::size_t>(size));
      if (errno == EINVAL || errno == ENOENT || errno == ENOTDIR) return std::string();
      return disk_failure("resolve", link, errno);
    });
  }

  // Unlike a POSIX record lock, flock also excludes other descriptors of this process.
  result<std::unique_ptr<disk_lock>> lock(const std::string& path) override {
    auto file = posix_file::open(path, O_RDWR | O_CREAT);
    if (!file) return file.error();
    if (::flock((*file)->number(), LOCK_EX | LOCK_NB) < 0) {
      if (errno == EWOULDBLOCK) return failure{failure::kind::conflict, path + " is locked"};
      return disk_failure("lock", path, errno);
    }
    return std::unique_ptr<disk_lock>(std::move(*file));
  }
};

}  // namespace

disk& system_disk() {
  static posix_disk instance;
  return instance;
}

}  // namespace meander
