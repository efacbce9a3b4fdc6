#include "actors/connectors/formats/row_writer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <meander/json.hpp>

#include "actors/connectors/formats/framing.hpp"
#include "actors/engine/text/cells.hpp"

namespace meander {
namespace {

constexpr std::string_view array_end = "\n]\n";

bool may_run_as_formula(std::string_view text) {
  if (!text.empty() && text.front() > '-' && text.front() != '=' && text.front() != '@') return false;
  const std::string_view content = trimmed(text);
  if (content.empty()) return false;
  const char first = content.front();
  if (first == '=' || first == '@') return true;
  return (first == '+' || first == '-') && content.size() > 1 &&
         read_number(content, {}).what == number_reading::kind::none;
}

}  // namespace

row_writer::row_writer(file_format format, bool escape_formulas, writing_state& state)
    : format_(format), escape_formulas_(escape_formulas), state_(state) {
  // Other delimiters are quoted too: a reader that guesses may split at them, and find a formula after one.
  for (const char c : {state.delimiter, state.quoting.quote, '\n', '\r', ',', ';', '\t'})
    needs_quotes_[static_cast<unsigned char>(c)] = true;
}

void row_writer::append_rows(const table& rows, std::string& out,
                             std::vector<step_output::rejection>& rejected) {
  for (std::size_t row = 0; row < rows.size(); ++row) append_row(rows, row, out, rejected);
}

void row_writer::append_row(const table& rows, std::size_t row, std::string& out,
                            std::vector<step_output::rejection>& rejected) {
  if (format_ == file_format::csv) return append_csv(rows, row, out, rejected);
  if (format_ == file_format::json) {
    out += std::exchange(state_.begun, true) ? ",\n" : "[\n";
    return append_object(rows, row, out);
  }
  const auto cells = rows.cells(row);
  if (format_ == file_format::jsonl || cells.size() != 1) {
    append_object(rows, row, out);
  } else if (cells[0].type() != value::kind::text) {
    if (!cells[0].is_null()) append_json(out, cells[0]);
  } else if (cells[0].as_text().find('\n') == std::string_view::npos) {
    out += cells[0].as_text();
  } else {
    return rejected.push_back(
        {static_cast<cause>(row), "the text has a line break, which `format: lines` cannot hold"});
  }
  out += '\n';
}

void row_writer::append_end(std::string& out) {
  if (format_ == file_format::json) out += state_.begun ? array_end : "[]\n";
  if (format_ == file_format::csv && !state_.begun && !state_.columns.empty()) append_header(out);
}

std::size_t row_writer::end_size() const {
  return format_ == file_format::json ? array_end.size() : 0;
}

void row_writer::append_object(const table& rows, std::size_t row, std::string& out) {
  keys_.resize(rows.shapes().size());
  std::vector<std::string>& keys = keys_[rows.shape_index(row)];
  const auto cells = rows.cells(row);
  while (keys.size() < cells.size()) {
    std::string key = keys.empty() ? "{" : ",";
    append_json(key, value::text(rows.fields(row)[keys.size()]));
    keys.push_back(key + ':');
  }
  if (cells.empty()) out += '{';
  for (std::size_t cell = 0; cell < cells.size(); ++cell) append_json(out += keys[cell], cells[cell]);
  out += '}';
}

void row_writer::append_csv(const table& rows, std::size_t row, std::string& out,
                            std::vector<step_output::rejection>& rejected) {
  if (state_.columns.empty()) state_.columns = rows.fields(row);
  if (state_.columns.empty())
    return rejected.push_back({static_cast<cause>(row), "the record has no fields to make a CSV header of"});
  plans_.resize(rows.shapes().size());
  auto& plan = plans_[rows.shape_index(row)];
  if (!plan) plan = plan_for(rows.fields(row));
  if (!plan->objection.empty()) return rejected.push_back({static_cast<cause>(row), plan->objection});
  const auto cells = rows.cells(row);
  if (state_.quoting.quote == csv_quoting::none &&
      !(std::ranges::all_of(cells, [this](value cell) { return fits_without_quotes(cell); }) &&
        (state_.begun || std::ranges::all_of(state_.columns, [this](const std::string& name) {
           return fits_without_quotes(value::text(name));
         })))) {
    return rejected.push_back(
        {static_cast<cause>(row), "a field holds the delimiter or a line break, and the file has no quotes"});
  }
  if (!state_.begun) append_header(out);
  for (const auto& cell : plan->cell_of_column) {
    if (cell) append_cell(out, cells[*cell]);
    out += state_.delimiter;
  }
  out.pop_back();
  out += state_.line_end;
}

row_writer::csv_plan row_writer::plan_for(const shape& fields) const {
  csv_plan plan;
  plan.cell_of_column.resize(state_.columns.size());
  for (std::size_t cell = 0; cell < fields.size(); ++cell) {
    const bool in_place = cell < state_.columns.size() && state_.columns[cell] == fields[cell];
    const auto column = in_place ? cell : find_field(state_.columns, fields[cell]);
    if (!column) {
      plan.objection = "the field '" + fields[cell] +
                       "' is not in the CSV header; list every field in `columns`, drop it with a `map`, or "
                       "write JSON Lines";
      break;
    }
    plan.cell_of_column[*column] = cell;
  }
  return plan;
}

bool row_writer::fits_without_quotes(value content) const {
  std::string text;
  append_cell(text, content);
  return text.find_first_of(std::string{state_.delimiter, '\n', '\r'}) == std::string::npos;
}

void row_writer::append_header(std::string& out) {
  for (const auto& name : state_.columns) {
    append_text_cell(out, name);
    out += state_.delimiter;
  }
  out.pop_back();
  out += state_.line_end;
  state_.begun = true;
}

void row_writer::append_cell(std::string& out, value content) const {
  switch (content.type()) {
    case value::kind::null:
      return;
    case value::kind::text:
      return append_text_cell(out, content.as_text());
    case value::kind::real: {
      if (content.is_float() && !std::isfinite(content.as_real())) return;  // Null, as in JSON.
      const auto start = static_cast<std::ptrdiff_t>(out.size());
      append_json(out, content);
      if (state_.decimal_mark != '.') std::replace(out.begin() + start, out.end(), '.', state_.decimal_mark);
      return;
    }
    case value::kind::array:
    case value::kind::object: {
      std::string json;
      append_json(json, content);
      return append_text_cell(out, json);
    }
    default:
      append_json(out, content);
  }
}

void row_writer::append_text_cell(std::string& out, std::string_view text) const {
  bool special = false;
  for (const char c : text) special |= needs_quotes_[static_cast<unsigned char>(c)];
  const bool escaped = escape_formulas_ && may_run_as_formula(text);
  const auto [quote, escape] = state_.quoting;
  if (quote == csv_quoting::none) {
    if (escaped) out += '\'';
    out += text;
    return;
  }
  if (!special && !escaped && !text.empty() && text.front() != ' ' && text.back() != ' ') {
    out += text;
    return;
  }
  const char mark = escape == csv_quoting::none ? quote : escape;
  const auto append_quoted = [&out, mark, enclosing = quote](char c) {
    if (c == enclosing || c == mark) out += mark;
    out += c;
  };
  out += quote;
  if (escaped) append_quoted('\'');
  std::ranges::for_each(text, append_quoted);
  out += quote;
}

}  // namespace meander
