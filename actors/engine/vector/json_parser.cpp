#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander {
namespace {

// simdjson's size() saturates, so the items are counted.
std::size_t count_items(const auto& items) {
  return static_cast<std::size_t>(std::distance(items.begin(), items.end()));
}

/// JSON is stricter than parse_decimal(): it has no +1, 01, -.5 or 1.e5.
bool is_json_number(std::string_view text) {
  if (arena unused; !parse_decimal(text, unused)) return false;
  const auto has_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  return has_digit(0) && !(text[0] == '0' && has_digit(1)) &&
         (point == std::string_view::npos || has_digit(point + 1));
}

/// simdjson refuses a number that is too large for it. This puts a 0 and spaces in the place of each
/// well-formed one, so that all tokens stay where they are.
std::string with_zeros(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (const auto token = text.substr(at, text.find_first_of(" \t\r\n,:[]{}\"", at) - at);
               !token.empty()) {
      if (is_json_number(token)) plain.replace(at, token.size(), token.size(), ' ')[at] = '0';
      at += token.size() - 1;
    }
  }
  return plain;
}

/// Turns simdjson's tree into values. The tree does not keep how a number was written, so this steps through
/// the parser's index of tokens beside it.
class json_converter {
 public:
  /// If `has_zeros`, the parser has read with_zeros(text).
  json_converter(std::string_view text, const simdjson::dom::parser& parser, bool has_zeros, arena& memory)
      : text_(text),
        next_token_(parser.implementation->structural_indexes.get()),
        has_zeros_(has_zeros),
        memory_(memory) {}

  value convert_records(simdjson::dom::element root, std::span<const std::string> decimal_fields) {
    const auto convert_field = [&](simdjson::dom::key_value_pair field) {
      const bool exact = field.value.is_number() && std::ranges::count(decimal_fields, field.key) > 0;
      return exact ? require(parse_decimal(take_number(), memory_)) : convert(field.value);
    };
    const auto convert_record = [&](simdjson::dom::element record) {
      return record.is_object() ? convert_object(record, convert_field) : convert(record);
    };
    return root.is_array() ? convert_array(root, convert_record) : convert_record(root);
  }

  [[gnu::always_inline]] value convert(simdjson::dom::element element) {
    using type = simdjson::dom::element_type;
    switch (element.type()) {
      case type::BOOL:
        ++next_token_;
        return value::boolean(element.get_bool().value_unsafe());
      case type::INT64:
        if (has_zeros_) return convert_zero();
        ++next_token_;
        return value::integer(element.get_int64().value_unsafe());
      case type::UINT64:
        ++next_token_;
        return value::decimal(element.get_uint64().value_unsafe(), 0);
      case type::DOUBLE: {
        const double nearest = element.get_double().value_unsafe();
        // One character is a point or an e, and a normal double keeps any 15 digits.
        if (next_token_[1] - next_token_[0] > 16 || !std::isnormal(nearest)) return convert_real(nearest);
        ++next_token_;
        return value::real(nearest);
      }
      case type::STRING:
        ++next_token_;
        return value::text(memory_.copy(element.get_string().value_unsafe()));
      case type::ARRAY:
      case type::OBJECT:
        return convert_nested(element);
      default:
        ++next_token_;
        return {};
    }
  }

 private:
  static value require(std::optional<value> number) {
    if (!number) throw record_error("malformed JSON: the exponent of a number is out of range");
    return *number;
  }

  /// The index ends with the size of the text.
  std::string_view take_number() {
    std::string_view number(text_.data() + next_token_[0], next_token_[1] - next_token_[0]);
    ++next_token_;
    while (number.back() <= ' ') number.remove_suffix(1);
    return number;
  }

  [[gnu::noinline]] value convert_zero() { return require(parse_number(take_number(), memory_)); }

  [[gnu::noinline]] value convert_real(double nearest) {
    const std::string_view text = take_number();
    return prints_as(nearest, text) ? value::real(nearest) : require(parse_decimal(text, memory_));
  }

  [[gnu::noinline, gnu::flatten]] value convert_nested(simdjson::dom::element element) {
    if (element.is_array())
      return convert_array(element, [this](simdjson::dom::element item) { return convert(item); });
    return convert_object(element,
                          [this](simdjson::dom::key_value_pair item) { return convert(item.value); });
  }

  // A bracket or a comma comes before each item. In an empty list the first bracket stands alone.

  value convert_array(simdjson::dom::element array, const auto& convert_item) {
    const simdjson::dom::array items = array.get_array().value_unsafe();
    const auto elements = memory_.new_values(count_items(items));
    auto next = elements.begin();
    for (const auto item : items) {
      ++next_token_;
      *next++ = convert_item(item);
    }
    next_token_ += elements.empty() ? 2 : 1;
    return value::array(elements);
  }

  value convert_object(simdjson::dom::element object, const auto& convert_item) {
    const simdjson::dom::object items = object.get_object().value_unsafe();
    const auto members = memory_.new_members(count_items(items));
    auto next = members.begin();
    for (const auto item : items) {
      next_token_ += 3;  // The name and the colon too.
      *next++ = {memory_.copy(item.key), convert_item(item)};
    }
    next_token_ += members.empty() ? 2 : 1;
    return value::object(members);
  }

  std::string_view text_;
  const std::uint32_t* next_token_;
  const bool has_zeros_;
  arena& memory_;
};

}  // namespace

value parse_json(std::string_view text, arena& memory, std::span<const std::string> decimal_fields) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  auto error = parser.parse(text.empty() ? "" : text.data(), text.size()).get(root);
  const bool needs_zeros = error == simdjson::NUMBER_ERROR;
  if (needs_zeros) error = parser.parse(with_zeros(text)).get(root);
  if (error != simdjson::SUCCESS)
    throw record_error(std::string("malformed JSON: ") + simdjson::error_message(error));
  json_converter converter(text, parser, needs_zeros, memory);
  return decimal_fields.empty() ? converter.convert(root) : converter.convert_records(root, decimal_fields);
}

}  // namespace meander
