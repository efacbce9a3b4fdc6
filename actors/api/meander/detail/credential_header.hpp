#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace meander::detail {

/// Whether an HTTP header's value must stay out of a job's description and history. It judges by the end of
/// the name, so that X-Author is none.
inline bool is_credential_header(std::string_view header) {
  constexpr std::string_view endings[] = {"authorization", "auth",           "token",  "secret",
                                          "password",      "cookie",         "apikey", "authkey",
                                          "accesskey",     "subscriptionkey"};
  std::string letters;
  for (const unsigned char letter : header) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  return std::ranges::any_of(endings, [&](std::string_view ending) { return letters.ends_with(ending); });
}

}  // namespace meander::detail
