#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "actors/control/node/node_settings.hpp"
#include "actors/runtime/net/tcp_network.hpp"
#include "apps/server/http/server.hpp"
#include "apps/setup/command.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

/// All that the flags of `meander node` say, checked.
struct node_setup {
  node_settings settings;
  std::string data_folder;
  tcp_settings links;
  http_settings http;
  std::optional<etcd_settings> etcd;
  bool allow_faults = false;
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(30);
};

/// Every flag that a config file may give too.
parameters node_flags();
/// Throws on a mistake. Reads files, and creates none.
node_setup read_node_setup(const arguments& given);

}  // namespace meander
