#include "actors/connectors/formats/row_writer.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <typeinfo>
#include <utility>

#include <meander/detail/columns.hpp>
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

/// Most cells are too short for a call of memcpy to pay. Returns the end of the copy.
[[gnu::always_inline]] inline char* copy_short(const char* from, std::size_t size, char* to) {
  const auto copy_ends = [&](std::size_t part) {
    std::memcpy(to, from, part);
    std::memcpy(to + size - part, from + size - part, part);
  };
  if (size > 32) {
    std::memcpy(to, from, size);
  } else if (size >= 16) {
    copy_ends(16);
  } else if (size >= 8) {
    copy_ends(8);
  } else if (size >= 4) {
    copy_ends(4);
  } else if (size > 0) {
    copy_ends(1);
    to[size / 2] = from[size / 2];
  }
  return to + size;
}

}  // namespace

row_writer::row_writer(file_format format, bool escape_formulas, writing_state& state, bool marks_null_rows)
    : format_(format), escape_formulas_(escape_formulas), marks_null_rows_(marks_null_rows), state_(state) {
  if (format != file_format::csv) {
    std::fill_n(is_special_.begin(), ' ', true);
    is_special_['"'] = is_special_['\\'] = true;
    return;
  }
  // Other delimiters are quoted too: a reader that guesses may split at them, and find a formula after one.
  for (const char c : {state.delimiter, state.quoting.quote, '\n', '\r', ',', ';', '\t'})
    is_special_[static_cast<unsigned char>(c)] = true;
}

void row_writer::append_rows(const records& rows, std::string& out,
                             std::vector<step_output::rejection>& rejected) {
  const auto* const columns = detail::column_batch::of(rows);
  // Otherwise a row may be rejected for what it holds.
  const bool goes_by_shape =
      format_ == file_format::csv ? state_.quoting.quote != csv_quoting::none : format_ != file_format::lines;
  const std::size_t size_before = out.size();
  for (std::size_t row = 0, count = rows.size(); row < count; ++row) {
    if (columns != nullptr && goes_by_shape && out.size() > size_before && !columns->columns().empty())
      return append_by_column(*columns, row, out);
    append_row(rows, row, out, rejected);
  }
}

void row_writer::append_row(const records& rows, std::size_t row, std::string& out,
                            std::vector<step_output::rejection>& rejected) {
  std::string_view objection;
  if (typeid(rows) == typeid(table)) {
    const auto& ragged = static_cast<const table&>(rows);
    objection = append_fields({ragged.shape_index(row), ragged.fields(row), ragged.cells(row)}, out);
  } else {
    const auto& columns = dynamic_cast<const detail::column_batch&>(rows);
    gathered_.clear();
    for (const detail::column& each : columns.columns()) gathered_.push_back(each[row]);
    objection = append_fields({0, *columns.fields(), gathered_}, out);
  }
  if (!objection.empty()) rejected.push_back({static_cast<cause>(row), std::string(objection)});
}

std::string_view row_writer::append_fields(const row_view& row, std::string& out) {
  if (format_ == file_format::csv) return append_csv(row, out);
  if (format_ == file_format::json) {
    out += std::exchange(state_.begun, true) ? ",\n" : "[\n";
    append_object(row, out);
    return {};
  }
  const auto cells = row.cells;
  if (format_ == file_format::jsonl || cells.size() != 1) {
    append_object(row, out);
  } else if (cells[0].type() != value::kind::text) {
    if (!cells[0].is_null()) append_json(out, cells[0]);
  } else if (cells[0].as_text().find('\n') == std::string_view::npos) {
    out += cells[0].as_text();
  } else {
    return "the text has a line break, which `format: lines` cannot hold";
  }
  out += '\n';
  return {};
}

void row_writer::append_by_column(const detail::column_batch& rows, std::size_t first, std::string& out) {
  // What comes before each column that is written, and after the last.
  std::vector<const detail::column*> columns;
  std::vector<std::string> glue(1);
  if (format_ == file_format::csv) {
    for (const auto& field : plans_[0].value().cell_of_column) {
      if (field) columns.push_back(&rows.columns()[*field]);
      if (field) glue.emplace_back();
      glue.back() += state_.delimiter;
    }
    glue.back().pop_back();
    glue.back() += state_.line_end;
  } else {
    for (const detail::column& each : rows.columns()) columns.push_back(&each);
    glue = keys_[0];
    glue.emplace_back(format_ == file_format::json ? "}" : "}\n");
    if (format_ == file_format::json) glue[0].insert(0, ",\n");
  }
  const std::string mark = null_mark();
  std::size_t most_glue = mark.size() + 2 * columns.size();
  for (const std::string& each : glue) most_glue += each.size();

  // So few that a block stays in the cache.
  constexpr std::size_t block_cells = 1024;
  const std::size_t block_rows = block_cells / columns.size() + 1;
  std::vector<spelled_cell> cells;
  std::vector<std::string> memory(columns.size());
  for (; first < rows.size(); first += block_rows) {
    const std::size_t count = std::min(block_rows, rows.size() - first);
    cells.resize(count * columns.size());
    for (std::size_t column = 0; column < columns.size(); ++column)
      spell(*columns[column], first, std::span(cells).subspan(column * count, count), memory[column]);
    const std::size_t start = out.size();
    std::size_t most = count * most_glue;
    for (const spelled_cell& cell : cells) most += cell.size;
    out.resize(start + most);
    char* to = out.data() + start;
    for (std::size_t row = 0; row < count; ++row) {
      std::size_t filled = row;
      while (filled < cells.size() && cells[filled].size == 0) filled += count;
      if (filled >= cells.size()) to = copy_short(mark.data(), mark.size(), to);
      const std::string* before = glue.data();
      for (std::size_t index = row, end = cells.size(); index < end; index += count, ++before) {
        const spelled_cell own = cells[index];
        to = copy_short(before->data(), before->size(), to);
        *to = '"';
        to = copy_short(own.text, own.size, to + (own.lacks_quotes ? 1 : 0));
        if (own.lacks_quotes) *to++ = '"';
      }
      to = copy_short(glue.back().data(), glue.back().size(), to);
    }
    out.resize(static_cast<std::size_t>(to - out.data()));
  }
}

