#include <meander/detail/field_notes.hpp>

namespace meander::detail {
namespace {

constexpr const char* notes_option = "(field notes)";

options list_of_names(const std::vector<std::string>& names) {
  std::vector<options> items;
  items.reserve(names.size());
  for (const std::string& name : names) items.push_back(options::scalar(name));
  return options::list(std::move(items));
}

std::vector<std::string> names_in_list(const options& list) {
  std::vector<std::string> names;
  for (const options& item : list.items()) names.push_back(item.text());
  return names;
}

}  // namespace

void unknown_field::raise(const options& option, const std::string& cause, std::string name,
                          std::vector<std::string> known) {
  try {
    option.fail(cause);
  } catch (const job_error& told) {
    throw unknown_field(told, std::move(name), std::move(known));
  }
}

field_notes field_notes::from(const options& component) {
  const options notes = component[notes_option];
  if (!notes) return {};
  return {names_in_list(notes["used"]), names_in_list(notes["needed"]), names_in_list(notes["seen"]),
          notes["stand_in"].text()};
}

options field_notes::added_to(options component) const {
  options notes = options::map();
  notes.set("used", list_of_names(used)).set("needed", list_of_names(needed));
  notes.set("seen", list_of_names(seen)).set("stand_in", options::scalar(stand_in));
  component.set(notes_option, std::move(notes));
  return component;
}

}  // namespace meander::detail
