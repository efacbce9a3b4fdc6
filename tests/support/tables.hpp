#pragma once

// Tables to and from JSON Lines, so that tests can state rows as text.

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include <meander/json.hpp>
#include <meander/table.hpp>

namespace meander::test {

/// One row for each line that is not blank.
inline std::shared_ptr<table> table_of(std::string_view json_lines) {
  auto rows = std::make_shared<table>();
  while (!json_lines.empty()) {
    const std::string_view line = json_lines.substr(0, json_lines.find('\n'));
    json_lines.remove_prefix(std::min(line.size() + 1, json_lines.size()));
    if (line.find_first_not_of(' ') == std::string_view::npos) continue;

    const auto members = parse_json(line, rows->memory()).as_object();
    shape fields;
    for (const member& each : members) fields.emplace_back(each.name);
    const auto cells = rows->add_row(rows->add_shape(std::make_shared<const shape>(std::move(fields))));
    for (std::size_t cell = 0; cell < cells.size(); ++cell) cells[cell] = members[cell].content;
  }
  return rows;
}

/// Compact JSON, with a newline after each row. Empty for null.
inline std::string json_lines(const records_ptr& any) {
  std::string text;
  if (!any) return text;
  const auto rows = any->to_table();
  for (std::size_t row = 0; row < rows->size(); ++row) {
    append_json(text, *rows, row);
    text += '\n';
  }
  return text;
}

/// Rows written freely, in the form that json_lines() gives.
inline std::string compact(std::string_view rows) {
  return json_lines(table_of(rows));
}

}  // namespace meander::test
