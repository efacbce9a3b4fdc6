#include <meander/finite.hpp>

#include <algorithm>

namespace meander {

bool is_wanted(std::string_view field, const std::vector<std::string>& wanted) {
  return std::ranges::any_of(wanted, [field](std::string_view path) {
    return path.starts_with(field) &&
           (path.size() == field.size() || path[field.size()] == '.' || path[field.size()] == '[');
  });
}

}  // namespace meander
