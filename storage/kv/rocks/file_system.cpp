#include "storage/kv/rocks/file_system.hpp"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "storage/kv/rocks/folder_check.hpp"

namespace meander {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

/// Turns the disk's outcomes into RocksDB's.
struct translator {
  template <class T>
  IOStatus operator()(const result<T>& outcome) const {
    if (outcome) return IOStatus::OK();
    if (outcome.failed_as(failure::kind::missing)) return IOStatus::PathNotFound(outcome.error().message);
    on_fault(outcome.error());
    // Never NoSpace, which would start RocksDB's own recovery beside ours.
    return IOStatus::IOError(outcome.error().message);
  }

  std::function<void(const failure&)> on_fault;
};

result<> remove_if_present(disk& files, const std::string& path) {
  auto removed = files.remove(path);
  return removed.failed_as(failure::kind::missing) ? result<>() : removed;
}

class reader final : public rocksdb::FSSequentialFile, public rocksdb::FSRandomAccessFile {
 public:
  /// What follows the first `length` bytes is hidden.
  reader(std::unique_ptr<disk_file> file, std::uint64_t length, const translator& status)
      : file_(std::move(file)), length_(length), status_(status) {}

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions&, Slice* bytes, char* scratch,
                IODebugContext*) const override {
    const auto count = file_->read(offset, {scratch, std::min(size, length_ - std::min(length_, offset))});
    *bytes = Slice(scratch, count ? *count : 0);
    return status_(count);
  }
  IOStatus Read(std::size_t size, const IOOptions& options, Slice* bytes, char* scratch,
                IODebugContext* context) override {
    auto status = Read(position_, size, options, bytes, scratch, context);
    position_ += bytes->size();
    return status;
  }
  IOStatus Skip(std::uint64_t size) override {
    position_ += size;
    return IOStatus::OK();
  }

 private:
  std::unique_ptr<disk_file> file_;
  std::uint64_t length_;
  const translator& status_;
  std::uint64_t position_ = 0;
};

class writer final : public rocksdb::FSWritableFile {
 public:
  /// `witness` may be null. Otherwise its size follows that of the file's synced part.
  writer(std::shared_ptr<disk_file> file, std::string path, std::shared_ptr<disk_file> witness,
         disk_reserve& reserve, const translator& status)
      : file_(std::move(file)),
        path_(std::move(path)),
        witness_(std::move(witness)),
        reserve_(reserve),
        status_(status) {}

  using FSWritableFile::Append;
  IOStatus Append(const Slice& bytes, const IOOptions&, IODebugContext*) override {
    const std::uint64_t offset = size_.fetch_add(bytes.size());
    const auto attempt = [&] { return file_->write(offset, bytes.ToStringView()); };
    return status_(reserve_.draw_for("write", path_, bytes.size(), std::cref(attempt)));
  }
  IOStatus Sync(const IOOptions&, IODebugContext*) override {
    const std::uint64_t size = size_;
    const auto synced = file_->sync();
    // A witness that lags behind only shows less.
    if (synced && witness_) static_cast<void>(witness_->truncate(size));
    return status_(synced);
  }
  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return size_; }

 private:
  std::shared_ptr<disk_file> file_;
  std::string path_;
  std::shared_ptr<disk_file> witness_;
  disk_reserve& reserve_;
  const translator& status_;
  std::atomic<std::uint64_t> size_ = 0;
};

class directory final : public rocksdb::FSDirectory {
 public:
  directory(disk& files, std::string path, const translator& status)
      : files_(files), path_(std::move(path)), status_(status) {}

  IOStatus Fsync(const IOOptions&, IODebugContext*) override { return status_(files_.sync_folder(path_)); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

 private:
  disk& files_;
  std::string path_;
  const translator& status_;
};

class file_system final : public rocksdb::FileSystem {
 public:
  file_system(disk& files, disk_reserve& reserve, translator status)
      : files_(files), reserve_(reserve), status_(std::move(status)) {}

