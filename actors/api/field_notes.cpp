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

std::string scalar_entry(std::string_view path) {
  return member_entry(path) + '.';
}

std::optional<std::string> path_of_entry(std::string_view name) {
  const std::string start = member_entry("");
  if (!name.starts_with(start)) return std::nullopt;
  return std::string(name.substr(start.size()));
}

std::optional<std::vector<std::string>> members_of(std::string_view path,
                                                   const std::vector<std::string>& fields) {
  const std::string start = member_entry(path) + '.';
  std::optional<std::vector<std::string>> members;
  for (const std::string& name : fields) {
    if (!name.starts_with(start) || name.find('.', start.size()) != std::string::npos) continue;
    if (!members) members.emplace();
    if (name != start) members->push_back(name.substr(member_entry("").size()));
  }
  return members;
}

std::vector<std::string> members_under(std::string_view name, std::string_view path,
                                       const std::vector<std::string>& fields) {
  const std::string old_start = member_entry(path) + '.';
  const std::string new_start = member_entry(name) + '.';
  std::vector<std::string> entries;
  for (const std::string& field : fields) {
    if (field.starts_with(old_start)) entries.push_back(new_start + field.substr(old_start.size()));
  }
  if (entries.empty()) return entries;
  // A source lists its `optional_fields` as they are written, and vouches for each step of such a path.
  const std::string written_start = std::string(path) + '.';
  for (const std::string& field : fields) {
    if (!field.starts_with(written_start)) continue;
    const std::string steps = field.substr(written_start.size()) + '.';
    for (std::size_t end = steps.find('.'); end != std::string::npos; end = steps.find('.', end + 1))
      entries.push_back(new_start + steps.substr(0, end));
  }
  return entries;
}

void forget_members(std::string_view field, std::vector<std::string>& fields) {
  const std::string start = member_entry(field) + '.';
  std::erase_if(fields, [&](const std::string& name) { return name.starts_with(start); });
}

field_notes field_notes::from(const options& component) {
  const options notes = component[notes_option];
  if (!notes) return {};
  field_types types;
  for (const options& each : notes["types"].entries())
    types[each.name()] = static_cast<data_type>(each.integer());
  return {names_in_list(notes["used"]), names_in_list(notes["needed"]), names_in_list(notes["seen"]),
          notes["stand_in"].text(), std::move(types)};
}

options field_notes::added_to(options component) const {
  options notes = options::map();
  notes.set("used", list_of_names(used)).set("needed", list_of_names(needed));
  notes.set("seen", list_of_names(seen)).set("stand_in", options::scalar(stand_in));
  options typed = options::map();
  for (const auto& [name, type] : types)
    typed.set(name, options::scalar(std::to_string(static_cast<int>(type))));
  notes.set("types", std::move(typed));
  component.set(notes_option, std::move(notes));
  return component;
}

}  // namespace meander::detail
