#include "apps/server/type_list.hpp"

#include "apps/forms/json_parts.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {

std::vector<type_entry> list_types(const installed_types& installed) {
  std::vector<type_entry> entries;
  const auto add = [&](const auto& type, bool is_policy) {
    const auto plugin = installed.plugin_of_type.find(type.name);
    entries.push_back({type.name, is_policy, plugin == installed.plugin_of_type.end() ? "" : plugin->second,
                       type.summary, type.options});
  };
  for (const std::string& name : installed.types.names()) add(*installed.types.find(name), false);
  for (const std::string& name : installed.types.policy_names())
    add(*installed.types.find_policy(name), true);
  return entries;
}

std::string types_report(const std::vector<type_entry>& types) {
  std::vector<std::string> paragraphs;
  for (const type_entry& type : types) {
    std::string heading = (type.is_policy ? "policy " : "") + type.name;
    if (!type.plugin.empty()) heading += " (plug-in " + type.plugin + ")";
    if (!type.summary.empty()) heading += ": " + type.summary;
    text_table list;
    for (const option_help& option : type.options) list.add({"  " + option.name, option.meaning});
    paragraphs.push_back(printable(heading) + "\n" + list.text());
  }
  return joined(paragraphs, "\n");
}

std::string types_json(const std::vector<type_entry>& types) {
  using json_parts::json;
  json form{{"components", json::array()}, {"policies", json::array()}};
  for (const type_entry& type : types) {
    json& entry = form[type.is_policy ? "policies" : "components"].emplace_back();
    entry["name"] = type.name;
    if (!type.plugin.empty()) entry["plugin"] = type.plugin;
    entry["summary"] = type.summary;
    entry["options"] = json::array();
    for (const option_help& option : type.options) {
      entry["options"].push_back({{"name", option.name}, {"meaning", option.meaning}});
    }
  }
  return json_parts::line_of(form);
}

}  // namespace meander
