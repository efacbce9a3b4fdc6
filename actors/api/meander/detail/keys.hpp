#pragma once

// The keys of keyed state: integers, enumerations, strings, and tuples of those. Stored state depends on
// their hashes and bytes, so neither may ever change.

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <meander/operation.hpp>

namespace meander::detail {

/// A bijection that spreads every bit over all others: the finaliser of SplitMix64.
constexpr std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The parts of a key's bytes. Each sorts as its values do and tells where it ends. `take` throws
// std::runtime_error on bytes that `append` did not write.
void append_key_part(std::string& out, std::uint64_t number);
void append_key_part(std::string& out, std::string_view text);
std::uint64_t take_key_number(std::string_view& bytes);
std::string take_key_text(std::string_view& bytes);
void expect_key_end(std::string_view rest);

template <class Key>
struct key_traits {
  static constexpr bool valid = false;
};

template <class Key>
requires((std::is_integral_v<Key> || std::is_enum_v<Key>)&&sizeof(Key) <= 8) struct key_traits<Key> {
  static constexpr bool valid = true;
  using number = typename std::conditional_t<std::is_enum_v<Key>, std::underlying_type<Key>,
                                             std::type_identity<Key>>::type;
  /// Makes negative numbers sort first.
  static constexpr std::uint64_t bias = std::is_signed_v<number> ? std::uint64_t{1} << 63 : 0;

  static std::string name() { return (bias != 0 ? "int" : "uint") + std::to_string(8 * sizeof(Key)); }
  static std::uint64_t hash(Key key) { return mix(static_cast<std::uint64_t>(key)); }
  static void append(std::string& out, Key key) {
    append_key_part(out, static_cast<std::uint64_t>(key) ^ bias);
  }
  static Key take(std::string_view& bytes) { return static_cast<Key>(take_key_number(bytes) ^ bias); }
};

template <>
struct key_traits<std::string> {
  static constexpr bool valid = true;

  static std::string name() { return "text"; }
  static std::uint64_t hash(std::string_view key) { return stable_hash(key); }
  static void append(std::string& out, std::string_view key) { append_key_part(out, key); }
  static std::string take(std::string_view& bytes) { return take_key_text(bytes); }
};

template <class... Parts>
requires(key_traits<Parts>::valid&&...) struct key_traits<std::tuple<Parts...>> {
  static constexpr bool valid = true;

  static std::string name() { return "(" + (std::string() + ... + (key_traits<Parts>::name() + ";")) + ")"; }
  static std::uint64_t hash(const auto& key) {
    std::uint64_t sum = 0;
    std::apply([&](const auto&... parts) { ((sum = mix(sum + 1) ^ key_traits<Parts>::hash(parts)), ...); },
               key);
    return sum;
  }
  static void append(std::string& out, const auto& key) {
    std::apply([&](const auto&... parts) { (key_traits<Parts>::append(out, parts), ...); }, key);
  }
  static std::tuple<Parts...> take(std::string_view& bytes) { return {key_traits<Parts>::take(bytes)...}; }
};

/// Bytes that sort as the keys do. A string on its own is its own bytes.
template <class Key>
std::string key_bytes(const auto& key) {
  if constexpr (std::is_same_v<Key, std::string>) {
    return std::string(key);
  } else {
    std::string bytes;
    key_traits<Key>::append(bytes, key);
    return bytes;
  }
}

template <class Key>
Key key_from_bytes(std::string_view bytes) {
  if constexpr (std::is_same_v<Key, std::string>) {
    return std::string(bytes);
  } else {
    Key key = key_traits<Key>::take(bytes);
    expect_key_end(bytes);
    return key;
  }
}

}  // namespace meander::detail
