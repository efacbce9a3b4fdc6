#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>

namespace meander {

struct policy;
using policy_maker = std::function<std::shared_ptr<policy>()>;

struct policy_type {
  std::string name;
  std::string summary;
  /// Its own options, besides those that every policy takes.
  std::vector<option_help> options;
  /// Throws `job_error`, through options::fail(), if the options are wrong. Changes nothing.
  std::function<policy_maker(const component_setup&)> configure;
};

/// The types of components and policies that jobs can name.
class catalog {
 public:
  /// Throws `job_error` if the name is taken.
  void add(component_type type);
  /// Null if there is none.
  const component_type* find(std::string_view name) const;
  /// Sorted.
  std::vector<std::string> names() const;

  /// The same for policies, whose names are apart from the components'.
  void add_policy(policy_type type);
  const policy_type* find_policy(std::string_view name) const;
  std::vector<std::string> policy_names() const;

 private:
  std::map<std::string, component_type, std::less<>> types_;
  std::map<std::string, policy_type, std::less<>> policies_;
};

/// Adds `file_source`, `filter`, `aggregate` and the other built-in types.
void add_builtins(catalog& types);

namespace detail {

/// The part of add_builtins() that adds `autoscale` and the other policies.
void add_builtin_policies(catalog& types);

}  // namespace detail
}  // namespace meander
