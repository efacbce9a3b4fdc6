#pragma once

#include <string>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/expression.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"

namespace meander::joining {

/// The key of one side of a join or a lookup: a field, or a list of them.
struct join_key {
  shape names;
  std::vector<expression> fields;

  static join_key from(const options& option, const known_fields& known) {
    join_key key;
    for (const options& field : option.items()) {
      key.names.push_back(field.text());
      key.fields.push_back(expression::from_field_option(field, known));
    }
    if (key.names.empty()) option.fail("name the field, or the list of fields, by which records match");
    if (key.names.size() > aggregate::max_key_fields) {
      option.fail("a key has at most " + std::to_string(aggregate::max_key_fields) + " fields");
    }
    return key;
  }

  void require_length_of(const join_key& other, const options& option) const {
    if (names.size() == other.names.size()) return;
    option.fail("one key has " + std::to_string(other.names.size()) + " fields and the other " +
                std::to_string(names.size()));
  }

  /// For a state layout.
  std::string describe() const {
    std::string text;
    for (const expression& field : fields) text += " (" + field.normal_form() + ")";
    return text;
  }
};

}  // namespace meander::joining
