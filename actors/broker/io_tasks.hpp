#pragma once

// The blocking work behind a broker's effects.

#include <functional>
#include <memory>
#include <vector>

#include "actors/broker/broker.hpp"

namespace meander::overlay {

result<stored_broker> load_broker(database& data);

disk_outcome perform(const disk_task& task, database& data);

/// Makes a broker's calls to the store.
class store_caller {
 public:
  /// `cluster` is the one that the node's disk belongs to, or 0. Another's store is not used, since the
  /// broker would write to it all that it remembers. `send` is also called from the store's threads, until
  /// the store caller is destroyed.
  store_caller(store& shared, std::uint64_t cluster, std::function<void(broker_message)> send)
      : store_(shared), unchecked_cluster_(cluster), send_(std::move(send)) {}

  void serve(const store_call& call);

 private:
  result<> check_cluster();
  store_answer perform(const store_call& call);

  store& store_;
  std::uint64_t unchecked_cluster_;
  std::function<void(broker_message)> send_;
  std::vector<std::unique_ptr<store::watch_handle>> watches_;
};

}  // namespace meander::overlay
