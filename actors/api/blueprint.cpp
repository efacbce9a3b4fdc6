#include <meander/blueprint.hpp>

#include <algorithm>
#include <filesystem>
#include <set>

namespace meander {

std::string component_setup::path(const meander::options& option) const {
  const std::string& written = option.text();
  if (written.empty()) option.fail("a path cannot be empty");
  if (written.find('\0') != std::string::npos) option.fail("a path cannot hold a NUL character");
  if (written == "-") return written;
  // Lexically, because the file may be on another machine.
  return (std::filesystem::path(folder) / written).lexically_normal().string();
}

std::optional<std::vector<std::string>> component_setup::input_fields() const {
  if (inputs.empty()) return std::nullopt;
  std::vector<std::string> all;
  std::set<std::string_view> seen;
  for (const stream_facts& input : inputs) {
    if (!input.fields) return std::nullopt;
    for (const std::string& field : *input.fields) {
      if (seen.insert(field).second) all.push_back(field);
    }
  }
  return all;
}

field_types component_setup::input_types() const {
  field_types all;
  for (const stream_facts& input : inputs) all.insert(input.types.begin(), input.types.end());
  if (inputs.size() == 1) return all;
  for (auto& [name, type] : all) {
    for (const stream_facts& input : inputs) {
      if (!input.fields || std::ranges::count(*input.fields, name) > 0)
        type = common_type(type, data_type_of(name, input.types));
    }
  }
  return all;
}

}  // namespace meander
