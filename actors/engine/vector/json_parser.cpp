#include <simdjson.h>

#include <algorithm>

#include <meander/decimal.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/engine/vector/json_numbers.hpp"

namespace meander {
namespace {

// simdjson's size() saturates, so the items are counted.
std::size_t count_items(const auto& items) {
  return static_cast<std::size_t>(std::distance(items.begin(), items.end()));
}

/// Turns simdjson's tree into values, in the order of the text.
class json_converter {
 public:
  /// If `has_zeros`, the tree is that of json_numbers::with_zeros().
  json_converter(std::string_view text, bool has_zeros, arena& memory)
      : numbers_(text), has_zeros_(has_zeros), memory_(memory) {}

  value convert_records(simdjson::dom::element root, std::span<const std::string> decimal_fields) {
    const auto convert_field = [&](simdjson::dom::key_value_pair field) {
      const bool exact = field.value.is_number() && std::ranges::count(decimal_fields, field.key) > 0;
      return exact ? require(parse_decimal(numbers_.text_of(++count_), memory_)) : convert(field.value);
    };
    const auto convert_record = [&](simdjson::dom::element record) {
      return record.is_object() ? convert_object(record, convert_field) : convert(record);
    };
    return root.is_array() ? convert_array(root, convert_record) : convert_record(root);
  }

  value convert(simdjson::dom::element element) {
    using type = simdjson::dom::element_type;
    switch (element.type()) {
      case type::BOOL:
        return value::boolean(element.get_bool().value_unsafe());
      case type::INT64:
        ++count_;
        return value::integer(element.get_int64().value_unsafe());
      case type::UINT64:
        ++count_;
        return value::decimal(element.get_uint64().value_unsafe(), 0);
      case type::DOUBLE:
        ++count_;
        return convert_real(element.get_double().value_unsafe());
      case type::STRING:
        return value::text(memory_.copy(element.get_string().value_unsafe()));
      case type::ARRAY:
        return convert_array(element, [this](simdjson::dom::element item) { return convert(item); });
      case type::OBJECT:
        return convert_object(element,
                              [this](simdjson::dom::key_value_pair item) { return convert(item.value); });
      default:
        return {};
    }
  }

 private:
  static value require(std::optional<value> number) {
    if (!number) throw record_error("malformed JSON: the exponent of a number is out of range");
    return *number;
  }

  value convert_real(double nearest) {
    if (!has_zeros_ && !numbers_.may_have_lost_digits(nearest)) return value::real(nearest);
    const std::string_view text = numbers_.text_of(count_);
    return !has_zeros_ && prints_as(nearest, text) ? value::real(nearest)
                                                   : require(parse_number(text, memory_));
  }

  value convert_array(simdjson::dom::element array, const auto& convert_item) {
    const simdjson::dom::array items = array.get_array().value_unsafe();
    const auto elements = memory_.new_values(count_items(items));
    auto next = elements.begin();
    for (const auto item : items) *next++ = convert_item(item);
    return value::array(elements);
  }

  value convert_object(simdjson::dom::element object, const auto& convert_item) {
    const simdjson::dom::object items = object.get_object().value_unsafe();
    const auto members = memory_.new_members(count_items(items));
    auto next = members.begin();
    for (const auto item : items) *next++ = {memory_.copy(item.key), convert_item(item)};
    return value::object(members);
  }

  json_numbers numbers_;
  /// Of the numbers so far.
  std::size_t count_ = 0;
  const bool has_zeros_;
  arena& memory_;
};

}  // namespace

value parse_json(std::string_view text, arena& memory, std::span<const std::string> decimal_fields) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  auto error = parser.parse(text.empty() ? "" : text.data(), text.size()).get(root);
  const bool needs_zeros = error == simdjson::NUMBER_ERROR;
  if (needs_zeros) error = parser.parse(json_numbers::with_zeros(text)).get(root);
  if (error != simdjson::SUCCESS)
    throw record_error(std::string("malformed JSON: ") + simdjson::error_message(error));
  json_converter converter(text, needs_zeros, memory);
  return decimal_fields.empty() ? converter.convert(root) : converter.convert_records(root, decimal_fields);
}

}  // namespace meander
