#include "storage/kv/rocks/folder_check.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

// RocksDB's log format, which manifests share: blocks of records, with padding where no header fits.
constexpr std::size_t block_bytes = 32768;
constexpr std::size_t header_bytes = 7;
/// Whatever the size of a page or a disk's block, it is a multiple of this.
constexpr std::size_t sector_bytes = 512;
constexpr std::uint8_t first_record_type = 1;
constexpr std::uint8_t last_record_type = 4;

struct record_header {
  std::uint32_t masked_crc = 0;  ///< CRC-32C of the type and the payload.
  std::uint16_t length = 0;
  std::uint8_t type = 0;

  void serialize(auto& archive) { archive(masked_crc, length, type); }
};

class record_crc {
 public:
  void add(std::uint8_t byte) {
    state_ ^= byte;
    for (int bit = 0; bit < 8; ++bit) state_ = shifted(state_);
  }
  std::uint32_t masked() const { return std::rotr(~state_, 15) + mask_delta; }

  /// Whether it would match `stored` but for one flipped bit: in that, or in what was added, not counting
  /// the last `doubtful` of its `size` bytes.
  bool is_one_bit_from(std::uint32_t stored, std::size_t size, std::size_t doubtful) const {
    if (std::has_single_bit(masked() ^ stored)) return true;
    // A CRC is linear, so what a flipped bit does to it depends only on the bit's distance from the end.
    const std::uint32_t difference = ~state_ ^ std::rotl(stored - mask_delta, 15);
    std::uint32_t effect = 1;
    for (std::size_t distance = 1; distance <= 8 * size; ++distance) {
      effect = shifted(effect);
      if (effect == difference) return distance > 8 * doubtful;
    }
    return false;
  }

 private:
  static constexpr std::uint32_t mask_delta = 0xa282ead8;

  static std::uint32_t shifted(std::uint32_t state) { return (state >> 1) ^ ((state & 1) * 0x82f63b78); }

  std::uint32_t state_ = UINT32_MAX;
};

/// Whether a record that seems cut short is whole after all, with one wrong byte in its length.
bool has_wrong_length(const record_header& header, std::string_view payload) {
  record_crc crc;
  crc.add(header.type);
  for (std::size_t length = 0;; ++length) {
    const bool one_byte_apart = length / 256 == header.length / 256U || length % 256 == header.length % 256U;
    if (one_byte_apart && crc.masked() == header.masked_crc) return true;
    if (length == payload.size()) return false;
    crc.add(static_cast<std::uint8_t>(payload[length]));
  }
}

/// Checks headers only: RocksDB itself reports a payload that does not match its checksum.
bool has_sound_headers(std::string_view block) {
  std::size_t at = 0;
  while (at + header_bytes <= block.size()) {
    const auto header = *decode<record_header>(block.substr(at, header_bytes));
    const auto payload = block.substr(at + header_bytes);
    at += header_bytes + header.length;
    if (header.type < first_record_type || header.type > last_record_type || at > block_bytes) return false;
    if (at > block.size()) return !has_wrong_length(header, payload);
  }
  return true;
}

/// Where the whole records end in a block after which the file has only zeros. Nothing if the zeros do not
/// explain what is wrong with its last record, which is left for the other checks to find.
std::optional<std::size_t> end_of_whole_records(std::string_view block) {
  const std::size_t zeros_from = block.find_last_not_of('\0') + 1;
  const std::size_t lost_from = (zeros_from + sector_bytes - 1) / sector_bytes * sector_bytes;
  for (std::size_t at = 0; at + header_bytes <= block.size();) {
    if (lost_from < at + header_bytes) return at;
    const auto header = *decode<record_header>(block.substr(at, header_bytes));
    const std::size_t end = at + header_bytes + header.length;
    if (end > block.size()) break;
    if (end < zeros_from) {
      at = end;
      continue;
    }
    record_crc crc;
    crc.add(header.type);
    for (const char byte : block.substr(at + header_bytes, header.length))
      crc.add(static_cast<std::uint8_t>(byte));
    if (crc.masked() == header.masked_crc) return end;
    // A record may end in zeros of its own.
    const bool is_torn = lost_from < end && !has_wrong_length(header, block.substr(at + header_bytes)) &&
                         !crc.is_one_bit_from(header.masked_crc, header.length + 1U, end - lost_from);
    return is_torn ? std::optional(at) : std::nullopt;
  }
  return std::nullopt;
}

