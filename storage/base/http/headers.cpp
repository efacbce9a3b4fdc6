#include "storage/base/http/headers.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <strings.h>

#include <array>
#include <charconv>

namespace meander::http {
namespace {

/// The number that the first `digits` characters spell.
std::optional<unsigned> leading_hex(std::string_view text, std::size_t digits) {
  unsigned number = 0;
  if (text.size() < digits) return std::nullopt;
  const char* end = text.data() + digits;
  return std::from_chars(text.data(), end, number, 16).ptr == end ? std::optional(number) : std::nullopt;
}

/// Leaves out half of a surrogate pair.
void append_code_unit(std::string& out, unsigned unit) {
  if (unit >= 0xD800 && unit < 0xE000) return;
  const unsigned following = unit < 0x80 ? 0 : unit < 0x800 ? 1 : 2;
  constexpr std::array<unsigned, 3> lead{0x00, 0xC0, 0xE0};
  out += static_cast<char>(lead[following] | unit >> (6 * following));
  for (unsigned left = following; left-- > 0;) out += static_cast<char>(0x80 | (unit >> (6 * left) & 0x3F));
}

}  // namespace

std::string basic_authorization(const std::string& username, const std::string& password) {
  const std::string plain = username + ":" + password;
  std::string encoded((plain.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                  reinterpret_cast<const unsigned char*>(plain.data()), static_cast<int>(plain.size()));
  encoded.pop_back();
  return "Basic " + encoded;
}

std::optional<std::string> bearer_token(const std::string& authorization) {
  constexpr std::string_view scheme = "Bearer ";
  if (::strncasecmp(authorization.c_str(), scheme.data(), scheme.size()) != 0) return std::nullopt;
  return authorization.substr(scheme.size());
}

bool same_secret(const std::string& one, const std::string& other) {
  const auto digest = [](const std::string& text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(one).data(), digest(other).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (const auto unit = text.starts_with("%u") ? leading_hex(text.substr(2), 4) : std::nullopt) {
      append_code_unit(plain, *unit);
      text.remove_prefix(6);
    } else {
      const auto byte = text.starts_with('%') ? leading_hex(text.substr(1), 2) : std::nullopt;
      plain += byte ? static_cast<char>(*byte) : text.front();
      text.remove_prefix(byte ? 3 : 1);
    }
  }
  return plain;
}

}  // namespace meander::http
