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

std::string member_entry(std::string_view path) {
  return std::string(1, '\0').append(".").append(path);
}

std::vector<std::string> members_of(std::string_view path, const std::vector<std::string>& fields) {
  const std::string start = member_entry(path) + '.';
  std::vector<std::string> members;
  for (const std::string& name : fields) {
    if (name.starts_with(start) && name.find('.', start.size()) == std::string::npos)
      members.push_back(name.substr(member_entry("").size()));
  }
  return members;
}

void forget_members(std::string_view field, std::vector<std::string>& fields) {
  const std::string start = member_entry(field) + '.';
  std::erase_if(fields, [&](const std::string& name) { return name.starts_with(start); });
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
