#pragma once

#include <list>
#include <map>
#include <memory>

#include "storage/store.hpp"

namespace meander::test {

/// A store in memory that can go back in time as etcd does, with the revisions and leases of that time.
class rewindable_store final : public store {
 public:
  struct snapshot {
    struct entry {
      std::string value;
      revision modified = 0;
      lease_id lease = 0;
    };
    struct lease_state {
      duration lifetime{};
      instant deadline{};
    };

    std::map<std::string, entry> entries;
    std::map<lease_id, lease_state> leases;
    revision latest = 0;

    /// As after a move to a new store: without leases, and with revisions from 1.
    snapshot moved() const;
  };

  explicit rewindable_store(const clock& time) : time_(time) {}

  const snapshot& state() const { return state_; }
  /// Its leases begin anew, and all watchers are told.
  void restore(snapshot earlier);
  /// Ends the leases that are overdue by then.
  void expire_leases(instant now);

  result<store_entry> get(const std::string& key) override;
  result<std::vector<store_entry>> list(const std::string& prefix) override;
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease = 0) override;
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override;
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override;
  result<> renew_lease(lease_id lease) override;
  result<> revoke_lease(lease_id lease) override;

 private:
  struct watcher {
    std::string prefix;
    std::function<void()> changed;
  };

  /// Without a key, all watchers.
  void notify(const std::optional<std::string>& key);

  const clock& time_;
  snapshot state_;
  std::list<std::weak_ptr<watcher>> watchers_;
};

}  // namespace meander::test
