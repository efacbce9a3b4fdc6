#include "actors/engine/plan/node_files.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include <meander/error.hpp>

#include "storage/base/sigpipe_guard.hpp"

namespace meander {
namespace {

[[noreturn]] void raise_failure(const failure& cause) {
  if (cause.what == failure::kind::unavailable) throw unavailable(cause.message);
  throw fatal_error(cause.message);
}

template <class T>
T or_throw(result<T> outcome) {
  if (!outcome) raise_failure(outcome.error());
  return std::move(*outcome);
}

std::string folder_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

bool is_under(std::string_view path, std::string_view root) {
  if (root.ends_with('/')) root.remove_suffix(1);
  return path.starts_with(root) && (path.size() == root.size() || path[root.size()] == '/');
}

class node_file final : public file {
 public:
  node_file(disk& storage, const std::string& path, disk::access mode)
      : disk_(storage), folder_(folder_of(path)), file_(or_throw(storage.open(path, mode))) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    return or_throw(file_->read(offset, into));
  }
  void write(std::uint64_t offset, std::string_view bytes) override { or_throw(file_->write(offset, bytes)); }
  std::uint64_t size() override { return or_throw(file_->size()); }
  void truncate(std::uint64_t size) override { or_throw(file_->truncate(size)); }
  void sync() override {
    or_throw(file_->sync());
    if (name_is_durable_) return;
    or_throw(disk_.sync_folder(folder_));
    name_is_durable_ = true;
  }

 private:
  disk& disk_;
  std::string folder_;
  std::unique_ptr<disk_file> file_;
  bool name_is_durable_ = false;
};

/// A part of the regular file that is standard input.
class standard_input_file final : public file {
 public:
  standard_input_file(off_t start, off_t end) : start_(start), size_(std::max(start, end) - start) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    const ssize_t count =
        ::pread(STDIN_FILENO, into.data(), into.size(), start_ + static_cast<off_t>(offset));
    if (count < 0) throw fatal_error("cannot read standard input: " + std::generic_category().message(errno));
    return static_cast<std::size_t>(count);
  }
  std::uint64_t size() override { return size_; }
  void write(std::uint64_t /*offset*/, std::string_view /*bytes*/) override { refuse(); }
  void truncate(std::uint64_t /*size*/) override { refuse(); }
  void sync() override {}

 private:
  [[noreturn]] static void refuse() { throw fatal_error("standard input cannot be written"); }

  off_t start_;
  std::uint64_t size_;
};

bool becomes_ready(int descriptor, short event, int patience_ms) {
  pollfd waiting{.fd = descriptor, .events = event, .revents = 0};
  return ::poll(&waiting, 1, patience_ms) > 0;
}

}  // namespace

node_files::node_files(disk& storage, file_access allowed) : disk_(storage), allowed_(std::move(allowed)) {}

std::string node_files::admit(const std::string& path) const {
  if (!allowed_.unrestricted && allowed_.roots.empty()) {
    throw fatal_error(path + ": this node gives jobs no files; start it with --files " + folder_of(path));
  }
  std::string resolved = or_throw(disk_.resolve(path));
  if (allowed_.unrestricted) return resolved;
  std::string listed;
  for (const auto& root : allowed_.roots) {
    if (const auto real_root = disk_.resolve(root); real_root && is_under(resolved, *real_root))
      return resolved;
    listed += (listed.empty() ? "" : ", ") + root;
  }
  const std::string subject = resolved == path ? path : path + ", with its symbolic links resolved,";
  throw fatal_error(subject + " is outside the folders that this node allows (" + listed +
                    "); start the node with --files for its folder");
}

std::unique_ptr<file> node_files::open_to_read(const std::string& path) {
  return std::make_unique<node_file>(disk_, admit(path), disk::access::read);
}

std::unique_ptr<file> node_files::open_to_write(const std::string& path) {
  const std::string resolved = admit(path);
  or_throw(disk_.make_folders(folder_of(resolved)));
  return std::make_unique<node_file>(disk_, resolved, disk::access::write);
}

std::optional<file_details> node_files::inspect(const std::string& path) {
  const auto entry = disk_.inspect(admit(path));
  if (entry)
    return file_details{entry->what == disk_entry::kind::file, entry->size, entry->modified_ns, entry->inode};
  if (entry.error().what == failure::kind::missing) return std::nullopt;
  raise_failure(entry.error());
}

std::vector<std::string> node_files::list(const std::string& folder) {
  return or_throw(disk_.list(admit(folder)));
}

void node_files::remove(const std::string& path) {
  const std::string folder = admit(folder_of(path));
  or_throw(disk_.remove(folder + path.substr(path.rfind('/'))));
  or_throw(disk_.sync_folder(folder));
}

std::shared_ptr<void> node_files::lock(const std::string& path) {
  auto held = disk_.lock(admit(path));
  if (held) return std::move(*held);
  if (held.error().what == failure::kind::conflict) throw unavailable(path + " is locked by another writer");
  // Some network file systems have no locks.
  return nullptr;
}

void node_files::admit_standard_streams() const {
  if (allowed_.standard_streams) return;
  throw fatal_error(
      "this node gives jobs no standard input or output ('-'); name a file, or use `meander run`");
}

std::optional<std::size_t> node_files::read_standard_input(std::span<char> into,
                                                           std::chrono::milliseconds patience) {
  admit_standard_streams();
  const auto patience_ms = static_cast<int>(std::clamp<std::int64_t>(patience.count(), 0, INT32_MAX));
  if (into.empty() || !becomes_ready(STDIN_FILENO, POLLIN, patience_ms)) return 0;
  const ssize_t count = ::read(STDIN_FILENO, into.data(), into.size());
  if (count > 0) return static_cast<std::size_t>(count);
  if (count == 0) return std::nullopt;
  if (errno == EINTR || errno == EAGAIN) return 0;
  throw fatal_error("cannot read standard input: " + std::generic_category().message(errno));
}

std::unique_ptr<file> node_files::peek_standard_input() {
  admit_standard_streams();
  struct stat status {};
  if (::fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode)) return nullptr;
  return std::make_unique<standard_input_file>(::lseek(STDIN_FILENO, 0, SEEK_CUR), status.st_size);
}

void node_files::write_standard_output(std::string_view bytes) {
  admit_standard_streams();
  // The process has one standard output, on which the lines of several sinks must not mix.
  static std::mutex one_writer;
  const std::lock_guard lock(one_writer);
  const sigpipe_guard guard;
  while (!bytes.empty()) {
    const ssize_t count = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      becomes_ready(STDOUT_FILENO, POLLOUT, -1);
    } else if (errno == EPIPE) {
      throw fatal_error("standard output was closed by the program that read it");
    } else if (errno != EINTR) {
      // Not `unavailable`, even for a full disk: a retry would repeat lines that cannot be taken back.
      throw fatal_error("cannot write to standard output: " + std::generic_category().message(errno));
    }
  }
}

}  // namespace meander
