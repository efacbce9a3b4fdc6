#include <simdjson.h>

#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander {
namespace {

value convert(simdjson::dom::element element, arena& memory);

// simdjson's size() saturates, so the items are counted.
std::size_t count_items(const auto& items) {
  return static_cast<std::size_t>(std::distance(items.begin(), items.end()));
}

value convert_array(simdjson::dom::array items, arena& memory) {
  const auto elements = memory.new_values(count_items(items));
  auto next = elements.begin();
  for (const auto item : items) *next++ = convert(item, memory);
  return value::array(elements);
}

value convert_object(simdjson::dom::object items, arena& memory) {
  const auto members = memory.new_members(count_items(items));
  auto next = members.begin();
  for (const auto item : items) *next++ = {memory.copy(item.key), convert(item.value, memory)};
  return value::object(members);
}

value convert(simdjson::dom::element element, arena& memory) {
  using type = simdjson::dom::element_type;
  switch (element.type()) {
    case type::BOOL:
      return value::boolean(element.get_bool().value_unsafe());
    case type::INT64:
      return value::integer(element.get_int64().value_unsafe());
    case type::UINT64:
      return value::text(memory.copy(std::to_string(element.get_uint64().value_unsafe())));
    case type::DOUBLE:
      return value::real(element.get_double().value_unsafe());
    case type::STRING:
      return value::text(memory.copy(element.get_string().value_unsafe()));
    case type::ARRAY:
      return convert_array(element.get_array().value_unsafe(), memory);
    case type::OBJECT:
      return convert_object(element.get_object().value_unsafe(), memory);
    default:
      return {};
  }
}

}  // namespace

value parse_json(std::string_view text, arena& memory) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(text.empty() ? "" : text.data(), text.size()).get(root)) {
    throw record_error(std::string("malformed JSON: ") + simdjson::error_message(error));
  }
  return convert(root, memory);
}

}  // namespace meander
