#include "storage/metadata/raft/first_image.hpp"

#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

constexpr const char* old_revision_key = "sr";
constexpr std::string_view old_record_prefix = "sk";

}  // namespace

raft_image first_image(std::uint64_t cluster, std::uint64_t node, const store_state& state) {
  return {.head = {.cluster = cluster, .generation = 1, .term = 1},
          .base = {.index = 1,
                   .term = 1,
                   .servers = {{node, raft_role::voter}},
                   .servers_index = 1,
                   .state = encode(state)}};
}

result<> migrate_unreplicated_store(database& data, std::uint64_t cluster, std::uint64_t node,
                                    write_batch also) {
  const auto stored = data.get(old_revision_key);
  if (stored.failed_as(failure::kind::missing)) return {};
  const auto latest = stored ? decode<revision>(*stored) : stored.error();
  if (!latest) return latest.error();
  store_state state{.latest = *latest};
  result<> decoded;
  const auto scanned =
      data.scan(old_record_prefix, prefix_end(std::string(old_record_prefix)),
                [&](std::string_view key, std::string_view value) {
                  auto record = decode<store_state::record>(value);
                  if (!record) decoded = record.error();
                  // Its leases ended with the process.
                  if (record && record->lease == 0)
                    state.records.emplace(key.substr(old_record_prefix.size()), std::move(*record));
                });
  if (!scanned || !decoded) return scanned ? decoded : scanned;

  const auto id = state.records.find(cluster_id_key);
  // A node that was once started without --join by mistake has a store of no cluster.
  if (id == state.records.end() || id->second.value != encode(cluster)) return {};
  also.erase_range("s", prefix_end("s"));
  const auto created = raft_log::create(data, first_image(cluster, node, state), std::move(also));
  return created ? result<>() : created.error();
}

}  // namespace meander
