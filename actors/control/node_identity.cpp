#include "actors/control/node_identity.hpp"

#include <fmt/core.h>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr std::string_view identity_key = "nidentity";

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

}  // namespace meander
