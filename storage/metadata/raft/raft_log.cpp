#include "storage/metadata/raft/raft_log.hpp"

#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

constexpr const char* raft_header_key = "rh";
constexpr const char* raft_snapshot_key = "rs";
constexpr const char* raft_entry_prefix = "re";

std::string raft_entry_key(std::uint64_t index) {
  return raft_entry_prefix + key_part(index);
}

template <class T>
result<T> read_decoded(database& data, const char* key) {
  const auto bytes = data.get(key);
  return bytes ? decode<T>(*bytes) : bytes.error();
}

}  // namespace

result<raft_log> raft_log::open(database& data) {
  auto head = read_decoded<raft_image::header>(data, raft_header_key);
  if (!head) return head.error();
  auto base = read_decoded<raft_image::snapshot>(data, raft_snapshot_key);
  if (!base) return base.error();
  raft_image image{*head, std::move(*base)};
  bool is_whole = true;
  const auto scanned = data.scan(
      raft_entry_prefix, prefix_end(raft_entry_prefix), [&](std::string_view key, std::string_view value) {
        auto entry = decode<raft_image::entry>(value);
        is_whole = is_whole && entry && last_key_part(key) == image.end().index + 1;
        if (is_whole) image.entries.push_back(std::move(*entry));
      });
  if (!scanned) return scanned.error();
  if (!is_whole)
    return failure{failure::kind::damaged, "an entry of the store's log is malformed or missing"};
  return raft_log(data, std::move(image));
}

result<raft_log> raft_log::create(database& data, raft_image image, write_batch also) {
  also.put(raft_header_key, encode(image.head));
  also.put(raft_snapshot_key, encode(image.base));
  also.erase_range(raft_entry_prefix, prefix_end(raft_entry_prefix));
  std::uint64_t index = image.base.index;
  for (const raft_image::entry& each : image.entries) also.put(raft_entry_key(++index), encode(each));
  if (const auto written = data.write(std::move(also), durability::synced); !written) return written.error();
  return raft_log(data, std::move(image));
}

result<> raft_log::set_term(std::uint64_t term, std::uint64_t vote) {
  image_.head.term = term;
  image_.head.vote = vote;
  write_batch batch;
  batch.put(raft_header_key, encode(image_.head));
  return data_->write(std::move(batch), durability::synced);
}

result<> raft_log::append(std::vector<raft_image::entry> entries) {
  write_batch batch;
  for (raft_image::entry& each : entries) {
    batch.put(raft_entry_key(image_.end().index + 1), encode(each));
    image_.entries.push_back(std::move(each));
  }
  return data_->write(std::move(batch), durability::synced);
}

result<> raft_log::truncate(std::uint64_t index) {
  invariant(index > image_.base.index, "a committed entry stays");
  image_.entries.resize(index - image_.base.index - 1);
  write_batch batch;
  batch.erase_range(raft_entry_key(index), prefix_end(raft_entry_prefix));
  return data_->write(std::move(batch), durability::synced);
}

result<> raft_log::put_snapshot(raft_image::snapshot base, bool replaces_all) {
  auto& entries = image_.entries;
  const auto covered = static_cast<std::ptrdiff_t>(base.index - image_.base.index);
  entries.erase(entries.begin(), replaces_all ? entries.end() : entries.begin() + covered);
  write_batch batch;
  batch.erase_range(raft_entry_prefix,
                    replaces_all ? prefix_end(raft_entry_prefix) : raft_entry_key(base.index + 1));
  batch.put(raft_snapshot_key, encode(base));
  image_.base = std::move(base);
  return data_->write(std::move(batch), durability::synced);
}

}  // namespace meander
