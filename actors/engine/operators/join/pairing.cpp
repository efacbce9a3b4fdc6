#include "actors/engine/operators/join/pairing.hpp"

#include <algorithm>
#include <iterator>

#include <meander/detail/field_notes.hpp>

#include "actors/engine/text/letter_case.hpp"

namespace meander::joining {

shape pairing_rule::added_from(const shape& right) const {
  if (chosen) return *chosen;
  shape added = right;
  std::erase_if(added, [this](const std::string& name) { return find_field(left_out, name).has_value(); });
  return added;
}

shape pairing_rule::paired(const shape& left, const shape& right) const {
  const shape added = added_from(right);
  shape names = left;
  for (std::string name : added) {
    if (find_field(left, name)) {
      do name.insert(0, prefix);
      while (find_field(names, name) || find_field(added, name));
    }
    names.push_back(std::move(name));
  }
  respell_columns(names, used);
  return names;
}

shape pairing_rule::known_paired(const shape& left, const shape& right) const {
  const auto real_among = [](shape fields) {
    std::erase_if(fields, [](const std::string& name) { return detail::path_of_entry(name).has_value(); });
    return fields;
  };
  const shape kept = real_among(left);
  const shape added = added_from(real_among(right));
  const shape names = paired(kept, real_among(right));
  shape known = names;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const bool is_left = index < kept.size();
    const std::string& old_name = is_left ? kept[index] : added[index - kept.size()];
    std::ranges::copy(detail::members_under(names[index], old_name, is_left ? left : right),
                      std::back_inserter(known));
  }
  return known;
}

field_types pairing_rule::paired_types(const stream_facts& left, const stream_facts& right) const {
  // Without all the names, it is not known which of them get the prefix.
  if (!left.fields || (!right.fields && !chosen)) return left.types;
  const shape added = added_from(right.fields.value_or(shape{}));
  const shape names = paired(*left.fields, added);
  const std::size_t kept = left.fields->size();
  field_types types;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const data_type type = index < kept ? data_type_of((*left.fields)[index], left.types)
                                        : data_type_of(added[index - kept], right.types);
    if (type != data_type::variant) types[names[index]] = type;
  }
  return types;
}

const pairing::layout& pairing::layout_for(const shape_ptr& left, const shape_ptr& right) {
  const auto [found, is_new] = layouts_.try_emplace({left.get(), right.get()});
  layout& made = found->second;
  if (!is_new) return made;
  made.of = {left, right};
  made.shape_index = rows_->add_shape(std::make_shared<const shape>(rule_.paired(*left, *right)));
  for (const std::string& name : rule_.added_from(*right)) {
    made.right_cells.push_back(find_field(*right, name).value_or(right->size()));
  }
  return made;
}

void pairing::add(row_view left, row_view right) {
  const layout& how = layout_for(left.fields, right.fields);
  auto cell = std::ranges::copy(left.cells, rows_->add_row(how.shape_index).begin()).out;
  for (const std::size_t from : how.right_cells)
    *cell++ = from < right.cells.size() ? right.cells[from] : value{};
}

}  // namespace meander::joining
