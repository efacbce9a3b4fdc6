#pragma once

// What clients and servers do alike with the text of a message's head.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace meander::http {

/// Names and values, of one line each.
using header_list = std::vector<std::pair<std::string, std::string>>;

/// The value of an Authorization header.
std::string basic_authorization(const std::string& username, const std::string& password);

/// What follows "Bearer " in an Authorization header. Nothing for any other scheme.
std::optional<std::string> bearer_token(const std::string& authorization);

/// Compares digests, so that the time taken tells nothing of a token, not even its length.
bool same_secret(const std::string& one, const std::string& other);

/// Decodes %XX, and the %uXXXX of JavaScript's escape() as UTF-8. Any other % stays.
std::string percent_decoded(std::string_view text);

}  // namespace meander::http
