#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "storage/metadata/request_store.hpp"

namespace meander {

/// A store in memory, for the simulator and for tests. It can go back in time, as a restored etcd does.
class memory_store final : public request_store {
 public:
  explicit memory_store(const clock& time) : time_(time) {}

  store_reply call(store_request request) override;
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return watches_->add(prefix, std::move(changed));
  }

  store_state state() const;
  /// Each lease has its whole lifetime again, and all watches are told.
  void restore(store_state earlier);
  /// Ends the leases that are overdue by then. None ends otherwise.
  void expire_leases(instant by);

 private:
  store_reply apply(const store_request& request);

  const clock& time_;
  mutable std::mutex mutex_;
  store_state state_;
  std::map<lease_id, instant> deadlines_;
  std::shared_ptr<watch_list> watches_ = std::make_shared<watch_list>();
};

}  // namespace meander
