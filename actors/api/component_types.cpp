#include <meander/detail/component_types.hpp>

#include <meander/detail/field_notes.hpp>

namespace meander::detail {

void require_fields(const component_setup& setup, const std::vector<std::string>& required) {
  for (const stream_facts& input : setup.inputs) {
    if (!input.fields) continue;
    for (const std::string& name : required) {
      if (find_field(*input.fields, name)) continue;
      unknown_field::raise(
          setup.options,
          "needs the field '" + name + "', which its input does not have; " + suggest(name, *input.fields),
          name, *input.fields);
    }
  }
}

}  // namespace meander::detail
