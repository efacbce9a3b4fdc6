#pragma once

#include <memory>

#include "actors/simulation/simulated_process.hpp"
#include "storage/memory_database.hpp"
#include "storage/store.hpp"

namespace meander {

/// Stands in for etcd: a store that outlives every node, and can be out of reach.
class simulated_etcd {
 public:
  explicit simulated_etcd(timeline& time);

  store& contents() { return *store_; }
  /// Until then calls fail, and a write may happen all the same.
  void fail_until(instant end) { failing_until_ = end; }
  bool is_failing() const { return time_.now() < failing_until_; }

 private:
  void expire_leases();

  timeline& time_;
  memory_database data_;
  std::unique_ptr<store> store_;
  instant failing_until_{0};
};

/// A process's way to a store, which closes when the process ends. `etcd` is null for an embedded store.
std::unique_ptr<store> connect_to(store& target, const simulated_etcd* etcd, const simulated_process& from,
                                  timeline& time);

}  // namespace meander
