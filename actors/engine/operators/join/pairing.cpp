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

pair_layout::pair_layout(const pairing_rule& rule, const shape& left, const shape& right)
    : fields(std::make_shared<const shape>(rule.paired(left, right))) {
  for (const std::string& name : rule.added_from(right))
    right_cells.push_back(find_field(right, name).value_or(right.size()));
}

void pairing::turn_to(const shape_ptr& left, const shape_ptr& right) {
  constexpr std::size_t first_capacity = 16;
  const std::pair<const shape*, const shape*> addresses{left.get(), right.get()};
  auto found = layouts_.find(addresses);
  if (found == layouts_.end())
    found = layouts_.emplace(addresses, known_layout{{rule_, *left, *right}, {left, right}}).first;
  const shape& fields = *found->second.fields;
  if (latest_ == nullptr) {
    while (columns_.size() < fields.size()) columns_.emplace_back(first_capacity);
  } else if (!ragged_ && fields != *latest_->fields) {
    ragged_ = std::make_shared<table>();
    const std::span<value> cells = ragged_->add_rows(ragged_->add_shape(latest_->fields), size_);
    for (std::size_t cell = 0; cell < cells.size(); ++cell)
      cells[cell] = columns_[cell % columns_.size()].so_far()[cell / columns_.size()];
    columns_.clear();
  }
  latest_ = &found->second;
}

void pairing::add(row_view left, row_view right) {
  if (latest_ == nullptr || latest_->of.first != left.fields || latest_->of.second != right.fields)
    turn_to(left.fields, right.fields);
  const std::size_t added = latest_->right_cells.size();
  if (ragged_) {
    if (!latest_->shape_index) latest_->shape_index = ragged_->add_shape(latest_->fields);
    auto cell = std::ranges::copy(left.cells, ragged_->add_row(*latest_->shape_index).begin()).out;
    for (std::size_t field = 0; field < added; ++field) *cell++ = latest_->added(field, right.cells);
  } else {
    detail::column_builder* column = columns_.data();
    for (const value cell : left.cells) column++->append(cell);
    for (std::size_t field = 0; field < added; ++field) column++->append(latest_->added(field, right.cells));
  }
  ++size_;
}

records_ptr pairing::take(std::shared_ptr<const table> lent) && {
  if (size_ == 0) return nullptr;
  if (ragged_) {
    ragged_->borrow(std::move(memory_));
    if (lent) ragged_->borrow_from(*lent);
    return std::move(ragged_);
  }
  detail::lenders all{.arenas = {std::move(memory_)}};
  if (lent) all.tables.push_back(std::move(lent));
  return std::make_shared<detail::column_batch>(latest_->fields, detail::finish_all(columns_), size_,
                                                std::move(all));
}

}  // namespace meander::joining
