#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "storage/metadata/store_state.hpp"

namespace meander {

/// The watches on a store. Thread-safe.
class watch_list : public std::enable_shared_from_this<watch_list> {
 public:
  /// The handle keeps the list alive.
  std::unique_ptr<store::watch_handle> add(const std::string& prefix, std::function<void()> changed);
  std::set<std::string> prefixes() const;
  /// Calls the watches that cover the key; without one, all of them.
  void notify(const std::optional<std::string>& key) const;

 private:
  struct entry {
    std::string prefix;
    std::function<void()> changed;
  };
  class handle;

  mutable std::mutex mutex_;
  std::list<entry> entries_;
};

/// A store whose calls are requests to a store_state, wherever that is.
class request_store : public store {
 public:
  virtual store_reply call(store_request request) = 0;

  result<store_entry> get(const std::string& key) final;
  result<std::vector<store_entry>> list(const std::string& prefix) final;
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease = 0) final;
  result<lease_id> grant_lease(std::chrono::seconds lifetime) final;
  result<> renew_lease(lease_id lease) final;
  result<> revoke_lease(lease_id lease) final;
};

/// Stands for `target`. If that has no `last_key` yet, the first call freezes `source` and copies its keys,
/// `last_key` after all others. Any number of nodes may do so at once. Both stores must outlive it.
std::unique_ptr<store> open_moving_store(request_store& source, store& target, std::string last_key);

}  // namespace meander
