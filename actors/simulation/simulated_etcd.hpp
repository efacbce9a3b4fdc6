#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/simulation/timeline.hpp"
#include "storage/store.hpp"

namespace meander {

/// Stands in for etcd: a store that outlives every node, can be out of reach, and can go back to a snapshot.
class simulated_etcd final : private store {
 public:
  explicit simulated_etcd(timeline& time);

  store& contents() { return *this; }
  /// Until then calls fail, and a write may happen all the same.
  void fail_until(instant end) { failing_until_ = end; }
  bool is_failing() const { return time_.now() < failing_until_; }

  void take_snapshot() { snapshot_ = state_; }
  /// Keys, revision and leases go back, and each lease has its whole lifetime again, as in a restored etcd.
  /// Returns false if there is no snapshot.
  bool restore_snapshot();

 private:
  struct record {
    std::string value;
    revision modified = 0;
    lease_id lease = 0;
  };
  struct lease_state {
    duration lifetime{0};
    instant deadline{0};
  };
  struct state {
    revision latest = 0;
    std::map<std::string, record> records;
    std::map<lease_id, lease_state> leases;
  };
  struct watcher {
    std::string prefix;
    std::function<void()> changed;
  };

  result<store_entry> get(const std::string& key) override;
  result<std::vector<store_entry>> list(const std::string& prefix) override;
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override;
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override;
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override;
  result<> renew_lease(lease_id lease) override;
  result<> revoke_lease(lease_id lease) override;

  /// Tells the watchers of `key`, or without one all of them.
  void notify(const std::optional<std::string>& key);
  void expire_leases();

  timeline& time_;
  state state_;
  std::optional<state> snapshot_;
  /// It never goes back, since etcd makes a lease's id from the time.
  lease_id last_lease_ = 0;
  /// Owned by their handles.
  std::vector<std::weak_ptr<watcher>> watchers_;
  instant failing_until_{0};
};

}  // namespace meander
