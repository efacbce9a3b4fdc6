#include "actors/control/node/node_identity.hpp"

#include <fmt/core.h>

#include "storage/base/codec.hpp"
#include "storage/metadata/raft/first_image.hpp"

namespace meander {
namespace {

constexpr std::string_view identity_key = "nidentity";
constexpr const char* first_node_key = "nfirst";

}  // namespace

result<node_identity> claim_identity(database& data, const std::string& name, node_id fresh_id) {
  const auto stored = data.get(identity_key);
  if (stored.failed_as(failure::kind::missing)) {
    const node_identity fresh{fresh_id, name};
    if (const auto saved = save_identity(data, fresh); !saved) return saved.error();
    return fresh;
  }
  auto identity = stored ? decode<node_identity>(*stored) : stored.error();
  if (identity && identity->name != name) {
    return failure{failure::kind::conflict,
                   fmt::format("the data folder belongs to node '{}', not '{}'", identity->name, name)};
  }
  return identity;
}

result<> save_identity(database& data, const node_identity& identity) {
  write_batch batch;
  batch.put(std::string(identity_key), encode(identity));
  return data.write(std::move(batch), durability::synced);
}

result<> prepare_own_store(database& data, const node_identity& identity, bool is_first) {
  write_batch mark;
  mark.put(first_node_key, "");
  if (identity.cluster == 0) return is_first ? data.write(std::move(mark), durability::lazy) : result<>();
  if (auto migrated = migrate_unreplicated_store(data, identity.cluster, identity.id, std::move(mark));
      !migrated)
    return migrated;
  if (!is_first || is_first_node(data)) return {};
  return failure{failure::kind::conflict,
                 "the data folder belongs to another cluster than this node would found; give the node the "
                 "--join or --etcd that it had before"};
}

bool is_first_node(database& data) {
  return !data.get(first_node_key).failed_as(failure::kind::missing);
}

}  // namespace meander
