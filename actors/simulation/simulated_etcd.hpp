#pragma once

#include <optional>

#include "actors/simulation/timeline.hpp"
#include "storage/metadata/memory_store.hpp"

namespace meander {

/// Stands in for etcd: a store that outlives every node, can be out of reach, and can go back to a snapshot.
class simulated_etcd {
 public:
  explicit simulated_etcd(timeline& time) : time_(time) { expire_leases(); }

  store& contents() { return contents_; }
  /// Until then calls fail, and a write may happen all the same.
  void fail_until(instant end) { failing_until_ = end; }
  bool is_failing() const { return time_.now() < failing_until_; }

  void take_snapshot() { snapshot_ = contents_.state(); }
  /// Returns false if there is no snapshot.
  bool restore_snapshot() {
    if (snapshot_) contents_.restore(*snapshot_);
    return snapshot_.has_value();
  }

 private:
  void expire_leases() {
    contents_.expire_leases(time_.now());
    // Twice a second is how often etcd looks.
    time_.after(std::chrono::milliseconds(500), [this] { expire_leases(); });
  }

  timeline& time_;
  memory_store contents_{time_};
  std::optional<store_state> snapshot_;
  instant failing_until_{0};
};

}  // namespace meander
