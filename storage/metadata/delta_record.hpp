#pragma once

#include <optional>
#include <string>

#include "storage/metadata/store.hpp"

namespace meander {

/// A value in the store that one writer changes often, and a little each time. Its own key holds an earlier
/// value whole, and a second key how the present one differs from that, so a write costs what has changed.
///
/// No value may be written twice, since a difference knows its base by the checksum; a version number in the
/// value sees to that. Every write is a test-and-set. After a failure the object must be read again.
class delta_record {
 public:
  delta_record(store& shared, std::string key) : store_(&shared), key_(std::move(key)) {}

  /// Nothing if there is no value.
  result<std::optional<std::string>> read();
  /// Writes both keys, so that every later write of whoever had read them before fails.
  result<> claim(std::string value);
  result<> write(std::string value);
  result<> erase();

 private:
  std::string delta_key() const { return "deltas/" + key_; }
  result<> write_whole(std::string value);
  result<> write_delta(std::string stored);

  store* store_;
  std::string key_;
  store_entry whole_;
  store_entry delta_;
  /// Written as differences since the whole value was.
  std::size_t delta_bytes_ = 0;
};

}  // namespace meander
