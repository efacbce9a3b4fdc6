#pragma once

#include <absl/container/inlined_vector.h>

#include <boost/serialization/split_member.hpp>

#include "actors/engine/operators/aggregate/functions.hpp"

namespace boost::archive {
class binary_iarchive;
class binary_oarchive;
}  // namespace boost::archive

namespace meander::aggregate {

/// One accumulator for each aggregate call, or none before the first row.
struct totals {
  absl::InlinedVector<accumulator, 1> accumulators;

  /// Inlined by force: GCC drops calls to a function that does nothing but prefetch.
  [[gnu::always_inline]] void prefetch() const {
    for (const accumulator& each : accumulators) __builtin_prefetch(&each);
  }

  void save(boost::archive::binary_oarchive& archive, unsigned version) const;
  void load(boost::archive::binary_iarchive& archive, unsigned version);
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

}  // namespace meander::aggregate
