#include "actors/broker/overlay/store_records.hpp"

#include <tuple>

#include "storage/base/checksum.hpp"

namespace meander::overlay {

std::uint64_t term_after(std::uint64_t term, std::uint64_t boot) {
  return ((term >> 32) + 1) << 32 | (checksum(encode(boot)) & UINT32_MAX);
}

bool log_record::merge(const log_record& other) {
  if (*this == other) return false;
  // The fields after the third only make every node choose alike.
  const auto rank = [](const log_record& each) {
    return std::tuple_cat(
        std::tuple(each.edition, each.term, each.is_vacant()),
        std::tie(each.holders, each.absent, each.owner, each.owner_boot, each.epoch, each.origin));
  };
  log_record merged = rank(other) > rank(*this) ? other : *this;
  if (const std::uint64_t highest = std::max(term, other.term); merged.term < highest) {
    merged.term = highest;
    merged.vacate();
  }
  return std::exchange(*this, merged) != merged;
}

std::string encode_directory(const log_directory& logs) {
  std::string bytes;
  encoder write(bytes);
  write(static_cast<std::uint32_t>(logs.size()));
  for (const auto& [log, record] : logs)
    write(log, record.origin, record.term, record.epoch, record.owner, record.owner_boot, record.holders);
  for (const auto& [log, record] : logs) write(record.edition, record.absent);
  return bytes;
}

result<log_directory> decode_directory(std::string_view bytes) {
  log_directory logs;
  decoder read(bytes);
  std::uint32_t count = 0;
  for (read(count); count > 0 && read.ok(); --count) {
    log_id log = 0;
    read(log);
    log_record& record = logs[log];
    read(record.origin, record.term, record.epoch, record.owner, record.owner_boot, record.holders);
  }
  for (auto& [log, record] : logs) added_later(read, record.edition, record.absent);
  if (!read.ok() || !read.rest().empty()) return failure{failure::kind::damaged, "malformed data"};
  return logs;
}

}  // namespace meander::overlay
