#include <meander/catalog.hpp>

#include <utility>

#include <meander/error.hpp>

namespace meander {

void catalog::add(component_type type) {
  const auto [entry, is_new] = types_.try_emplace(type.name);
  if (!is_new) throw job_error("there already is a component type named '" + type.name + "'");
  entry->second = std::move(type);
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

void catalog::add_policy(policy_type type) {
  const auto [entry, is_new] = policies_.try_emplace(type.name);
  if (!is_new) throw job_error("there already is a policy type named '" + type.name + "'");
  entry->second = std::move(type);
}

const policy_type* catalog::find_policy(std::string_view name) const {
  const auto found = policies_.find(name);
  return found == policies_.end() ? nullptr : &found->second;
}

std::vector<std::string> catalog::policy_names() const {
  std::vector<std::string> sorted;
  sorted.reserve(policies_.size());
  for (const auto& [name, type] : policies_) sorted.push_back(name);
  return sorted;
}

}  // namespace meander
