#pragma once

#include <memory>

#include "actors/runtime/message_router.hpp"
#include "storage/metadata/request_store.hpp"

namespace meander {

/// A node's way to the store that the nodes keep themselves. Calls block, so only actors may make them.
class replicated_store final : public request_store {
 public:
  struct settings {
    node_info self;
    /// How long a silent node is waited for.
    duration patience{};
    /// The node has no network, so there is nobody to wait for.
    bool is_alone = false;
    /// It was first started with no other to join, so a cluster that has its id is one that it has founded.
    bool is_first = false;
  };

  explicit replicated_store(message_router& router) : router_(router) {}

  /// Spawns the node's part of the store. Calls fail until then.
  void start(database& data, const settings& chosen);

  store_reply call(store_request request) override;
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override;

 private:
  message_router& router_;
  address actor_{router_.node(), role::store};
  std::shared_ptr<watch_list> watches_ = std::make_shared<watch_list>();
};

}  // namespace meander
