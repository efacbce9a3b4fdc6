#pragma once

// The blocking work behind a broker's effects.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "actors/broker/protocol/broker.hpp"

namespace meander::overlay {

result<stored_broker> load_broker(database& data);

disk_outcome perform(const disk_task& task, database& data);

/// Makes brokers' calls to the store.
class store_clerk {
 public:
  /// `send` is also called from the store's threads, until the clerk is destroyed.
  store_clerk(store& shared, std::function<void(node_id, broker_message)> send)
      : store_(shared), send_(std::move(send)) {}

  void serve(node_id caller, const store_call& call);
  /// Ends that node's watches.
  void forget(node_id caller);

 private:
  store_answer perform(const store_call& call);
  void watch(node_id caller, const std::string& prefix);

  store& store_;
  std::function<void(node_id, broker_message)> send_;
  std::mutex mutex_;
  std::map<std::string, std::set<node_id>> watchers_;
  std::map<std::string, std::unique_ptr<store::watch_handle>> watches_;
};

}  // namespace meander::overlay
