#include "menu.hpp"

#include <algorithm>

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
  arena& memory = made->memory();
  const auto all_species = memory.new_values(species.size());
  std::ranges::transform(species, all_species.begin(),
                         [&](const std::string& name) { return value::text(memory.copy(name)); });
  const auto all_levels = memory.new_values(levels.size());
  std::ranges::transform(levels, all_levels.begin(),
                         [](std::int64_t level) { return value::integer(level); });
  const value added[] = {value::array(all_species), value::array(all_levels)};
  for (std::size_t row = 0; row < given->size(); ++row)
    std::ranges::copy(added, std::ranges::copy(given->cells(row), made->add_row(0).begin()).out);
  return made;
}

}  // namespace meander::atmosphere
