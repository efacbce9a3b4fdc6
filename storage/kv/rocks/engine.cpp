#include "storage/kv/rocks/engine.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/debug.h>

#include <algorithm>
#include <array>
#include <map>

#include "storage/base/background.hpp"
#include "storage/kv/rocks/file_system.hpp"
#include "storage/kv/rocks/folder_check.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

constexpr std::string_view format_key = "format";
constexpr std::string_view database_format = "1";
constexpr char index_space = 'k';
constexpr char value_space = 'v';

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = 1024 * kibibyte;
constexpr std::uint64_t garbage_limit_bytes = 16 * mebibyte;
// A flush takes several syncs, so it is cheaper than the write-ahead log only for this much.
constexpr std::uint64_t least_unlogged_bytes = 4 * mebibyte;
// Dead keys and range tombstones take little space but slow reads, so they count as this much garbage.
constexpr std::uint64_t dead_key_bytes = 512;
constexpr std::uint64_t erased_range_bytes = 64 * kibibyte;
constexpr std::uint64_t urgent_garbage_bytes = erased_range_bytes;
constexpr std::uint64_t memtable_bytes = 8 * mebibyte;
// For manifests, options files and the erasures themselves.
constexpr std::uint64_t bookkeeping_bytes = 512 * kibibyte;
// A write counts twice, for the log and the flush, so this is enough for the store's largest value.
constexpr std::uint64_t essential_bytes = 4 * mebibyte;
// With this much play, a steady load never resizes the reserve.
constexpr std::uint64_t reserve_surplus_bytes = 32 * mebibyte;

class silent_logger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

/// RocksDB's own setting for the priority of its threads is so low that load would starve them.
class background_listener final : public rocksdb::EventListener {
 public:
  void OnFlushBegin(rocksdb::DB*, const rocksdb::FlushJobInfo&) override { move_thread_to_background(); }
  void OnCompactionBegin(rocksdb::DB*, const rocksdb::CompactionJobInfo&) override {
    move_thread_to_background();
  }
};

rocksdb::Options make_options(rocksdb::Env& environment) {
  rocksdb::Options options;
  options.env = &environment;
  options.info_log = std::make_shared<silent_logger>();
  options.listeners.push_back(std::make_shared<background_listener>());
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 1;
  options.max_open_files = 256;
  options.max_manifest_file_size = mebibyte;

  // The default mode stops quietly at a damaged record, and drops the synced ones after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.paranoid_checks = true;
  options.max_bgerror_resume_count = 0;
  options.avoid_flush_during_shutdown = true;

  options.write_buffer_size = memtable_bytes;
  options.max_write_buffer_number = 3;
  options.arena_block_size = 256 * kibibyte;
  options.compression = rocksdb::kNoCompression;
  options.enable_blob_files = true;
  options.min_blob_size = 64;
  // A flush may take several memtables, and the reserve has room to move the values of only one.
  options.blob_file_size = memtable_bytes;
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(2 * mebibyte, 0);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  return options;
}

std::string in_space(char space, std::string_view key) {
  return std::string(1, space).append(key);
}

failure damage(const std::string& folder, const std::string& cause) {
  return {failure::kind::damaged, "the database in " + folder + " is damaged: " + cause};
}

rocksdb::Status stage(const write_batch::change& change, rocksdb::WriteBatch& staged) {
  const auto index_key = in_space(index_space, change.key);
  const auto value_key = in_space(value_space, change.key);
  rocksdb::Status status;
  switch (change.what) {
    case write_batch::change::kind::put: {
      const auto trailer = seal(change.key, change.value);
      const rocksdb::Slice key = value_key;
      const std::array<rocksdb::Slice, 2> parts{change.value, trailer};
      status = staged.Put(rocksdb::SliceParts(&key, 1), rocksdb::SliceParts(parts.data(), parts.size()));
      return status.ok() ? staged.Put(index_key, key_part(change.value.size())) : status;
    }
    case write_batch::change::kind::erase:
      status = staged.Delete(value_key);
      return status.ok() ? staged.Delete(index_key) : status;
    case write_batch::change::kind::erase_range:
      if (change.key >= change.value) return status;
      status = staged.DeleteRange(value_key, in_space(value_space, change.value));
      return status.ok() ? staged.DeleteRange(index_key, in_space(index_space, change.value)) : status;
  }
  return status;
}

