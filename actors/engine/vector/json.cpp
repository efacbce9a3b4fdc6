#include <meander/json.hpp>

#include <array>
#include <charconv>
#include <cmath>

#include <meander/decimal.hpp>

namespace meander {
namespace {

void append_escape(std::string& out, unsigned char byte) {
  constexpr std::string_view plain = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  constexpr std::string_view hex = "0123456789abcdef";
  out += '\\';
  if (const auto at = plain.find(static_cast<char>(byte)); at != std::string_view::npos) {
    out += letters[at];
  } else {
    out += {'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
  }
}

constexpr auto needs_escape = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = byte < 0x20 || byte == '"' || byte == '\\';
  return table;
}();

void append_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (!needs_escape[byte]) continue;
    out += text.substr(copied, at - copied);
    append_escape(out, byte);
    copied = at + 1;
  }
  out += text.substr(copied);
  out += '"';
}

std::string_view append_number(std::string& out, auto... number_and_format) {
  std::array<char, 32> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), number_and_format...).ptr;
  const auto size = static_cast<std::size_t>(end - digits.data());
  out.append(digits.data(), size);
  return std::string_view(out).substr(out.size() - size);
}

/// For a number of up to nine digits and six places, as most that were read from text are. No two numbers of
/// 15 digits share a double, so these digits are the shortest that read back.
bool append_short_real(std::string& out, double number) {
  constexpr std::uint64_t unit = 1'000'000;
  const double size = std::abs(number);
  if (size >= 1e9) return false;
  const auto units = static_cast<std::int64_t>(size * unit + 0.25);
  if (static_cast<double>(units) / unit != size) return false;
  std::array<char, 24> text{'-'};
  char* const point = std::to_chars(text.data() + (std::signbit(number) ? 1 : 0), text.end(),
                                    static_cast<std::uint32_t>(units / unit))
                          .ptr;
  char* end = point + 1;
  *point = '.';
  std::uint64_t rest = units % unit;
  do {
    *end++ = static_cast<char>('0' + rest / (unit / 10));
    rest = rest % (unit / 10) * 10;
  } while (rest != 0);
  out.append(text.data(), static_cast<std::size_t>(end - text.data()));
  return true;
}

void append_real(std::string& out, double number) {
  const double size = std::abs(number);
  if (!std::isfinite(number)) {
    out += "null";
  } else if (size != 0 && (size < 1e-5 || size >= 1e16)) {
    append_number(out, number, std::chars_format::scientific);
  } else if (!append_short_real(out, number) &&
             append_number(out, number, std::chars_format::fixed).find('.') == std::string_view::npos) {
    out += ".0";
  }
}

void append_member(std::string& out, std::size_t index, std::string_view name, value content) {
  if (index > 0) out += ',';
  append_string(out, name);
  out += ':';
  append_json(out, content);
}

}  // namespace

void append_json(std::string& out, value content) {
  std::size_t index = 0;
  switch (content.type()) {
    case value::kind::null:
      out += "null";
      break;
    case value::kind::boolean:
      out += content.as_boolean() ? "true" : "false";
      break;
    case value::kind::integer:
      append_number(out, content.as_integer());
      break;
    case value::kind::real:
      content.is_float() ? append_real(out, content.as_real()) : append_decimal(out, content);
      break;
    case value::kind::text:
      append_string(out, content.as_text());
      break;
    case value::kind::array:
      out += '[';
      for (const value element : content.as_array()) {
        if (index++ > 0) out += ',';
        append_json(out, element);
      }
      out += ']';
      break;
    case value::kind::object:
      out += '{';
      for (const member& each : content.as_object()) append_member(out, index++, each.name, each.content);
      out += '}';
      break;
  }
}

void append_json(std::string& out, const table& rows, std::size_t row) {
  const shape& fields = rows.fields(row);
  const auto cells = rows.cells(row);
  out += '{';
  for (std::size_t index = 0; index < cells.size(); ++index)
    append_member(out, index, fields[index], cells[index]);
  out += '}';
}

}  // namespace meander
