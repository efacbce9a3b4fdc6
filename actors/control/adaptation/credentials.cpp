#include "actors/control/adaptation/credentials.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include <meander/detail/credential_header.hpp>

namespace meander {
namespace {

bool has_user_part(std::string_view url) {
  url.remove_prefix(url.find("//") == std::string_view::npos ? 0 : url.find("//") + 2);
  return url.substr(0, url.find_first_of("/?")).find('@') != std::string_view::npos;
}

/// `path` is that of the map, as in "headers.".
bool any_option_is_credential(const options& map, const std::string& path) {
  if (map.type() != options::kind::map) return false;
  return std::ranges::any_of(map.entries(), [&](const options& option) {
    std::string name = path + option.name();
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (option.type() != options::kind::scalar) return any_option_is_credential(option, name + ".");
    return name == "token" || name == "password" ||
           (name.starts_with("headers.") && detail::is_credential_header(name)) ||
           (name == "url" && has_user_part(option.text()));
  });
}

}  // namespace

bool may_hold_credential(std::string_view option) {
  return option == "url" || option.starts_with("headers.");
}

bool spells_out_credential(const change& wanted) {
  if (wanted.what == change::kind::set) return any_option_is_credential(wanted.settings, "");
  return wanted.settings.type() == options::kind::map &&
         std::ranges::any_of(wanted.settings.entries(), [](const options& component) {
           return any_option_is_credential(component, "");
         });
}

}  // namespace meander