  const char* Name() const override { return "meander"; }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions&,
                             std::unique_ptr<rocksdb::FSSequentialFile>* opened, IODebugContext*) override {
    const auto length =
        is_write_ahead_log(path) || is_manifest(path) ? length_to_replay(files_, path) : UINT64_MAX;
    return length ? open_reader(path, *length, *opened) : status_(length);
  }
  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions&,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* opened,
                               IODebugContext*) override {
    return open_reader(path, UINT64_MAX, *opened);
  }
  IOStatus NewWritableFile(const std::string& path, const FileOptions&,
                           std::unique_ptr<rocksdb::FSWritableFile>* opened, IODebugContext*) override {
    auto file = is_write_ahead_log(path) ? create_log(path) : create(path);
    if (!file) return status_(file);
    auto witness = is_manifest(path) ? create(witness_of(path)) : std::shared_ptr<disk_file>();
    if (witness)
      *opened = std::make_unique<writer>(std::move(*file), path, std::move(*witness), reserve_, status_);
    return status_(witness);
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions&,
                        std::unique_ptr<rocksdb::FSDirectory>* opened, IODebugContext*) override {
    *opened = std::make_unique<directory>(files_, path, status_);
    return IOStatus::OK();
  }

  IOStatus FileExists(const std::string& path, const IOOptions&, IODebugContext*) override {
    const auto status = status_(files_.inspect(path));
    return status.IsPathNotFound() ? IOStatus::NotFound(path) : status;
  }
  IOStatus GetChildren(const std::string& folder, const IOOptions&, std::vector<std::string>* children,
                       IODebugContext*) override {
    const auto names = files_.list(folder);
    if (names) *children = *names;
    return status_(names);
  }
  IOStatus GetFileSize(const std::string& path, const IOOptions&, std::uint64_t* size,
                       IODebugContext*) override {
    const auto entry = files_.inspect(path);
    *size = entry ? entry->size : 0;
    return status_(entry);
  }
  IOStatus GetFileModificationTime(const std::string& path, const IOOptions&, std::uint64_t* seconds,
                                   IODebugContext*) override {
    const auto entry = files_.inspect(path);
    if (entry) *seconds = static_cast<std::uint64_t>(entry->modified_ns / 1'000'000'000);
    return status_(entry);
  }
  IOStatus IsDirectory(const std::string& path, const IOOptions&, bool* is_folder, IODebugContext*) override {
    const auto entry = files_.inspect(path);
    if (entry && is_folder != nullptr) *is_folder = entry->what == disk_entry::kind::folder;
    return status_(entry);
  }
  IOStatus GetAbsolutePath(const std::string& path, const IOOptions&, std::string* absolute,
                           IODebugContext*) override {
    *absolute = path;
    return IOStatus::OK();
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions&, IODebugContext*) override {
    if (is_manifest(path)) static_cast<void>(files_.remove(witness_of(path)));
    const auto removed = is_write_ahead_log(path) ? remove_log(path) : files_.remove(path);
    reserve_.refill();
    return status_(removed);
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions&,
                      IODebugContext*) override {
    return status_(
        reserve_.draw_for("rename", from + " to " + to, 0, [&] { return files_.rename(from, to); }));
  }
  IOStatus CreateDir(const std::string& path, const IOOptions&, IODebugContext*) override {
    return status_(files_.make_folders(path));
  }
  IOStatus CreateDirIfMissing(const std::string& path, const IOOptions&, IODebugContext*) override {
    return status_(files_.make_folders(path));
  }
  IOStatus DeleteDir(const std::string& path, const IOOptions&, IODebugContext*) override {
    return status_(files_.remove(path));
  }

  IOStatus LockFile(const std::string&, const IOOptions&, rocksdb::FileLock** lock,
                    IODebugContext*) override {
    *lock = nullptr;
    return IOStatus::OK();
  }
  IOStatus UnlockFile(rocksdb::FileLock*, const IOOptions&, IODebugContext*) override {
    return IOStatus::OK();
  }
  IOStatus GetTestDirectory(const IOOptions&, std::string*, IODebugContext*) override {
    return IOStatus::NotSupported();
  }

 private:
  IOStatus open_reader(const std::string& path, std::uint64_t length, auto& opened) {
    auto file = files_.open(path, disk::access::read);
    if (file) opened = std::make_unique<reader>(std::move(*file), length, status_);
    return status_(file);
  }

  result<std::shared_ptr<disk_file>> create(const std::string& path) {
    std::shared_ptr<disk_file> file;
    const auto created = reserve_.draw_for("open", path, 0, [&]() -> result<> {
      auto opened = files_.open(path, disk::access::write);
      if (!opened) return opened.error();
      file = std::move(*opened);
      return file->truncate(0);
    });
    if (!created) return created.error();
    return file;
  }

  // The log before is synced first, or a power cut could keep later writes and lose earlier ones.
  result<std::shared_ptr<disk_file>> create_log(const std::string& path) {
    const std::scoped_lock guard(mutex_);
    if (const auto previous = newest_log_.lock()) {
      if (const auto synced = previous->sync(); !synced) return synced.error();
    }
    auto log = create(path);
    if (!log) return log;
    if (const auto named = files_.sync_folder(parent_folder(path)); !named) return named.error();
    // RocksDB syncs the folder again along with the log's first sync.
    if (auto witness = create(witness_of(path)); !witness) return witness;
    newest_log_ = *log;
    return log;
  }

  result<> remove_log(const std::string& path) {
    if (auto removed = remove_if_present(files_, witness_of(path)); !removed) return removed;
    if (auto synced = files_.sync_folder(parent_folder(path)); !synced) return synced;
    return files_.remove(path);
  }

  disk& files_;
  disk_reserve& reserve_;
  translator status_;
  std::mutex mutex_;
  std::weak_ptr<disk_file> newest_log_;
};

}  // namespace

std::unique_ptr<rocksdb::Env> make_rocksdb_environment(disk& files, disk_reserve& reserve,
                                                       std::function<void(const failure&)> on_fault) {
  return rocksdb::NewCompositeEnv(
      std::make_shared<file_system>(files, reserve, translator{std::move(on_fault)}));
}

}  // namespace meander
