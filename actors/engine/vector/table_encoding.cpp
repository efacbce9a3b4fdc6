// A table as bytes. See "Values" in docs/internals/formats.md.

#include <algorithm>

#include <meander/detail/value_encoding.hpp>
#include <meander/error.hpp>
#include <meander/table.hpp>

namespace meander {
namespace {

constexpr std::uint8_t format_version = 1;

void require_in_table(bool holds, const char* cause) {
  if (!holds) throw std::runtime_error(cause);
}

shape_ptr take_shape(detail::byte_reader& in) {
  std::vector<std::string_view> names(in.count());
  for (auto& name : names) name = in.text();
  auto fields = std::make_shared<const shape>(names.begin(), names.end());
  std::sort(names.begin(), names.end());
  require_in_table(std::adjacent_find(names.begin(), names.end()) == names.end(),
                   "a row has two fields of one name");
  return fields;
}

/// Safe on any bytes: what it allocates is in proportion to their number.
[[gnu::flatten]] records_ptr decode_table(std::string_view bytes) try {
  auto rows = std::make_shared<table>();
  detail::value_reader<detail::compact_values> in(bytes, rows->memory());
  require_in_table(in.varint() == format_version, "its version is unknown");
  const std::size_t shape_count = in.count();
  for (std::size_t index = 0; index < shape_count; ++index) {
    require_in_table(rows->add_shape(take_shape(in)) == index, "a shape is listed twice");
  }
  const std::size_t row_count = in.count();
  const std::size_t width = shape_count == 1 ? rows->shapes()[0]->size() : 1;
  rows->reserve(row_count, std::min(row_count * width, in.left()));
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::uint64_t index = in.varint();
    require_in_table(index < shape_count, "a row has no shape");
    for (value& cell : rows->add_row(static_cast<std::uint32_t>(index))) cell = in.next();
  }
  in.expect_end();
  return rows;
} catch (const std::runtime_error& cause) {
  throw fatal_error(std::string("an encoded table is damaged: ") + cause.what());
}

}  // namespace

const record_type& table::table_type() {
  static const record_type type{"table", decode_table};
  return type;
}

void table::encode(std::string& out) const {
  constexpr std::uint32_t unused = UINT32_MAX;
  std::vector<std::uint32_t> numbers(shapes_.size(), unused);
  std::vector<const shape*> used;
  for (std::size_t row = 0; row < size() && used.size() < numbers.size(); ++row) {
    if (numbers[shape_index(row)] != unused) continue;
    numbers[shape_index(row)] = static_cast<std::uint32_t>(used.size());
    used.push_back(&fields(row));
  }

  detail::append_written(out, [&](auto to) {
    detail::put_count(to, format_version);
    detail::put_count(to, used.size());
    for (const shape* names : used) {
      detail::put_count(to, names->size());
      for (const auto& name : *names) detail::put_text(to, name);
    }
    detail::put_count(to, size());
    for (std::size_t row = 0; row < size(); ++row) {
      detail::put_count(to, numbers[shape_index(row)]);
      for (const value cell : cells(row)) detail::put_value<detail::compact_values>(to, cell);
    }
    return to;
  });
}

}  // namespace meander
