#pragma once

#include <memory>
#include <optional>

#include "actors/control/control_messages.hpp"
#include "actors/runtime/actor.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

/// Stands for election as controller through a lease in the store, and tells its node the outcome. The lease
/// only avoids needless rivalry: safety comes from the controller's test-and-set.
class elector final : public actor {
 public:
  /// In the store. It names the node that is elected.
  static constexpr const char* key = "controller";

  /// `cluster` is the one that the node belongs to, or 0.
  elector(message_router& router, store& shared, node_info self, std::uint64_t cluster);

 private:
  struct holder {
    node_id node = 0;
    std::uint64_t boot = 0;
    std::string address;

    void serialize(auto& archive) { archive(node, boot, address); }
  };

  void receive(const address& from, message& content) override;
  result<> identify_cluster();
  result<> campaign();
  void resign();

  store& store_;
  node_info info_;
  std::uint64_t own_cluster_;
  std::unique_ptr<store::watch_handle> watch_;
  lease_id lease_ = 0;
  instant next_round_ = instant::min();
  instant next_look_ = instant::min();
  instant abstain_until_ = instant::min();
  msg::election outcome_;
};

}  // namespace meander