/// After a power cut, some file systems keep a file's new size and show its unsynced pages as zeros.
result<std::uint64_t> length_without_zeros(disk_file& file) {
  auto size = file.size();
  if (!size) return size;
  std::string block(block_bytes, '\0');
  for (std::uint64_t blocks = (*size + block_bytes - 1) / block_bytes; blocks > 0; --blocks) {
    const std::uint64_t offset = (blocks - 1) * block_bytes;
    const auto count = file.read(offset, block);
    if (!count) return count.error();
    const std::string_view bytes(block.data(), *count);
    if (bytes.find_first_not_of('\0') == std::string_view::npos) continue;
    const auto end = end_of_whole_records(bytes);
    // The next block, if there is one, has only zeros.
    return offset + end.value_or(bytes.size());
  }
  return std::uint64_t{0};
}

result<> check_log(disk& files, const std::string& path) {
  const auto file = files.open(path, disk::access::read);
  const auto length = file ? length_without_zeros(**file) : file.error();
  if (!length) return length.error();
  std::string block(block_bytes, '\0');
  for (std::uint64_t offset = 0; offset < *length; offset += block_bytes) {
    const auto size = (*file)->read(offset, {block.data(), std::min(block_bytes, *length - offset)});
    if (!size) return size.error();
    if (!has_sound_headers({block.data(), *size})) {
      return failure{failure::kind::damaged, path + " has a wrong record header"};
    }
  }
  return {};
}

/// How much of a write-ahead log or manifest is known to have been synced.
result<std::uint64_t> synced_length(disk& files, const std::string& path, std::uint64_t size) {
  if (is_manifest(path)) {
    const auto witness = files.inspect(witness_of(path));
    if (witness.failed_as(failure::kind::missing)) return std::uint64_t{0};
    return witness ? result<std::uint64_t>(witness->size) : witness.error();
  }
  // A log is synced before anything is written to the next.
  const std::string folder = parent_folder(path) + "/";
  const std::string own = path.substr(path.rfind('/') + 1);
  const auto names = files.list(parent_folder(path));
  if (!names) return names.error();
  for (const auto& name : *names) {
    if (!is_write_ahead_log(name) || std::pair(name.size(), name) <= std::pair(own.size(), own)) continue;
    const auto later = files.inspect(folder + name);
    if (!later) return later.error();
    if (later->size > 0) return size;
  }
  return std::uint64_t{0};
}

}  // namespace

result<bool> check_folder(disk& files, const std::string& folder) {
  const auto names = files.list(folder);
  if (!names) return names.error();
  const auto has = [&](const std::string& name) {
    return std::binary_search(names->begin(), names->end(), name);
  };
  const auto lost = [&](const std::string& name) {
    return failure{failure::kind::damaged, folder + "/" + name + " is missing"};
  };
  const bool exists = has("CURRENT");
  for (const auto& name : *names) {
    const bool holds_data = is_write_ahead_log(name) || name.ends_with(".sst") || name.ends_with(".blob");
    if (holds_data && !exists) return lost("CURRENT");
    if (name.ends_with(witness_suffix)) {
      const auto log_name = name.substr(0, name.size() - witness_suffix.size());
      if (is_write_ahead_log(log_name) && !has(log_name)) return lost(log_name);
    }
    if (is_write_ahead_log(name) || is_manifest(name)) {
      if (const auto sound = check_log(files, folder + "/" + name); !sound) return sound.error();
    }
  }
  return exists;
}

result<std::uint64_t> length_to_replay(disk& files, const std::string& path) {
  const auto file = files.open(path, disk::access::read);
  const auto size = file ? (*file)->size() : file.error();
  auto length = size ? length_without_zeros(**file) : size;
  auto synced = length ? synced_length(files, path, *size) : length;
  if (!synced) return synced;
  if (*length < *synced)
    return failure{failure::kind::damaged, path + " is damaged: its end was synced, and is lost"};
  return length;
}

}  // namespace meander
