#pragma once

// The JSON of etcd's v3 gateway, in which bytes are Base64, 64-bit numbers are strings, and a field with its
// default value is left out.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/store.hpp"

namespace meander {

struct etcd_request {
  std::string path;
  std::string body;

  static etcd_request get(const std::string& key);
  static etcd_request list(const std::string& prefix);
  /// On a mismatch, the reply holds the key's entry.
  static etcd_request test_and_set(const std::string& key, revision expected,
                                   const std::optional<std::string>& value, lease_id lease);
  static etcd_request watch(const std::string& prefix);
  static etcd_request grant_lease(std::chrono::seconds lifetime);
  static etcd_request renew_lease(lease_id lease);
  static etcd_request revoke_lease(lease_id lease);
};

/// What Meander reads of any reply, or of one line of a stream.
struct etcd_reply {
  /// An error reply gives `missing` or `invalid` where every member would say the same, and else
  /// `unavailable`.
  static result<etcd_reply> parse(std::string_view text);

  revision store_revision = 0;
  std::vector<store_entry> entries;
  bool succeeded = false;
  lease_id lease = 0;
  std::int64_t lease_seconds = 0;
  bool watch_canceled = false;
  bool has_events = false;
};

}  // namespace meander
