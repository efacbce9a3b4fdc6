#include "storage/kv/stored_form.hpp"

#include "storage/base/checksum.hpp"

namespace meander {
namespace {

constexpr std::uint8_t value_format = 1;

std::uint64_t value_checksum(std::string_view key, std::string_view value, std::uint8_t format) {
  return checksum(value, checksum(key, format));
}

}  // namespace

std::string key_part(std::uint64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

std::uint64_t last_key_part(std::string_view key) {
  std::uint64_t number = 0;
  invariant(key.size() >= sizeof number, "the key ends in a number");
  for (const char byte : key.substr(key.size() - sizeof number)) {
    number = number << 8 | static_cast<std::uint8_t>(byte);
  }
  return number;
}

std::string prefix_end(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (!prefix.empty()) prefix.back() = static_cast<char>(prefix.back() + 1);
  return prefix;
}

std::string seal(std::string_view key, std::string_view value) {
  return static_cast<char>(value_format) + key_part(value_checksum(key, value, value_format));
}

result<std::string_view> unseal(std::string_view key, std::string_view stored) {
  const auto refused = [key](failure::kind what, const char* why) {
    return failure{what, "the value of " + printable_key(key) + why};
  };
  if (stored.size() < seal_bytes) return refused(failure::kind::damaged, " is cut short");
  const auto value = stored.substr(0, stored.size() - seal_bytes);
  const auto format = static_cast<std::uint8_t>(stored[value.size()]);
  if (last_key_part(stored) != value_checksum(key, value, format)) {
    return refused(failure::kind::damaged, " does not match its checksum");
  }
  if (format != value_format) return refused(failure::kind::invalid, " was written by a newer Meander");
  return value;
}

std::string printable_key(std::string_view key) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "'";
  for (const char each : key) {
    const auto byte = static_cast<std::uint8_t>(each);
    if (byte >= ' ' && byte <= '~') {
      text += each;
    } else {
      text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
  }
  return text + "'";
}

}  // namespace meander
