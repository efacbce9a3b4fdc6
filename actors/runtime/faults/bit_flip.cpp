#include "actors/runtime/faults/bit_flip.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "storage/kv/rocks/divided_database.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

/// A value may be trimmed at any moment, or lie across two blocks of a write-ahead log.
constexpr std::size_t most_values_tried = 16;
constexpr std::size_t search_window_bytes = std::size_t{1} << 20;

/// See "The database" in docs/internals/formats.md.
bool is_log_entry(std::string_view key) {
  constexpr std::size_t name_at = 1 + 8 + 4;
  if (key.size() < name_at) return false;
  const std::size_t name_size = static_cast<std::uint8_t>(key[9]) | static_cast<std::uint8_t>(key[10]) << 8;
  return key.size() == name_at + name_size + 1 + 8;
}

std::optional<std::uint64_t> offset_of(disk_file& file, std::string_view wanted) {
  std::string window(search_window_bytes, '\0');
  for (std::uint64_t start = 0;; start += window.size() - wanted.size()) {
    const auto count = file.read(start, window);
    if (!count) return std::nullopt;
    const std::size_t found = std::string_view(window).substr(0, *count).find(wanted);
    if (found != std::string_view::npos) return start + found;
    if (*count < window.size()) return std::nullopt;
  }
}

result<> flip_bit(disk& files, const std::string& path, std::uint64_t offset, unsigned bit) {
  const auto file = files.open(path, disk::access::write);
  if (!file) return file.error();
  char byte = 0;
  if (const auto read = (*file)->read(offset, {&byte, 1}); !read) return read.error();
  byte = static_cast<char>(byte ^ (1 << bit));
  const auto written = (*file)->write(offset, {&byte, 1});
  return written ? (*file)->sync() : written;
}

}  // namespace

result<std::string> flip_stored_bit(database& data, disk& files, const std::string& folder,
                                    std::uint64_t seed) {
  auto keys = data.keys("l", "m");
  if (!keys) return keys.error();
  std::erase_if(*keys, [](const std::string& key) { return !is_log_entry(key); });
  const auto segments = data.keys("c", "d");
  if (!segments) return segments.error();
  keys->insert(keys->end(), segments->begin(), segments->end());
  auto names = files.list(folder);
  if (!names) return names.error();
  if (const auto bulk_names = files.list(folder + "/" + bulk_folder)) {
    for (const std::string& name : *bulk_names) names->push_back(std::string(bulk_folder) + "/" + name);
  }
  std::erase_if(*names, [](const std::string& name) {
    return !name.ends_with(".log") && !name.ends_with(".blob") && !name.ends_with(".sst");
  });
  std::ranges::reverse(*names);  // Files are numbered, and the newest copy is the one that is read.

  std::mt19937_64 random(seed);
  for (std::size_t tried = 0; tried < most_values_tried && !keys->empty(); ++tried) {
    const std::string& key = (*keys)[random() % keys->size()];
    const auto value = data.get(key);
    if (!value || value->empty()) continue;
    // Its seal, which follows the last byte, tells a value from all others.
    const std::string ending = value->back() + seal(key, *value);
    for (const std::string& name : *names) {
      const std::string path = folder + "/" + name;
      const auto file = files.open(path, disk::access::read);
      const auto offset = file ? offset_of(**file, ending) : std::nullopt;
      if (!offset) continue;
      if (const auto flipped = flip_bit(files, path, *offset, random() % 8); !flipped) return flipped.error();
      return fmt::format("flipped a bit of {}, at byte {} of {}",
                         key[0] == 'l' ? "a log entry" : "a checkpoint", *offset, name);
    }
  }
  return failure{failure::kind::missing, "this node stores no log entry or checkpoint just now"};
}

}  // namespace meander
