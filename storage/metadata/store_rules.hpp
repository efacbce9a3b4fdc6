#pragma once

// The limits and failures that the store's back ends share.

#include <chrono>
#include <optional>
#include <string>

#include "storage/kv/stored_form.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

inline result<> check_store_write(const std::string& key, const std::optional<std::string>& value) {
  if (key.empty() || key.size() > store::max_key_bytes) {
    return failure{failure::kind::invalid,
                   "a key in the store must have 1 to " + std::to_string(store::max_key_bytes) + " bytes"};
  }
  if (value && value->size() > store::max_value_bytes) {
    return failure{failure::kind::invalid,
                   "the value of " + printable_key(key) + " has " + std::to_string(value->size()) +
                       " bytes; the store takes at most " + std::to_string(store::max_value_bytes)};
  }
  return {};
}

inline result<> check_lease_lifetime(std::chrono::seconds lifetime) {
  if (lifetime >= std::chrono::seconds(1) && lifetime <= std::chrono::years(1)) return {};
  return failure{failure::kind::invalid, "a lease must last between a second and a year"};
}

inline failure no_such_key(const std::string& key) {
  return {failure::kind::missing, "the store has no key " + printable_key(key)};
}

inline failure changed_meanwhile(const std::string& key, revision expected, revision found) {
  return {failure::kind::conflict, printable_key(key) + " is at revision " + std::to_string(found) +
                                       ", not " + std::to_string(expected)};
}

inline failure lease_ended(lease_id lease) {
  return {failure::kind::missing, "lease " + std::to_string(lease) + " has ended"};
}

}  // namespace meander
