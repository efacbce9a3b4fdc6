#include <algorithm>
#include <iterator>
#include <utility>

#include <meander/detail/columns.hpp>

#include "storage/base/result.hpp"

namespace meander::detail {
namespace {

/// Rows are transposed a few at a time, which stay in the cache until all their fields are done.
constexpr std::size_t rows_at_a_time = 128;

void remove_repeats(auto& pointers) {
  std::sort(pointers.begin(), pointers.end());
  pointers.erase(std::unique(pointers.begin(), pointers.end()), pointers.end());
}

/// For each turn, where its record lies if the parts follow one another. Empty if they do.
std::vector<std::uint32_t> rows_by_turn(std::span<const records* const> parts,
                                        std::span<const std::uint16_t> turns) {
  std::vector<std::uint32_t> next;
  std::uint32_t total = 0;
  for (const records* part : parts)
    next.push_back(std::exchange(total, total + (part != nullptr ? part->size() : 0)));
  if (turns.size() == total && std::ranges::is_sorted(turns)) return {};
  std::vector<std::uint32_t> rows(turns.size());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = next[turns[row]]++;
  return rows;
}

}  // namespace

column_batch::column_batch(shape_ptr fields, std::vector<column> columns, std::size_t size, lenders memory)
    : fields_(std::move(fields)), columns_(std::move(columns)), size_(size), memory_(std::move(memory)) {
  invariant(columns_.size() == fields_->size() &&
                std::ranges::all_of(columns_, [size](const column& each) { return each.size() == size; }),
            "a batch has a value for each field and row");
  const bool has_views =
      std::ranges::any_of(columns_, [](const column& each) { return each.type() == column::kind::variant; });
  if (!has_views) memory_ = {};
  std::erase_if(memory_.arenas, [](const auto& each) { return each->bytes() == 0; });
  remove_repeats(memory_.arenas);
  remove_repeats(memory_.tables);
}

std::shared_ptr<const column_batch> column_batch::from(std::shared_ptr<const table> rows) {
  invariant(rows->shapes().size() == 1, "columns have one shape");
  const shape_ptr fields = rows->shapes()[0];
  const std::size_t size = rows->size();
  const std::size_t width = fields->size();
  std::vector<column_builder> builders;
  for (std::size_t field = 0; field < width; ++field) builders.emplace_back(size);
  for (std::size_t first = 0; first < size; first += rows_at_a_time) {
    const std::size_t count = std::min(rows_at_a_time, size - first);
    const value* cells = rows->cells(first).data();
    for (column_builder& each : builders) {
      for (std::size_t row = 0; row < count; ++row) each.append(cells[row * width]);
      ++cells;
    }
  }
  return std::make_shared<column_batch>(fields, finish_all(builders), size,
                                        lenders{.tables = {std::move(rows)}});
}

std::size_t column_batch::bytes() const {
  std::size_t total = sizeof(column_batch);
  for (const column& each : columns_) total += each.bytes();
  for (const auto& lender : memory_.arenas) total += lender->bytes();
  for (const auto& lender : memory_.tables) total += lender->bytes();
  return total;
}

records_ptr column_batch::select(std::span<const std::uint32_t> rows) const {
  std::vector<column> chosen = columns_;
  column::select(chosen, rows);
  return std::make_shared<column_batch>(fields_, std::move(chosen), rows.size(), memory_);
}

records_ptr column_batch::interleave(std::span<const records* const> parts,
                                     std::span<const std::uint16_t> turns) const {
  std::vector<const column_batch*> alike;
  lenders memory;
  for (const records* part : parts) {
    if (part == nullptr) continue;
    const column_batch* batch = of(*part);
    if (batch == nullptr || batch->memory_.are_many() || *batch->fields_ != *fields_ || turns.empty())
      return table().interleave(parts, turns);
    alike.push_back(batch);
    std::ranges::copy(batch->memory_.arenas, std::back_inserter(memory.arenas));
    std::ranges::copy(batch->memory_.tables, std::back_inserter(memory.tables));
  }
  std::vector<column> merged;
  for (std::size_t field = 0; field < columns_.size(); ++field) {
    column_builder all(turns.size());
    for (const column_batch* batch : alike) all.append(batch->columns_[field]);
    merged.push_back(std::move(all).finish());
  }
  if (const auto rows = rows_by_turn(parts, turns); !rows.empty()) column::select(merged, rows);
  return std::make_shared<column_batch>(fields_, std::move(merged), turns.size(), std::move(memory));
}

std::shared_ptr<const table> column_batch::to_table() const {
  std::call_once(transposed_, [this] {
    const std::size_t width = columns_.size();
    auto rows = std::make_shared<table>();
    rows->add_shape(fields_);
    rows->reserve(size_, size_ * width);
    for (const auto& lender : memory_.arenas) rows->borrow(lender);
    for (const auto& lender : memory_.tables) rows->borrow_from(*lender);
    for (std::size_t first = 0; first < size_; first += rows_at_a_time) {
      const std::size_t count = std::min(rows_at_a_time, size_ - first);
      value* cells = rows->add_rows(0, count).data();
      for (const column& each : columns_) {
        for (std::size_t row = 0; row < count; ++row) cells[row * width] = each[first + row];
        ++cells;
      }
    }
    table_ = std::move(rows);
  });
  return table_;
}

records_ptr columns_or_table(const records& rows) {
  if (const column_batch* batch = column_batch::of(rows)) return batch->shared_from_this();
  return rows.to_table();
}

records_ptr for_one_reader(const records& rows) {
  const column_batch* batch = column_batch::of(rows);
  if (batch == nullptr) return rows.to_table();
  return std::make_shared<column_batch>(batch->fields(), batch->columns(), batch->size(), batch->memory());
}

column column_named(const records& rows, std::string_view name) {
  const std::size_t size = rows.size();
  column_builder found(size);
  if (const column_batch* batch = column_batch::of(rows)) {
    if (const auto field = find_field(*batch->fields(), name)) return batch->columns()[*field];
    for (std::size_t row = 0; row < size; ++row) found.append(value());
    return std::move(found).finish();
  }
  const auto& ragged = dynamic_cast<const table&>(rows);
  std::vector<std::optional<std::size_t>> cell_by_shape;
  for (const shape_ptr& fields : ragged.shapes()) cell_by_shape.push_back(find_field(*fields, name));
  for (std::size_t row = 0; row < size; ++row) {
    const auto& cell = cell_by_shape[ragged.shape_index(row)];
    found.append(cell ? ragged.cells(row)[*cell] : value());
  }
  return std::move(found).finish();
}

}  // namespace meander::detail
