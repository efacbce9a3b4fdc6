#pragma once

#include <cstdint>
#include <string>

#include "actors/runtime/net/node_info.hpp"
#include "storage/kv/database.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

/// What a node keeps about itself in its data folder.
struct node_identity {
  node_id id = 0;
  std::string name;
  /// 0 until it has first joined one.
  std::uint64_t cluster = 0;
  /// The newest controller that it has heard from. It obeys no older one.
  revision term = 0;

  void serialize(auto& archive) { archive(id, name, cluster, term); }
};

/// Reads the folder's identity, or gives it a new one with `fresh_id`. Refuses another node's folder.
result<node_identity> claim_identity(database& data, const std::string& name, node_id fresh_id);
result<> save_identity(database& data, const node_identity& identity);

/// Readies the folder for the store that the nodes keep themselves. With `is_first`, for a node that is told
/// of no other, it refuses a folder that was not started so from the beginning.
result<> prepare_own_store(database& data, const node_identity& identity, bool is_first);
/// Whether the folder was started so.
bool is_first_node(database& data);

}  // namespace meander
