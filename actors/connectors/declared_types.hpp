#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/value.hpp>

#include "actors/engine/text/cells.hpp"

namespace meander {

/// A source's `types` option.
class declared_types {
 public:
  static option_help help();
  /// Throws `job_error` if the option is wrong.
  static declared_types from(const options& component);

  const std::map<std::string, column_type>& by_field() const { return types_; }
  /// For blueprint::types.
  const field_types& for_plan() const { return for_plan_; }
  /// For parse_json().
  const std::vector<std::string>& decimal_fields() const { return decimal_fields_; }
  const time_style& times() const { return times_; }

  /// Gives a value its field's type, if one is declared. Throws `record_error` if that would change its
  /// meaning. Unlike a file's cell, a message can say null, so text such as "n/a" is not taken for it.
  value convert(std::string_view field, value content, arena& memory) const;
  /// The same for each member of an object. Any other value stays as it is.
  value convert(value record, arena& memory) const;

 private:
  std::map<std::string, column_type> types_;
  field_types for_plan_;
  std::vector<std::string> decimal_fields_;
  time_style times_;
};

}  // namespace meander
