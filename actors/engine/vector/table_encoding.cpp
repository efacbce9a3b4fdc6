// A table as bytes. See "Values" in docs/internals/formats.md.

#include <algorithm>

#include <meander/detail/columns.hpp>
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

/// Rows are read and written this many at a time, through a buffer that stays in the cache.
constexpr std::size_t rows_per_block = 256;

/// Takes rows for as long as all their cells are integers, and returns how many. `in` is copied, so that it
/// stays in registers.
std::size_t take_integer_rows(detail::byte_reader& in, std::size_t most,
                              std::span<detail::column_builder> builders) {
  constexpr std::uint8_t integer_tag = detail::tag_of<detail::compact_values>(value::kind::integer);
  const std::size_t width = builders.size();
  const std::size_t block = std::min(rows_per_block, in.left() / (width + 1) + 1);
  std::vector<std::int64_t> cells(block * width);
  const auto take_row = [width, block](detail::byte_reader& at, std::int64_t* cell) {
    if (at.number<std::uint8_t>() != 0) return false;
    for (std::size_t field = 0; field < width; ++field) {
      if (at.number<std::uint8_t>() != integer_tag) return false;
      cell[field * block] = detail::take_integer<detail::compact_values>(at);
    }
    return true;
  };
  std::size_t taken = 0;
  for (std::size_t rows = block; rows == block; taken += rows) {
    detail::byte_reader after = in;
    rows = 0;
    for (detail::byte_reader at = in;
         rows < std::min(block, most - taken) && take_row(at, cells.data() + rows); ++rows)
      after = at;
    in = after;
    for (std::size_t field = 0; field < width && rows > 0; ++field)
      builders[field].append(std::span<const std::int64_t>(cells).subspan(field * block, rows));
  }
  return taken;
}

/// In one pass, since a number's size has a bound. Requires that each column is all integers or all floats.
void put_number_rows(std::string& out, std::span<const detail::column> columns, std::size_t rows) {
  constexpr std::size_t most_cell_bytes = 11;
  std::vector<detail::column> dense;
  std::vector<std::pair<const std::int64_t*, const double*>> arrays;
  for (const detail::column& each : columns) {
    const detail::column& numbers = dense.emplace_back(each.dense());
    const bool is_real = numbers.type() == detail::column::kind::real;
    arrays.emplace_back(is_real ? nullptr : numbers.data<std::int64_t>(),
                        is_real ? numbers.data<double>() : nullptr);
  }
  const std::span fields(arrays);
  std::string block(std::min(rows, rows_per_block) * (1 + most_cell_bytes * fields.size()), '\0');
  for (std::size_t row = 0; row < rows;) {
    detail::byte_cursor to{block.data()};
    for (const std::size_t end = std::min(rows, row + rows_per_block); row < end; ++row) {
      detail::put_count(to, 0);
      for (const auto& [integers, reals] : fields) {
        if (integers != nullptr) {
          detail::put_value<detail::compact_values>(to, value::integer(integers[row]));
        } else {
          detail::put_value<detail::compact_values>(to, value::real(reals[row]));
        }
      }
    }
    out.append(block.data(), to.next);
  }
}

/// For the rows of a table with one shape.
records_ptr take_columns(detail::value_reader<detail::compact_values>& in, std::shared_ptr<const table> head,
                         std::size_t row_count) {
  const shape_ptr fields = head->shapes()[0];
  std::vector<detail::column_builder> builders;
  for (std::size_t field = 0; field < fields->size(); ++field)
    builders.emplace_back(std::min(row_count, in.left() / fields->size()));
  for (std::size_t row = take_integer_rows(in, row_count, builders); row < row_count; ++row) {
    require_in_table(in.varint() == 0, "a row has no shape");
    for (detail::column_builder& each : builders) each.append(in.next());
  }
  in.expect_end();
  return std::make_shared<detail::column_batch>(fields, detail::finish_all(builders), row_count,
                                                detail::lenders{.tables = {std::move(head)}});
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
  // A few rows do not repay a buffer for each field.
  constexpr std::size_t fewest_in_columns = 32;
  if (shape_count == 1 && row_count >= fewest_in_columns) return take_columns(in, std::move(rows), row_count);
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

/// `put_row(to, row)` writes the number of the row's shape, and its cells.
[[gnu::always_inline]] inline void put_table(std::string& out, std::span<const shape* const> shapes,
                                             std::size_t rows, const auto& put_row) {
  detail::append_written(out, [&](auto to) {
    detail::put_count(to, format_version);
    detail::put_count(to, shapes.size());
    for (const shape* names : shapes) {
      detail::put_count(to, names->size());
      for (const auto& name : *names) detail::put_text(to, name);
    }
    detail::put_count(to, rows);
    for (std::size_t row = 0; row < rows; ++row) put_row(to, row);
    return to;
  });
}

}  // namespace

const record_type& table::table_type() {
  static const record_type type{"table", decode_table};
  return type;
}

[[gnu::flatten]] void table::encode(std::string& out) const {
  constexpr std::uint32_t unused = UINT32_MAX;
  std::vector<std::uint32_t> numbers(shapes_.size(), unused);
  std::vector<const shape*> used;
  for (std::size_t row = 0; row < size() && used.size() < numbers.size(); ++row) {
    if (numbers[shape_index(row)] != unused) continue;
    numbers[shape_index(row)] = static_cast<std::uint32_t>(used.size());
    used.push_back(&fields(row));
  }

  put_table(out, used, size(), [&](auto& to, std::size_t row) {
    detail::put_count(to, numbers[shape_index(row)]);
    for (const value cell : cells(row)) detail::put_value<detail::compact_values>(to, cell);
  });
}

[[gnu::flatten]] void detail::column_batch::encode(std::string& out) const {
  const shape* const only = fields_.get();
  const std::span shapes(&only, size_ > 0 ? 1U : 0U);
  const auto is_numbers = [](const column& each) {
    return each.is_all(column::kind::integer) || each.is_all(column::kind::real);
  };
  if (std::ranges::all_of(columns_, is_numbers)) {
    put_table(out, shapes, size_, [](auto& /*to*/, std::size_t /*row*/) {});
    return put_number_rows(out, columns_, size_);
  }
  put_table(out, shapes, size_, [&](auto& to, std::size_t row) {
    put_count(to, 0);
    for (const column& each : columns_) put_value<compact_values>(to, each[row]);
  });
}

}  // namespace meander
