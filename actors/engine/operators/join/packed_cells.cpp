#include "actors/engine/operators/join/packed_cells.hpp"

#include <meander/detail/bytes.hpp>

namespace meander::joining {
namespace {

void pack_value(std::string& out, value content);
value unpack_value(detail::byte_reader& in, arena& memory);

void pack_values(std::string& out, std::span<const value> values) {
  detail::put_count(out, values.size());
  for (const value each : values) pack_value(out, each);
}

void pack_value(std::string& out, value content) {
  detail::put_number(out, static_cast<std::uint8_t>(content.type()));
  switch (content.type()) {
    case value::kind::null:
      return;
    case value::kind::boolean:
      return detail::put_number(out, content.as_boolean());
    case value::kind::integer:
      return detail::put_number(out, content.as_integer());
    case value::kind::real:
      return detail::put_number(out, content.as_real());
    case value::kind::text:
      return detail::put_text(out, content.as_text());
    case value::kind::array:
      return pack_values(out, content.as_array());
    case value::kind::object:
      detail::put_count(out, content.as_object().size());
      for (const member& each : content.as_object()) {
        detail::put_text(out, each.name);
        pack_value(out, each.content);
      }
  }
}

std::span<const value> unpack_values(detail::byte_reader& in, arena& memory) {
  const auto values = memory.new_values(in.count());
  for (value& each : values) each = unpack_value(in, memory);
  return values;
}

value unpack_value(detail::byte_reader& in, arena& memory) {
  switch (static_cast<value::kind>(in.number<std::uint8_t>())) {
    case value::kind::null:
      return {};
    case value::kind::boolean:
      return value::boolean(in.flag());
    case value::kind::integer:
      return value::integer(in.number<std::int64_t>());
    case value::kind::real:
      return value::real(in.number<double>());
    case value::kind::text:
      return value::text(memory.copy(in.text()));
    case value::kind::array:
      return value::array(unpack_values(in, memory));
    case value::kind::object: {
      const auto members = memory.new_members(in.count());
      for (member& each : members) each = {memory.copy(in.text()), unpack_value(in, memory)};
      return value::object(members);
    }
  }
  throw std::runtime_error("a saved row has a value of an unknown type");
}

}  // namespace

std::string pack_cells(std::span<const value> cells) {
  // Exact for all but arrays, objects and long text, so that one allocation does.
  std::size_t bytes = 1 + cells.size();
  for (const value cell : cells) {
    if (cell.is_number()) bytes += sizeof(std::int64_t);
    if (cell.type() == value::kind::boolean) bytes += 1;
    if (cell.type() == value::kind::text) bytes += 1 + cell.as_text().size();
  }
  std::string packed;
  packed.reserve(bytes);
  pack_values(packed, cells);
  return packed;
}

std::span<const value> unpack_cells(std::string_view packed, arena& memory) {
  detail::byte_reader in(packed);
  return unpack_values(in, memory);
}

}  // namespace meander::joining
