#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/metadata/store.hpp"

namespace meander {

/// A call to the store, as data.
struct store_request {
  enum class kind : std::uint8_t {
    get,
    list,
    test_and_set,
    grant_lease,
    renew_lease,
    revoke_lease,
    /// Refuses all other calls from now on, and gives the keys that have no lease.
    freeze,
    /// Goes on from the revision `expected`, unless it has passed that.
    skip_revisions,
  };

  kind what = kind::get;
  /// For `list`, a prefix.
  std::string key;
  revision expected = 0;
  std::optional<std::string> value;
  lease_id lease = 0;
  std::chrono::seconds lifetime{0};

  bool writes() const { return what != kind::get && what != kind::list && what != kind::renew_lease; }
  void serialize(auto& archive) { archive(what, key, expected, value, lease, lifetime); }
};

struct store_reply {
  std::optional<failure> failed;
  std::vector<store_entry> entries;
  /// The revision of a write, or a new lease.
  std::int64_t number = 0;

  void serialize(auto& archive) { archive(failed, entries, number); }
};

/// What the store holds, as a state machine without a clock: the same requests in the same order give the
/// same state and replies. Whoever serves it times the leases, and revokes those that run out.
struct store_state {
  struct record {
    std::string value;
    revision modified = 0;
    lease_id lease = 0;

    void serialize(auto& archive) { archive(value, modified, lease); }
  };

  revision latest = 0;
  std::map<std::string, record> records;
  /// With their lifetimes. A lease is named by a revision of its own.
  std::map<lease_id, std::chrono::seconds> leases;
  bool frozen = false;

  /// Adds the keys that it changes to `changed`.
  store_reply apply(const store_request& request, std::vector<std::string>& changed);
  void serialize(auto& archive) { archive(latest, records, leases, frozen); }
};

}  // namespace meander
