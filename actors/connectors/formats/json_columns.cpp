#include "actors/connectors/formats/json_columns.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/connectors/formats/plain_json.hpp"

namespace meander {

bool json_columns::begin(std::span<const member> members) {
  if (members.empty() || members.size() > max_fields) return false;
  shape names;
  for (const member& each : members) names.emplace_back(each.name);
  if (std::set<std::string_view>(names.begin(), names.end()).size() < names.size()) return false;

  for (const std::string& name : hints_.rounds_numbers ? shape{} : names) {
    plain_field& field = plain_fields_.emplace_back();
    append_json(field.key, value::text(name));
    field.key.append(":").append(plain_json_padding, '\0');
    field.is_decimal = find_field(hints_.decimal_fields, name).has_value();
  }
  for (const auto& [name, type] : hints_.types) {
    if (const auto field = find_field(names, name)) declared_.emplace_back(*field, type);
  }
  block_rows_ = column_block::usual_cells / names.size() + 1;
  cells_.resize(block_rows_ * names.size());
  block_.begin(std::move(names));
  return true;
}

bool json_columns::add(std::uint64_t place, std::string_view text, std::span<const member> members) {
  const bool fits = block_.fields() ? std::ranges::equal(*block_.fields(), members,
                                                         std::equal_to<std::string_view>{}, {}, &member::name)
                                    : begin(members);
  if (!fits) return false;
  for (std::size_t field = 0; field < members.size(); ++field)
    cells_[field * block_rows_ + block_.waiting().size()] = members[field].content;
  add_next(place, text);
  return true;
}

void json_columns::add_next(std::uint64_t place, std::string_view text) {
  block_.add(place, text);
  if (block_.waiting().size() == block_rows_) parse();
}

[[gnu::flatten]] const char* json_columns::read_plain_object(const char* next, bool is_utf8) {
  const char* const start = next;
  const std::size_t stride = block_rows_;
  value* const cells = cells_.data() + block_.waiting().size();
  std::size_t index = 0;
  std::uint64_t seen = 0;
  char separator = '{';
  for (const plain_field& field : plain_fields_) {
    if (*next++ != std::exchange(separator, ',')) return nullptr;
    if (*next == ' ') ++next;
    next = skip_literal(next, {field.key.data(), field.key.size() - plain_json_padding});
    if (next == nullptr) return nullptr;
    if (*next == ' ') ++next;
    const char* const first = next;
    value content;
    if (*first == '"') {
      next = read_plain_string(first + 1, content, seen);
    } else if (*first > '9') {
      next = read_plain_word(first, content);
    } else if (next = read_plain_number(first, content); next != nullptr && field.is_decimal) {
      content = parse_decimal({first, next}, block_.memory()).value();
    }
    if (next == nullptr) return nullptr;
    cells[std::exchange(index, index + stride)] = content;
  }
  if (*next++ != '}') return nullptr;
  const std::string_view object(start, next);
  // The keys are UTF-8, which the same bytes in another encoding would not be.
  if (is_utf8 ? (seen & 0x8080808080808080) != 0 && valid_utf8_size(object) < object.size()
              : ascii_size(object) < object.size())
    return nullptr;
  for (std::size_t cell = 0; cell < index; cell += stride) {
    if (cells[cell].type() == value::kind::text)
      cells[cell] = value::text(block_.memory().copy(cells[cell].as_text()));
  }
  return next;
}

std::size_t json_columns::add_plain(plain_text text, line_quota quota, std::uint64_t& last_place) {
  if (plain_fields_.empty() || text.bytes.size() <= plain_json_padding) return 0;
  const char* const start = text.bytes.data();
  const std::string_view unpadded = text.bytes.substr(0, text.bytes.size() - plain_json_padding);
  std::size_t taken = 0;
  for (; quota.lines > 0 && taken < quota.bytes; --quota.lines) {
    const std::size_t end = unpadded.find('\n', taken);
    const char* next =
        end == std::string_view::npos ? nullptr : read_plain_object(start + taken, text.is_utf8);
    if (next == nullptr) break;
    const std::string_view line(start + taken, next);
    while (*next == '\r') ++next;
    if (next != start + end) break;
    add_next(++last_place, line);
    taken = end + 1;
  }
  return taken;
}

void json_columns::parse() {
  const shape& names = *block_.fields();
  const std::size_t rows = block_.waiting().size();
  const auto cells_of = [&](std::size_t field) {
    return std::span(cells_).subspan(field * block_rows_, rows);
  };
  for (const auto& [field, type] : declared_) {
    const std::span<value> cells = cells_of(field);
    if (type == column_type::timestamp) hints_.times.parser.make_plain_timestamps(cells, block_.memory());
    for (std::size_t row = 0; row < rows; ++row) {
      if (cells[row].is_timestamp() || block_.has_failed(row)) continue;
      try {
        cells[row] = convert_value(cells[row], type, hints_.times, names[field], block_.memory());
      } catch (const record_error& error) {
        block_.fail(row, error.what());
        cells[row] = {};
      }
    }
  }
  for (std::size_t field = 0; field < names.size(); ++field) {
    detail::column_builder& values = block_.values(field);
    for (const value cell : cells_of(field)) values.append(cell);
  }
  block_.accept();
}

}  // namespace meander
