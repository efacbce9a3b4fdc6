#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/control/node/node_settings.hpp"
#include "actors/simulation/timeline.hpp"

namespace meander::test {

/// What stands outside the cluster and feeds a `live` source. It sends a record again, with another
/// payload, until that record is acknowledged.
struct sender {
  std::int64_t count = 0;
  /// By sequence number, from 0.
  std::vector<std::int64_t> acknowledged_payloads;
  std::vector<std::string> complaints;
};

struct outside_world {
  timeline* time = nullptr;
  std::map<std::string, sender> senders;
  std::int64_t records_worked = 0;
};

/// The built-ins, and these types, whose records have the integer fields k and v:
///   fan_out   0 to 3 records for each
///   chain     keyed; a hash of all values so far, so it notices any change of order
///   shrink    keyed; puts out smaller values, under keys that depend on the order of its input
///   timers    keyed; the same, put out by event-time timers
///   number    sequential; counts its records
///   picky     rejects some records
///   stir      a module whose farm `first` and data-parallel `second` agree, and resume each other's work
///   shuffle   a module of two farms, `first` and `second`, that pass live records on
///   ticker    keyed; one record for each, put out by a clock timer a second later
///   live_a, live_b   sources fed by the senders a and b, with the fields k, v, from and sequence
///   tally     keyed; passes the live records on, with their key's chain
///   rekey     not repeatable: gives a live record a random key
///   wobbly    not repeatable: adds a different number each time
std::shared_ptr<const installed_types> simulation_types(outside_world& outside);

inline std::int64_t extend_chain(std::int64_t chain, std::int64_t value) {
  return (chain * 31 + value + 1) % 1'000'003;
}

/// The same type, with tasks that run on the pool and fuse.
component_type never_blocking(component_type type);

}  // namespace meander::test
