#include "actors/engine/plan/record_layout.hpp"

namespace meander {
namespace {

/// As a member of that layout is in a row.
data_type type_laid_out_as(std::string_view layout) {
  while (layout.ends_with('?')) layout.remove_suffix(1);
  if (layout.ends_with("[]")) return data_type::array;
  if (layout.ends_with('}')) return data_type::object;
  if (layout == "text") return data_type::text;
  if (layout == "bool") return data_type::boolean;
  if (layout == "f32" || layout == "f64") return data_type::real;
  const bool is_integer = (layout.starts_with('i') || layout.starts_with('u')) && layout.size() > 1 &&
                          layout.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return is_integer ? data_type::integer : data_type::variant;
}

/// Empty if the name has none.
std::string_view layout_in(const record_type& type) {
  const std::size_t space = type.name.rfind(' ');
  if (space == std::string::npos) return {};
  const std::string_view layout = std::string_view(type.name).substr(space + 1);
  return type_laid_out_as(layout) == data_type::variant ? std::string_view() : layout;
}

}  // namespace

std::string cpp_name_of(const record_type& type) {
  return layout_in(type).empty() ? "" : type.name.substr(0, type.name.rfind(' '));
}

field_types member_types_of(const record_type& type) {
  const std::string_view layout = layout_in(type);
  if (layout.empty()) return {};
  if (!layout.ends_with('}')) return {{"value", type_laid_out_as(layout)}};
  field_types members;
  int depth = 0;
  for (std::size_t start = 1, at = 1; at < layout.size(); ++at) {
    if (depth == 0 && (layout[at] == ',' || layout[at] == '}')) {
      const std::string_view member = layout.substr(start, at - start);
      members.emplace(member.substr(0, member.find('@')),
                      type_laid_out_as(member.substr(member.find(':') + 1)));
      start = at + 1;
    }
    if (layout[at] == '{') ++depth;
    if (layout[at] == '}') --depth;
  }
  return members;
}

}  // namespace meander
