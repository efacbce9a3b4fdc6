#include "actors/runtime/faults/old_copies.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "actors/runtime/faults/fault.hpp"
#include "storage/base/codec.hpp"
#include "storage/base/descriptor.hpp"
#include "storage/kv/rocks/folder_check.hpp"

namespace meander {
namespace {

namespace fs = std::filesystem;
using saved_entries = std::map<std::string, std::string>;

std::string folder_snapshot_of(const std::string& data_folder) {
  return faults_folder(data_folder) + "/snapshot";
}
std::string store_snapshot_of(const std::string& data_folder) {
  return faults_folder(data_folder) + "/store";
}
std::string restore_order_of(const std::string& data_folder) {
  return faults_folder(data_folder) + "/restore-store";
}

result<> file_work(const auto& work) {
  try {
    work();
    return {};
  } catch (const std::system_error& error) {
    return failure{failure::kind::unavailable, error.what()};
  }
}

std::vector<fs::path> data_in(const std::string& folder) {
  std::vector<fs::path> paths(fs::directory_iterator(folder), fs::directory_iterator{});
  std::erase(paths, fs::path(faults_folder(folder)));
  return paths;
}

/// Leaves out a file's holes, since etcd reserves 128 MB that it has not written.
void copy_sparsely(const fs::path& from, const fs::path& to) {
  if (fs::is_symlink(from)) return fs::copy_symlink(from, to);
  if (fs::is_directory(from)) {
    fs::create_directory(to, from);
    for (const fs::path& path : fs::directory_iterator(from)) copy_sparsely(path, to / path.filename());
  }
  if (!fs::is_regular_file(from)) return;
  const auto fail = [&] {
    throw fs::filesystem_error("cannot copy", from, to, {errno, std::generic_category()});
  };
  const descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  const descriptor target(::open(to.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                                 static_cast<mode_t>(fs::status(from).permissions())));
  if (!source || !target) fail();
  for (off_t read = 0; (read = ::lseek(source.get(), read, SEEK_DATA)) >= 0;) {
    off_t written = read;
    const auto length = static_cast<std::size_t>(::lseek(source.get(), read, SEEK_HOLE) - read);
    if (::copy_file_range(source.get(), &read, target.get(), &written, length, 0) <= 0) fail();
  }
  if (errno != ENXIO) fail();
  fs::resize_file(to, fs::file_size(from));
}

/// Makes `to` hold what `from` holds, but for the faults_folder() of each.
result<> mirror_folder(const std::string& from, const std::string& to) {
  return file_work([&] {
    const std::vector<fs::path> sources = data_in(from);
    fs::create_directories(to);
    for (const fs::path& path : data_in(to)) fs::remove_all(path);
    for (const fs::path& path : sources) copy_sparsely(path, to / path.filename());
  });
}

result<> replace_file(const std::string& path, const std::string& bytes) {
  return file_work([&] {
    fs::create_directories(fs::path(path).parent_path());
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(path + ".new", std::ios::binary);
    file << bytes;
    file.close();
    fs::rename(path + ".new", path);
  });
}

}  // namespace

std::string faults_folder(const std::string& data_folder) {
  return data_folder + "/meander-faults";
}

result<> snapshot_folder(const std::string& data_folder) {
  const std::string snapshot = folder_snapshot_of(data_folder);
  if (auto copied = mirror_folder(data_folder, snapshot + ".new"); !copied) return copied;
  return file_work([&] {
    fs::remove_all(snapshot);
    fs::rename(snapshot + ".new", snapshot);
  });
}

bool has_folder_snapshot(const std::string& data_folder) {
  return static_cast<bool>(system_disk().inspect(folder_snapshot_of(data_folder)));
}

result<> restore_folder(const std::string& data_folder) {
  return mirror_folder(folder_snapshot_of(data_folder), data_folder);
}

result<std::uint64_t> cut_write_ahead_log(const std::string& data_folder, std::uint64_t seed) {
  std::uint64_t lost = 0;
  const auto cut = file_work([&] {
    fs::path newest;
    for (const fs::path& path : data_in(data_folder)) {
      if (is_write_ahead_log(path.string()) && fs::file_size(path) > 1) newest = std::max(newest, path);
    }
    if (newest.empty()) return;
    lost = 1 + seed % (fs::file_size(newest) / 2);
    fs::resize_file(newest, fs::file_size(newest) - lost);
  });
  if (!cut) return cut.error();
  return lost;
}

result<> snapshot_store(database& data, const std::string& data_folder) {
  saved_entries entries;
  const auto read =
      data.scan(store_key_range[0], store_key_range[1],
                [&](std::string_view key, std::string_view value) { entries.emplace(key, value); });
  return read ? replace_file(store_snapshot_of(data_folder), encode(entries)) : read;
}

result<> schedule_store_restore(const std::string& data_folder) {
  if (!system_disk().inspect(store_snapshot_of(data_folder)))
    return failure{failure::kind::missing, "this node has no snapshot of the store"};
  return replace_file(restore_order_of(data_folder), "");
}

result<> finish_store_restore(database& data, const std::string& data_folder) {
  if (!system_disk().inspect(restore_order_of(data_folder))) return {};
  std::ifstream file(store_snapshot_of(data_folder), std::ios::binary);
  auto entries = decode<saved_entries>(std::string(std::istreambuf_iterator<char>(file), {}));
  if (!entries) return entries.error();
  write_batch batch;
  batch.erase_range(std::string(store_key_range[0]), std::string(store_key_range[1]));
  for (auto& [key, value] : *entries) batch.put(key, std::move(value));
  const auto written = data.write(std::move(batch), durability::synced);
  return written ? system_disk().remove(restore_order_of(data_folder)) : written;
}

}  // namespace meander
