#include "storage/base/http/headers.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <strings.h>

#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>

namespace meander::http {
namespace {

/// The number that the first `digits` characters spell.
std::optional<unsigned> leading_hex(std::string_view text, std::size_t digits) {
  unsigned number = 0;
  if (text.size() < digits) return std::nullopt;
  const char* end = text.data() + digits;
  return std::from_chars(text.data(), end, number, 16).ptr == end ? std::optional(number) : std::nullopt;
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
      // Half of a surrogate pair is left out.
      if (boost::locale::utf::is_valid_codepoint(*unit))
        boost::locale::utf::utf_traits<char>::encode(*unit, std::back_inserter(plain));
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
