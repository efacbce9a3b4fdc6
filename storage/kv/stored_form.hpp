#pragma once

// What the keys and values of every back end have in common.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/base/result.hpp"

namespace meander {

/// Big-endian, so that keys sort as their numbers do.
std::string key_part(std::uint64_t number);
/// The number in the last eight bytes of `key`.
std::uint64_t last_key_part(std::string_view key);
/// The first key after all that start with `prefix`; empty if there is none.
std::string prefix_end(std::string prefix);

constexpr std::size_t seal_bytes = 9;

/// What follows a stored value: the format version, and a checksum that also covers the version and the key.
std::string seal(std::string_view key, std::string_view value);
/// The value without its seal. Fails with `damaged`, or with `invalid` if it is of a newer format.
result<std::string_view> unseal(std::string_view key, std::string_view stored);

/// A key for a message: in quotes, with bytes other than printable ASCII as \xNN.
std::string printable_key(std::string_view key);

}  // namespace meander
