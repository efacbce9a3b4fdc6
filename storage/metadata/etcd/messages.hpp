#pragma once

// The JSON of etcd's v3 gateway, in which bytes are Base64, 64-bit numbers are strings, and a field with its
// default value is left out.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/metadata/store.hpp"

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

  /// The sizes of the member that is asked.
  static etcd_request status();
  /// The reply is Prometheus text, for quota_in_metrics().
  static etcd_request metrics();
  /// Answered once the member that is asked has dropped the older revisions.
  static etcd_request compact(revision upto);
  /// Shrinks the file of the member that is asked, which serves nobody meanwhile.
  static etcd_request defragment();
  static etcd_request list_alarms();
  /// Ends a member's alarm for lack of space.
  static etcd_request disarm(const std::string& member_id);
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
  /// The quota applies to the database's file, of which compaction leaves pages unused.
  std::int64_t file_bytes = 0;
  std::int64_t used_bytes = 0;
  /// The ids of the members that have raised an alarm for lack of space.
  std::vector<std::string> full_members;
};

/// Whether etcd refused a write because of its quota. The write may have happened nevertheless.
bool exceeds_quota(const failure& refusal);
/// Negative if etcd has no quota, and 0 if the text does not tell.
std::int64_t quota_in_metrics(std::string_view text);

}  // namespace meander
