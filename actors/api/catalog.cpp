#include <meander/catalog.hpp>

#include <utility>

#include <meander/error.hpp>

namespace meander {

void catalog::add(component_type type) {
  const std::string name = type.name;
  if (!types_.try_emplace(name, std::move(type)).second) {
    throw job_error("there already is a component type named '" + name + "'");
  }
}

const component_type* catalog::find(std::string_view name) const {
  const auto found = types_.find(name);
  return found == types_.end() ? nullptr : &found->second;
}

std::vector<std::string> catalog::names() const {
  std::vector<std::string> sorted;
  sorted.reserve(types_.size());
  for (const auto& [name, type] : types_) sorted.push_back(name);
  return sorted;
}

}  // namespace meander