void row_writer::spell(const detail::column& values, std::size_t first, std::span<spelled_cell> cells,
                       std::string& memory) const {
  memory.clear();
  if (values.is_all(detail::column::kind::integer)) {
    constexpr std::size_t most_digits = 20;
    memory.resize(cells.size() * most_digits);
    char* to = memory.data();
    for (spelled_cell& cell : cells) {
      char* const end = std::to_chars(to, to + most_digits, values[first++].as_integer()).ptr;
      cell = {to, static_cast<std::size_t>(end - to)};
      to = end;
    }
    return;
  }
  const bool is_csv = format_ == file_format::csv;
  for (spelled_cell& cell : cells) {
    const value content = values[first++];
    if (content.type() == value::kind::text && is_plain_text(content.as_text())) {
      cell = {content.as_text().data(), content.as_text().size(), !is_csv};
      continue;
    }
    const std::size_t start = memory.size();
    is_csv ? append_cell(memory, content) : append_json(memory, content);
    cell = {nullptr, memory.size() - start};
  }
  // The memory may have moved as it grew.
  const char* next = memory.data();
  for (spelled_cell& cell : cells) {
    if (cell.text == nullptr) cell.text = std::exchange(next, next + cell.size);
  }
}

/// Whether it needs no quotes in CSV, or else no escapes in JSON.
bool row_writer::is_plain_text(std::string_view text) const {
  bool special = text.empty();
#pragma GCC unroll 4
  for (const char c : text) special |= is_special_[static_cast<unsigned char>(c)];
  if (special || format_ != file_format::csv) return !special;
  return text.front() != ' ' && text.back() != ' ' && !(escape_formulas_ && may_run_as_formula(text));
}

std::string row_writer::null_mark() const {
  const bool can_mark = format_ == file_format::csv && state_.quoting.quote != csv_quoting::none;
  return can_mark && marks_null_rows_ ? std::string(2, state_.quoting.quote) : "";
}

void row_writer::append_end(std::string& out) {
  if (format_ == file_format::json) out += state_.begun ? array_end : "[]\n";
  if (format_ == file_format::csv && !state_.begun && !state_.columns.empty()) append_header(out);
}

std::size_t row_writer::end_size() const {
  return format_ == file_format::json ? array_end.size() : 0;
}

void row_writer::append_object(const row_view& row, std::string& out) {
  if (keys_.size() <= row.shape_index) keys_.resize(row.shape_index + 1);
  std::vector<std::string>& keys = keys_[row.shape_index];
  const auto cells = row.cells;
  while (keys.size() < cells.size()) {
    std::string key = keys.empty() ? "{" : ",";
    append_json(key, value::text(row.fields[keys.size()]));
    keys.push_back(key + ':');
  }
  if (cells.empty()) out += '{';
  for (std::size_t cell = 0; cell < cells.size(); ++cell) append_json(out += keys[cell], cells[cell]);
  out += '}';
}

std::string_view row_writer::append_csv(const row_view& row, std::string& out) {
  if (state_.columns.empty()) state_.columns = row.fields;
  if (state_.columns.empty()) return "the record has no fields to make a CSV header of";
  if (plans_.size() <= row.shape_index) plans_.resize(row.shape_index + 1);
  auto& plan = plans_[row.shape_index];
  if (!plan) plan = plan_for(row.fields);
  if (!plan->objection.empty()) return plan->objection;
  if (state_.quoting.quote == csv_quoting::none &&
      !(std::ranges::all_of(row.cells, [this](value cell) { return fits_without_quotes(cell); }) &&
        (state_.begun || std::ranges::all_of(state_.columns, [this](const std::string& name) {
           return fits_without_quotes(value::text(name));
         })))) {
    return "a field holds the delimiter or a line break, and the file has no quotes";
  }
  if (!state_.begun) append_header(out);
  const std::size_t start = out.size();
  for (const auto& cell : plan->cell_of_column) {
    if (cell) append_cell(out, row.cells[*cell]);
    out += state_.delimiter;
  }
  if (out.size() - start == plan->cell_of_column.size()) out.insert(start, null_mark());
  out.pop_back();
  out += state_.line_end;
  return {};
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
  if (is_plain_text(text)) {
    out += text;
    return;
  }
  const bool escaped = escape_formulas_ && may_run_as_formula(text);
  const auto [quote, escape] = state_.quoting;
  if (quote == csv_quoting::none) {
    if (escaped) out += '\'';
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
