#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>

namespace meander {

/// The component types that jobs can name.
class catalog {
 public:
  /// Throws `job_error` if the name is taken.
  void add(component_type type);
  /// Null if there is none.
  const component_type* find(std::string_view name) const;
  /// Sorted.
  std::vector<std::string> names() const;

 private:
  std::map<std::string, component_type, std::less<>> types_;
};

/// Adds `file_source`, `filter`, `aggregate` and the other built-in types.
void add_builtins(catalog& types);

}  // namespace meander
