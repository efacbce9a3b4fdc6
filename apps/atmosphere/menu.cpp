#include "menu.hpp"

#include <algorithm>

#include <meander/detail/cells.hpp>

namespace meander::atmosphere {
namespace {

shape with_menu_fields(shape fields) {
  fields.insert(fields.end(), {"all_species", "all_levels"});
  return fields;
}

}  // namespace

option_help menu::help() {
  return {"menu", "add all_species and all_levels to each record, for a viewer to choose from"};
}

void menu::declare(blueprint& source) {
  source.output = &table::table_type();
  source.fields = with_menu_fields(source.fields.value());
}

records_ptr menu::attached_to(const records& rows) const {
  const auto given = rows.to_table();
  const auto made = std::make_shared<table>();
  made->borrow_from(*given);
  made->add_shape(std::make_shared<const shape>(with_menu_fields(given->fields(0))));
  const value added[] = {detail::to_cell(species, made->memory()), detail::to_cell(levels, made->memory())};
  for (std::size_t row = 0; row < given->size(); ++row)
    std::ranges::copy(added, std::ranges::copy(given->cells(row), made->add_row(0).begin()).out);
  return made;
}

}  // namespace meander::atmosphere
