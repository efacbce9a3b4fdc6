#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/base/clock.hpp"
#include "storage/kv/database.hpp"

namespace meander {

/// Rises with every change to the store. Revision 0 stands for an absent key.
using revision = std::int64_t;
using lease_id = std::int64_t;

struct store_entry {
  std::string key;
  std::string value;
  revision modified = 0;

  void serialize(auto& archive) { archive(key, value, modified); }
};

/// Holds the number of the cluster that the store belongs to, from its founding on.
inline constexpr const char* cluster_id_key = "id";

/// The cluster's linearizable key-value store. Calls block, for a bounded time; after `unavailable` a write
/// may or may not have happened. Values carry a format version and a checksum. Thread-safe.
class store {
 public:
  static constexpr std::size_t max_key_bytes = 4096;
  static constexpr std::size_t max_value_bytes = std::size_t{1} << 20;

  /// Destroying it ends the watch; the callback is not called afterwards.
  class watch_handle {
   public:
    virtual ~watch_handle() = default;
  };

  virtual ~store() = default;
  /// Fails with `missing` if there is no such key.
  virtual result<store_entry> get(const std::string& key) = 0;
  virtual result<std::vector<store_entry>> list(const std::string& prefix) = 0;
  /// Writes `value`, or without one erases the key, if the key was last modified at `expected`; otherwise
  /// fails with `conflict`. A key written under a lease vanishes with it.
  virtual result<revision> test_and_set(const std::string& key, revision expected,
                                        const std::optional<std::string>& value, lease_id lease = 0) = 0;
  /// Calls `changed`, from any thread, after keys under `prefix` may have changed. Calls may be merged or
  /// spurious, but none is missed, through reconnects too. The callback must not call the store.
  virtual std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) = 0;

  /// The lease lasts at least `lifetime` from its last renewal.
  virtual result<lease_id> grant_lease(std::chrono::seconds lifetime) = 0;
  /// Fails with `missing` if the lease has ended.
  virtual result<> renew_lease(lease_id lease) = 0;
  /// Succeeds if the lease has ended already.
  virtual result<> revoke_lease(lease_id lease) = 0;
};

struct etcd_settings {
  std::vector<std::string> endpoints;  ///< http:// or https:// URLs.
  std::string prefix = "meander/";
  std::string ca_file;  ///< For https; without it, the system's authorities are trusted.
  std::string certificate_file;
  std::string key_file;
};

/// Fails only on wrong settings: the endpoints are first contacted by the first call.
result<std::unique_ptr<store>> open_etcd_store(const etcd_settings& settings);

}  // namespace meander
