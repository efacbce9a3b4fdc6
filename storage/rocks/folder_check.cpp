#include "storage/rocks/folder_check.hpp"

#include <algorithm>
#include <cstdint>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

// RocksDB's log format, which manifests share: blocks of records, with padding where no header fits.
constexpr std::size_t block_bytes = 32768;
constexpr std::size_t header_bytes = 7;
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
    for (int bit = 0; bit < 8; ++bit) state_ = (state_ >> 1) ^ ((state_ & 1) * 0x82f63b78);
  }
  std::uint32_t masked() const { return std::rotr(~state_, 15) + 0xa282ead8; }

 private:
  std::uint32_t state_ = UINT32_MAX;
};

/// Whether a record that runs past the end of the file is whole after all, with one wrong byte in its length.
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
    // After a power cut, some file systems show unsynced bytes as zeros.
    if (block.find_first_not_of('\0', at) == std::string_view::npos) return true;
    const auto header = *decode<record_header>(block.substr(at, header_bytes));
    const auto payload = block.substr(at + header_bytes);
    at += header_bytes + header.length;
    if (header.type < first_record_type || header.type > last_record_type || at > block_bytes) return false;
    if (at > block.size()) return !has_wrong_length(header, payload);
  }
  return true;
}

result<> check_log(disk& files, const std::string& path) {
  const auto file = files.open(path, disk::access::read);
  if (!file) return file.error();
  std::string block(block_bytes, '\0');
  for (std::uint64_t offset = 0;; offset += block_bytes) {
    const auto size = (*file)->read(offset, block);
    if (!size) return size.error();
    if (!has_sound_headers({block.data(), *size})) {
      return failure{failure::kind::damaged, path + " has a wrong record header"};
    }
    if (*size < block_bytes) return {};
  }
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
      if (!has(log_name)) return lost(log_name);
    }
    if (is_write_ahead_log(name) || name.starts_with("MANIFEST-")) {
      if (const auto sound = check_log(files, folder + "/" + name); !sound) return sound.error();
    }
  }
  return exists;
}

}  // namespace meander
