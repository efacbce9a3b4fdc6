#include <meander/detail/cells.hpp>

#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>
#include <optional>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander::detail {
namespace {

using kind = value::kind;
constexpr auto largest_integer = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());

std::string spell(const field_path& path) {
  if (path.parent == nullptr) return std::string(path.name);
  return spell(*path.parent) +
         (path.name.empty() ? "[" + std::to_string(path.index) + "]" : "." + std::string(path.name));
}

[[noreturn]] void fail_field(const field_path& path, const std::string& cause) {
  throw record_error("field '" + spell(path) + "' " + cause);
}

[[noreturn]] void fail_number(const field_path& path, value number, const std::string& expected) {
  std::string cause = "is ";
  append_json(cause, number);
  fail_field(path, cause + ", not " + expected);
}

[[noreturn]] void fail_range(const field_path& path, value number, std::int64_t least, std::uint64_t most) {
  fail_number(path, number, "an integer from " + std::to_string(least) + " to " + std::to_string(most));
}

/// Nothing for a number with a fraction, or one that is too large to be exact.
std::optional<__int128_t> whole_number(value cell, const field_path& path) {
  if (cell.type() == kind::integer) return cell.as_integer();
  if (cell.is_decimal()) {
    const auto whole = whole_part(cell);
    return whole && compare_as_decimals(cell, value::decimal(*whole, 0)) == 0 ? whole : std::nullopt;
  }
  if (cell.type() != kind::real) fail_kind(path, cell, "an integer");
  const double real = cell.as_real();
  if (real != std::trunc(real) || std::abs(real) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

/// The inverse of unsigned_cell() for its large numbers.
std::optional<std::uint64_t> large_number(value cell) {
  if (cell.type() != kind::text) return std::nullopt;
  const std::string_view text = cell.as_text();
  std::uint64_t number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (end != text.data() + text.size() || number <= largest_integer) return std::nullopt;
  return number;
}

std::size_t valid_prefix(std::string_view text) {
  namespace utf = boost::locale::utf;
  auto valid_end = text.begin();
  for (auto next = valid_end; utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()));)
    valid_end = next;
  return static_cast<std::size_t>(valid_end - text.begin());
}

}  // namespace

void fail_missing(const field_path& path) {
  fail_field(path, "is missing");
}

void fail_kind(const field_path& path, value found, std::string_view expected) {
  fail_field(path, "is " + std::string(describe(found.type())) + ", not " + std::string(expected));
}

std::int64_t signed_from(value cell, const field_path& path, std::int64_t least, std::int64_t most) {
  const auto number = whole_number(cell, path);
  if (!number || *number < least || *number > most)
    fail_range(path, cell, least, static_cast<std::uint64_t>(most));
  return static_cast<std::int64_t>(*number);
}

std::uint64_t unsigned_from(value cell, const field_path& path, std::uint64_t most) {
  if (const auto large = large_number(cell); large && *large <= most) return *large;
  const auto number = whole_number(cell, path);
  if (!number || *number < 0 || *number > most) fail_range(path, cell, 0, most);
  return static_cast<std::uint64_t>(*number);
}

double real_from(value cell, const field_path& path, double most) {
  if (cell.type() == kind::integer) return static_cast<double>(cell.as_integer());
  if (cell.type() != kind::real) fail_kind(path, cell, "a number");
  const double real = cell.as_real();
  if ((std::isfinite(real) || cell.is_decimal()) && std::abs(real) > most)
    fail_number(path, cell, "within the range of a float");
  return real;
}

const value* find_member(value object, std::string_view name) {
  for (const member& candidate : object.as_object()) {
    if (candidate.name == name) return &candidate.content;
  }
  return nullptr;
}

value unsigned_cell(std::uint64_t number, arena& memory) {
  if (number <= largest_integer) return value::integer(static_cast<std::int64_t>(number));
  return value::text(memory.copy(std::to_string(number)));
}

value text_cell(std::string_view text, arena& memory) {
  return value::text(valid_prefix(text) == text.size() ? memory.copy(text) : memory.copy(as_utf8(text)));
}

std::string as_utf8(std::string_view text) {
  std::string mended;
  while (true) {
    const std::size_t valid = valid_prefix(text);
    mended += text.substr(0, valid);
    if (valid == text.size()) return mended;
    mended += "\uFFFD";
    text.remove_prefix(valid + 1);
  }
}

}  // namespace meander::detail