std::size_t estimated_bytes(const write_batch& batch) {
  constexpr std::size_t overhead_bytes = 64;
  std::size_t total = 0;
  for (const auto& change : batch.changes)
    total += 2 * change.key.size() + change.value.size() + overhead_bytes;
  return total;
}

/// The blob file that a table's entry points to, or 0. Such an entry is a byte, and then that number as a
/// varint.
std::uint64_t blob_file_of(const rocksdb::KeyVersion& entry) {
  constexpr int blob_index_type = 0x11;
  if (entry.type != blob_index_type) return 0;
  std::uint64_t number = 0;
  for (std::size_t at = 1, shift = 0; at < entry.value.size() && shift < 64; ++at, shift += 7) {
    const auto byte = static_cast<std::uint8_t>(entry.value[at]);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

}  // namespace

result<std::unique_ptr<rocks_engine>> rocks_engine::load(disk& files, const std::string& folder,
                                                         key_filter is_essential, bool then_start) {
  const auto exists = check_folder(files, folder);
  if (!exists) {
    return exists.failed_as(failure::kind::damaged) ? damage(folder, exists.error().message) : exists.error();
  }
  auto engine = std::make_unique<rocks_engine>(files, folder, std::move(is_essential));
  auto opened = *exists ? engine->inspect() : result<>();
  if (opened && then_start) opened = engine->start(*exists);
  if (opened) return engine;
  // While opening, RocksDB reports even a file that it could not reach as corrupt.
  const std::scoped_lock guard(engine->fault_mutex_);
  return engine->first_fault_.value_or(opened.error());
}

rocks_engine::rocks_engine(disk& files, std::string folder, key_filter is_essential)
    : files_(files),
      folder_(std::move(folder)),
      is_essential_(std::move(is_essential)),
      reserve_(files, folder_ + "/reserve"),
      environment_(make_rocksdb_environment(files, reserve_, [this](const failure& fault) {
        const std::scoped_lock guard(fault_mutex_);
        if (!first_fault_) first_fault_ = fault;
      })) {}

rocks_engine::~rocks_engine() = default;

// Opening for writing replaces logs and manifests, so whatever could refuse the database is tried before.
result<> rocks_engine::inspect() {
  rocksdb::DB* opened = nullptr;
  auto status = rocksdb::DB::OpenForReadOnly(make_options(*environment_), folder_, &opened);
  const std::unique_ptr<rocksdb::DB> reading(opened);
  if (status.ok()) status = reading->VerifyChecksum();
  if (!status.ok()) return damage(folder_, status.ToString());

  std::string format;
  status = reading->Get({}, format_key, &format);
  if (!status.ok() && !status.IsNotFound()) return check(status);
  if (status.ok() && format != database_format) {
    return failure{failure::kind::invalid, "the database in " + folder_ + " has format " + format +
                                               ", which needs a newer Meander; this one reads format " +
                                               std::string(database_format)};
  }

  rocksdb::ColumnFamilyMetaData contents;
  reading->GetColumnFamilyMetaData(&contents);
  for (const auto& blobs : contents.blob_files) {
    const auto entry = files_.inspect(folder_ + blobs.blob_file_name);
    if (entry) continue;
    return entry.failed_as(failure::kind::missing) ? damage(folder_, entry.error().message) : entry.error();
  }
  return {};
}

result<> rocks_engine::start(bool exists) {
  auto options = make_options(*environment_);
  options.create_if_missing = !exists;
  rocksdb::DB* opened = nullptr;
  const auto status = rocksdb::DB::Open(options, folder_, &opened);
  rocks_.reset(opened);
  if (!status.ok()) return check(status);
  // Any of it may have been erased just before the last process ended.
  garbage_bytes_ = property(rocksdb::DB::Properties::kLiveBlobFileSize);
  reserve_.aim_at(reserve_after(0).full_bytes, reserve_surplus_bytes);
  reserve_.refill();
  return check(rocks_->Put({}, format_key, database_format));
}

result<> rocks_engine::check(const rocksdb::Status& status) const {
  if (status.ok()) return {};
  if (status.IsCorruption() || status.IsPathNotFound()) return damage(folder_, status.ToString());
  const auto what = status.IsInvalidArgument() ? failure::kind::invalid : failure::kind::unavailable;
  const std::scoped_lock guard(fault_mutex_);
  if (status.IsIOError() && first_fault_) return *first_fault_;
  return failure{what, "the database in " + folder_ + " failed: " + status.ToString()};
}

result<std::string> rocks_engine::get(std::string_view key) {
  std::string stored;
  const auto status = rocks_->Get({}, in_space(value_space, key), &stored);
  if (status.IsNotFound()) return failure{failure::kind::missing, "there is no key " + printable_key(key)};
  if (const auto read = check(status); !read) return read.error();
  const auto value = unseal(key, stored);
  if (!value) return value.error();
  stored.resize(value->size());
  return stored;
}

result<> rocks_engine::each_entry(char space, std::string_view from, std::string_view to,
                                  const std::function<result<>(std::string_view, std::string_view)>& visit) {
  if (from >= to) return {};
  const auto end = in_space(space, to);
  const rocksdb::Slice bound = end;
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> at(rocks_->NewIterator(options));
  for (at->Seek(in_space(space, from)); at->Valid(); at->Next()) {
    if (auto visited = visit(at->key().ToStringView().substr(1), at->value().ToStringView()); !visited) {
      return visited;
    }
  }
  return check(at->status());
}

result<> rocks_engine::scan(std::string_view from, std::string_view to, const visitor& visit) {
  return each_entry(value_space, from, to, [&](std::string_view key, std::string_view stored) -> result<> {
    const auto value = unseal(key, stored);
    if (!value) return value.error();
    visit(key, *value);
    return {};
  });
}

result<std::vector<std::string>> rocks_engine::keys(std::string_view from, std::string_view to) {
  std::vector<std::string> found;
  const auto listed = each_entry(index_space, from, to, [&](std::string_view key, std::string_view) {
    found.emplace_back(key);
    return result<>();
  });
  if (!listed) return listed.error();
  return found;
}

result<rocks_engine::batch_effect> rocks_engine::effect_of(const write_batch& batch) {
  batch_effect effect;
  std::uint64_t dead_bytes = 0;
  const auto count_dead = [&](std::string_view key, std::string_view index_entry) {
    dead_bytes += key.size() + last_key_part(index_entry);
    effect.garbage_bytes += last_key_part(index_entry) + dead_key_bytes;
    return result<>();
  };
  bool puts = false;
  std::uint64_t ordinary_bytes = 0;
  for (const auto& change : batch.changes) {
    if (change.what == write_batch::change::kind::erase_range) {
      effect.garbage_bytes += erased_range_bytes;
      if (auto counted = each_entry(index_space, change.key, change.value, count_dead); !counted)
        return counted.error();
    } else if (std::string entry; rocks_->Get({}, in_space(index_space, change.key), &entry).ok()) {
      static_cast<void>(count_dead(change.key, entry));
    }
    if (change.what != write_batch::change::kind::put) continue;
    puts = true;
    if (!is_essential_ || !is_essential_(change.key))
      ordinary_bytes += change.key.size() + change.value.size();
  }
  // What adds no more than it replaces, like the trimming of a log, must not wait for space either.
  if (ordinary_bytes <= dead_bytes) effect.rank = puts ? priority::essential : priority::erasure;
  return effect;
}

rocks_engine::reserve_sizes rocks_engine::reserve_after(std::uint64_t added_bytes) const {
  using properties = rocksdb::DB::Properties;
  // A flushed value has its key in a table and in a blob file.
  const std::uint64_t flush = (property(properties::kCurSizeAllMemTables) + added_bytes) / 4 * 5;
  const std::uint64_t move =
      std::min(property(properties::kLiveBlobFileSize) + added_bytes, memtable_bytes) / 4 * 5;
  const std::uint64_t compaction = property(properties::kLiveSstFilesSize) + bookkeeping_bytes;
  return {compaction + flush, compaction + std::max(flush, move) + (is_essential_ ? essential_bytes : 0)};
}

// The write's own bytes are set aside too. If there is no other space, it draws them from the reserve.
result<> rocks_engine::admit(std::uint64_t bytes, priority rank) {
  const reserve_sizes needed = reserve_after(bytes);
  auto held = reserve_.hold(needed.full_bytes + bytes);
  if (!held || rank == priority::ordinary) short_of_space_ = !held;
  if (!held && rank == priority::essential) held = reserve_.hold(needed.least_bytes + bytes);
  if (!held && rank == priority::essential) {
    // A flush that is under way has drawn its space already, and gives back that of its log when it ends.
    held = flush(/*waits=*/true);
    if (!held) failed_ = true;
    if (held) held = reserve_.hold(reserve_after(bytes).least_bytes + bytes);
  }
  if (!held && rank != priority::erasure) return held;
  reserve_.aim_at(needed.full_bytes, bytes + reserve_surplus_bytes);
  return {};
}

result<> rocks_engine::write(write_batch batch, durability level) {
  const auto effect = effect_of(batch);
  if (!effect) {
    failed_ = true;
    return effect.error();
  }
  rocksdb::WriteBatch staged(estimated_bytes(batch));
  for (auto& change : batch.changes) {
    if (auto added = check(stage(change, staged)); !added) return added;
    std::string().swap(change.value);
  }
  rocksdb::WriteOptions options;
  const bool skips_log = level == durability::bulk && staged.GetDataSize() >= least_unlogged_bytes;
  options.disableWAL = level == durability::scratch || skips_log;
  options.sync = level >= durability::synced && !skips_log;
  const std::scoped_lock guard(write_mutex_);
  if (auto admitted = admit(staged.GetDataSize(), effect->rank); !admitted) {
    // Nothing is reclaimed after a failed flush, so only a reopening can make room.
    if (has_failed_flush_) failed_ = true;
    return admitted;
  }
  auto written = check(rocks_->Write(options, &staged));
  if (written && skips_log) written = flush(/*waits=*/true);
  if (!written) failed_ = true;
  garbage_bytes_ += effect->garbage_bytes;
  return written;
}

bool rocks_engine::has_garbage() const {
  return garbage_bytes_ >= garbage_limit_bytes;
}

void rocks_engine::reclaim(bool urgent, const std::atomic<bool>& stop) {
  if (garbage_bytes_ >= (urgent ? urgent_garbage_bytes : garbage_limit_bytes)) {
    garbage_bytes_ = 0;
    if (!compact()) return;
  }
  if (!urgent) {
    const auto dead = property(rocksdb::DB::Properties::kLiveBlobFileGarbageSize);
    const auto total = property(rocksdb::DB::Properties::kLiveBlobFileSize);
    if (dead >= std::max(garbage_limit_bytes, total / 2)) empty_sparse_files(stop);
    return;
  }
  // A file that a reader had in use when it became obsolete would stay until the next flush.
  if (!rocks_->DisableFileDeletions().ok() || !rocks_->EnableFileDeletions().ok()) failed_ = true;
  empty_sparse_files(stop);
  const std::scoped_lock guard(write_mutex_);
  reserve_.aim_at(reserve_after(0).full_bytes, 0);
  reserve_.refill();
}

/// Those with the least to move come first.
std::vector<rocks_engine::sparse_file> rocks_engine::sparse_files() {
  rocksdb::ColumnFamilyMetaData contents;
  rocks_->GetColumnFamilyMetaData(&contents);
  std::map<std::uint64_t, sparse_file> by_number;
  for (const auto& blobs : contents.blob_files) {
    if (blobs.garbage_blob_bytes >= blobs.total_blob_bytes / 8)
      by_number[blobs.blob_file_number].live_bytes = blobs.total_blob_bytes - blobs.garbage_blob_bytes;
  }
  std::vector<rocksdb::KeyVersion> entries;
  if (by_number.empty() ||
      !GetAllKeyVersions(rocks_.get(), in_space(value_space, ""), "", SIZE_MAX, &entries).ok())
    return {};
  for (auto& entry : entries) {
    if (const auto file = by_number.find(blob_file_of(entry)); file != by_number.end())
      file->second.keys.push_back(std::move(entry.user_key));
  }
  std::vector<sparse_file> files;
  files.reserve(by_number.size());
  for (auto& [number, file] : by_number) files.push_back(std::move(file));
  std::ranges::sort(files, {}, &sparse_file::live_bytes);
  return files;
}

// A few lasting values keep many blob files alive: move them. RocksDB could, but would stop all writes at
// the first damaged one. If a crash loses the copy, the original is still there.
void rocks_engine::empty_sparse_files(const std::atomic<bool>& stop) {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  bool moved = false;
  for (const sparse_file& file : sparse_files()) {
    const auto fits = [&] {
      return static_cast<bool>(reserve_.hold(reserve_after(file.live_bytes).least_bytes));
    };
    // On a full disk, each file that goes makes room for the values of the next. So does a flush of what
    // others wrote, whose log then goes.
    if (!fits()) {
      const bool has_unflushed = property(rocksdb::DB::Properties::kNumEntriesActiveMemTable) +
                                     property(rocksdb::DB::Properties::kNumEntriesImmMemTables) >
                                 0;
      if (!(std::exchange(moved, false) || has_unflushed) || !compact() || !fits()) return;
    }
    for (const auto& key : file.keys) {
      const std::scoped_lock guard(write_mutex_);
      std::string stored;
      if (stop) return;
      if (!rocks_->Get({}, key, &stored).ok()) continue;
      if (!rocks_->Put(unlogged, key, stored).ok()) return;
      moved = true;
    }
  }
  if (moved) compact();
}

// RocksDB 7.8 aborts if it is asked to flush a memtable whose flush has failed to begin. Its writes check for
// that, but Flush() and CompactRange() do not.
result<> rocks_engine::flush(bool waits) {
  if (failed_ || has_failed_flush_) return check(rocksdb::Status::IOError("an earlier write has failed"));
  rocksdb::FlushOptions options;
  options.wait = waits;
  options.allow_write_stall = !waits;
  auto flushed = check(rocks_->Flush(options));
  if (!flushed) has_failed_flush_ = true;
  return flushed;
}

// A failure needs no report here: the next write meets it.
bool rocks_engine::compact() {
  // Under the lock, so that the compaction's own flush meets no full memtable, which a write may be flushing.
  if (const std::scoped_lock guard(write_mutex_); !flush(/*waits=*/false)) return false;
  rocksdb::CompactRangeOptions options;
  options.allow_write_stall = true;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  const bool is_done = rocks_->CompactRange(options, nullptr, nullptr).ok();
  if (!is_done) has_failed_flush_ = true;
  return is_done;
}

std::uint64_t rocks_engine::property(const std::string& name) const {
  std::uint64_t value = 0;
  invariant(rocks_->GetIntProperty(name, &value), "RocksDB knows the property");
  return value;
}

}  // namespace meander
