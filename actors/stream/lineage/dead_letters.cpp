#include "actors/stream/lineage/dead_letters.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "actors/engine/vector/batch.hpp"

namespace meander {
namespace {

/// An exception's message can hold any bytes.
value as_text(std::string_view bytes, arena& memory) {
  if (simdjson::validate_utf8(bytes)) return value::text(memory.copy(bytes));
  std::string ascii(bytes);
  std::replace_if(
      ascii.begin(), ascii.end(), [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; }, '?');
  return value::text(memory.copy(ascii));
}

}  // namespace

std::string describe_origin(const job_graph& graph, std::uint64_t origin) {
  const std::uint16_t index = origins::component(origin);
  const std::uint64_t place = origin & origins::max_place;
  // A record that a source logged before its job was edited can name a component that is gone.
  if (index >= graph.components.size()) return fmt::format("record {}", place);
  const graph_component& maker = graph.components[index];
  if ((origin & origins::timer_bit) != 0) return fmt::format("a timer of '{}'", maker.name);
  if (maker.blueprint.describe_place) return maker.blueprint.describe_place(place);
  return fmt::format("record {} of '{}'", place, maker.name);
}

dead_letters::dead_letters() : rows_(std::make_shared<table>()) {
  rows_->add_shape(std::make_shared<const shape>(shape{"component", "place", "cause", "record"}));
}

void dead_letters::add(std::string_view component, std::string_view place, std::string_view cause,
                       value record) {
  arena& memory = rows_->memory();
  const std::span<value> cells = rows_->add_row(0);
  cells[0] = as_text(component, memory);
  cells[1] = as_text(place, memory);
  cells[2] = as_text(cause, memory);
  cells[3] = memory.copy(record);
}

}  // namespace meander
