#include "storage/checkpoint/checkpoint_store.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

// A key is "c" and the encoded id, so it starts with the job and then the component.
std::string segment_key(const segment_id& id) {
  return "c" + encode(id);
}

std::string segments_prefix(std::uint64_t job) {
  return "c" + encode(job);
}

result<std::vector<std::string>> keys_under(database& data, const std::string& prefix) {
  return data.keys(prefix, prefix_end(prefix));
}

result<std::vector<segment_id>> ids_under(database& data, const std::string& prefix) {
  const auto keys = keys_under(data, prefix);
  if (!keys) return keys.error();
  std::vector<segment_id> ids;
  ids.reserve(keys->size());
  for (const std::string_view key : *keys) {
    auto id = decode<segment_id>(key.substr(1));
    if (!id) return failure{failure::kind::damaged, printable_key(key) + " is not the key of a checkpoint"};
    ids.push_back(std::move(*id));
  }
  return ids;
}

failure about(const segment_id& id, failure::kind what, const std::string& problem) {
  const auto part = id.group == segment_id::manifest_group ? std::string("manifest")
                                                           : "key group " + std::to_string(id.group);
  return {what, "the checkpoint of '" + id.component + "' at step " + std::to_string(id.step) + " (" + part +
                    ") " + problem};
}

result<> check_bytes(const segment_id& id, std::string_view bytes) {
  if (bytes.size() == id.size && checksum(bytes) == id.checksum) return {};
  return about(id, failure::kind::damaged, "does not match its checksum");
}

bool is_lost(const failure& cause) {
  return cause.what == failure::kind::missing || cause.what == failure::kind::damaged;
}

}  // namespace

segment make_segment(std::uint64_t job, std::string component, std::uint16_t group, step_number step,
                     std::string bytes) {
  segment_id id{job, std::move(component), group, step, checksum(bytes), bytes.size()};
  return {std::move(id), std::move(bytes)};
}

result<> checkpoint_store::put(const std::vector<segment>& segments) {
  write_batch batch;
  for (auto& [id, bytes] : segments) {
    if (auto whole = check_bytes(id, bytes); !whole) return whole;
    batch.put(segment_key(id), bytes);
  }
  return data_.write(std::move(batch), durability::bulk);
}

result<std::string> checkpoint_store::get(const segment_id& id) {
  auto bytes = data_.get(segment_key(id));
  if (!bytes) {
    const auto& [what, message] = bytes.error();
    return about(id, what, what == failure::kind::missing ? "is missing" : "cannot be read: " + message);
  }
  if (const auto whole = check_bytes(id, *bytes); !whole) return whole.error();
  return bytes;
}

result<manifest> checkpoint_store::get_manifest(const segment_id& id) {
  const auto bytes = get(id);
  if (!bytes) return bytes.error();
  auto decoded = decode<manifest>(*bytes);
  if (!decoded) return about(id, failure::kind::damaged, "is malformed");
  return decoded;
}

result<std::vector<segment_id>> checkpoint_store::lacking(const segment_id& manifest_id, bool verify) {
  const auto contents = get_manifest(manifest_id);
  if (!contents && is_lost(contents.error())) return std::vector{manifest_id};
  if (!contents) return contents.error();

  std::map<std::string, std::vector<std::string>> keys_by_component;
  const auto is_here = [&](const segment_id& id) -> result<bool> {
    if (verify) {
      const auto bytes = get(id);
      if (!bytes && !is_lost(bytes.error())) return bytes.error();
      return static_cast<bool>(bytes);
    }
    const auto [listed, is_new] =
        keys_by_component.try_emplace(segments_prefix(id.job) + encode(id.component));
    if (is_new) {
      auto keys = keys_under(data_, listed->first);
      if (!keys) return keys.error();
      listed->second = std::move(*keys);
    }
    return std::binary_search(listed->second.begin(), listed->second.end(), segment_key(id));
  };

  std::vector<segment_id> absent;
  for (const auto& [group, chain] : contents->chains) {
    for (const auto& id : chain) {
      const auto here = is_here(id);
      if (!here) return here.error();
      if (!*here) absent.push_back(id);
    }
  }
  return absent;
}

result<> checkpoint_store::trim(std::uint64_t job, step_number stable, const std::vector<segment_id>& keep) {
  const auto held = ids_under(data_, segments_prefix(job));
  if (!held) return held.error();

  std::unordered_set<std::string> needed;
  for (const auto& id : *held) {
    if (id.group != segment_id::manifest_group) continue;
    if (id.step <= stable && std::find(keep.begin(), keep.end(), id) == keep.end()) continue;
    const auto contents = get_manifest(id);
    if (!contents) return contents.error();
    needed.insert(segment_key(id));
    for (const auto& [group, chain] : contents->chains) {
      for (const auto& named : chain) needed.insert(segment_key(named));
    }
  }

  write_batch batch;
  for (const auto& id : *held) {
    if (auto key = segment_key(id); id.step <= stable && !needed.contains(key)) batch.erase(std::move(key));
  }
  if (batch.changes.empty()) return {};
  // If a power cut undoes this, the next trim does it again.
  return data_.write(std::move(batch), durability::lazy);
}

result<> checkpoint_store::erase_all(std::uint64_t job) {
  write_batch batch;
  batch.erase_range(segments_prefix(job), prefix_end(segments_prefix(job)));
  return data_.write(std::move(batch), durability::synced);
}

result<std::vector<std::uint64_t>> checkpoint_store::jobs() {
  const auto held = ids_under(data_, "c");
  if (!held) return held.error();
  std::set<std::uint64_t> found;
  for (const auto& id : *held) found.insert(id.job);
  return std::vector(found.begin(), found.end());
}

}  // namespace meander
