#include <meander/table.hpp>

#include <algorithm>

#include "storage/base/checksum.hpp"
#include "storage/base/result.hpp"

namespace meander {
namespace {

/// Up to this many shapes, a search is quicker than a hash table.
constexpr std::size_t few_shapes = 8;
/// A table passes on this many borrowed arenas unseen. Of more, only those in use are passed on, so that
/// records that go round a cycle do not gather arenas for ever.
constexpr std::size_t few_arenas = 32;

std::uint64_t hash_of(const shape& fields) {
  std::uint64_t hash = 0;
  for (const auto& name : fields) hash = checksum(name, hash);
  return hash;
}

bool refers_to(value content, const arena& lender) {
  switch (content.type()) {
    case value::kind::array:
      return lender.owns(content.as_array().data()) ||
             std::ranges::any_of(content.as_array(), [&](value each) { return refers_to(each, lender); });
    case value::kind::object:
      return lender.owns(content.as_object().data()) ||
             std::ranges::any_of(content.as_object(), [&](const member& each) {
               return lender.owns(each.name.data()) || refers_to(each.content, lender);
             });
    default:
      return content.is_view() && lender.owns(content.as_text().data());
  }
}

}  // namespace

/// Appends rows of one table to another, with the shapes that they use.
class table::row_copier {
 public:
  row_copier(const table& from, table& to) : from_(from), to_(to), shapes_(from.shapes_.size()) {
    to.borrow_from(from);
  }

  [[gnu::always_inline]] void copy(std::size_t row) {
    invariant(row < from_.size(), "a copied row exists");
    const row_entry entry = from_.rows_[row];
    auto& known = shapes_[entry.shape];
    if (!known) known = adopt(from_.shapes_[entry.shape]);
    const std::size_t width = known->width;
    const value* const source = from_.cells_.data() + entry.first_cell;
    value* const target = to_.claim_row(known->index, width);
    for (std::size_t cell = 0; cell < width; ++cell) target[cell] = source[cell];
  }
  [[gnu::always_inline]] void copy_next() { copy(next_++); }

 private:
  struct copied_shape {
    std::uint32_t index;
    std::size_t width;
  };

  copied_shape adopt(const shape_ptr& fields) { return {to_.add_shape(fields), fields->size()}; }

  const table& from_;
  table& to_;
  std::vector<std::optional<copied_shape>> shapes_;
  std::size_t next_ = 0;
};

std::optional<std::size_t> find_field(const shape& fields, std::string_view name) {
  const auto found = std::find(fields.begin(), fields.end(), name);
  if (found == fields.end()) return std::nullopt;
  return static_cast<std::size_t>(found - fields.begin());
}

std::uint32_t table::add_shape(shape_ptr fields) {
  const auto count = static_cast<std::uint32_t>(shapes_.size());
  const auto equal = [&](std::uint32_t index) {
    return shapes_[index] == fields || *shapes_[index] == *fields;
  };
  if (count <= few_shapes) {
    for (std::uint32_t index = 0; index < count; ++index) {
      if (equal(index)) return index;
    }
  } else {
    for (auto index = static_cast<std::uint32_t>(shapes_by_hash_.size()); index < count; ++index) {
      shapes_by_hash_.emplace(hash_of(*shapes_[index]), index);
    }
    for (auto [each, end] = shapes_by_hash_.equal_range(hash_of(*fields)); each != end; ++each) {
      if (equal(each->second)) return each->second;
    }
  }
  for (const auto& name : *fields) shape_bytes_ += sizeof(shape::value_type) + name.size();
  shapes_.push_back(std::move(fields));
  return count;
}

void table::make_room(std::size_t cells) {
  constexpr std::size_t most_spare_cells = 256;
  const std::size_t needed = used_cells_ + cells;
  cells_.resize(std::max(needed, std::min(cells_.capacity(), needed + most_spare_cells)));
  invariant(cells_.size() <= UINT32_MAX, "a table has fewer than 2^32 cells");
}

std::span<value> table::add_rows(std::uint32_t shape_index, std::size_t count) {
  const std::size_t width = shapes_[shape_index]->size();
  const std::size_t first_cell = used_cells_;
  if (first_cell + count * width > cells_.size()) make_room(count * width);
  rows_.resize(rows_.size() + count);
  for (row_entry& added : std::span(rows_).last(count)) {
    added = {shape_index, static_cast<std::uint32_t>(used_cells_)};
    used_cells_ += width;
  }
  return {cells_.data() + first_cell, count * width};
}

void table::remove_last_rows(std::size_t count) {
  for (; count > 0; --count) {
    for (; used_cells_ > rows_.back().first_cell; --used_cells_) cells_[used_cells_ - 1] = {};
    rows_.pop_back();
  }
}

void table::reserve(std::size_t rows, std::size_t cells) {
  rows_.reserve(rows);
  cells_.reserve(cells);
}

arena& table::memory() {
  if (!memory_) memory_ = std::make_shared<arena>();
  return *memory_;
}

void table::borrow_from(const table& other) {
  if (&other == this) return;
  if (other.memory_) borrow(other.memory_);
  for (const auto& lender : other.borrowed_) {
    if (other.borrowed_.size() <= few_arenas || other.points_into(*lender)) borrow(lender);
  }
}

void table::borrow(std::shared_ptr<const arena> lender) {
  if (lender == memory_) return;
  const auto place = std::lower_bound(borrowed_.begin(), borrowed_.end(), lender);
  if (place == borrowed_.end() || *place != lender) borrowed_.insert(place, std::move(lender));
}

bool table::points_into(const arena& lender) const {
  return lender.bytes() > 0 &&
         std::ranges::any_of(cells_, [&](value cell) { return refers_to(cell, lender); });
}

std::size_t table::bytes() const {
  std::size_t total = sizeof(table) + shape_bytes_ + rows_.capacity() * sizeof(row_entry) +
                      cells_.capacity() * sizeof(value) + (memory_ ? memory_->bytes() : 0);
  for (const auto& lender : borrowed_) total += lender->bytes();
  return total;
}

records_ptr table::select(std::span<const std::uint32_t> rows) const {
  auto chosen = std::make_shared<table>();
  if (!rows_.empty()) chosen->reserve(rows.size(), rows.size() * used_cells_ / rows_.size());
  row_copier copier(*this, *chosen);
  for (const std::uint32_t row : rows) copier.copy(row);
  return chosen;
}

records_ptr table::interleave(std::span<const records* const> parts,
                              std::span<const std::uint16_t> turns) const {
  static const table no_rows;
  auto merged = std::make_shared<table>();
  std::vector<row_copier> copiers;
  copiers.reserve(parts.size());
  std::size_t cells = 0;
  for (const records* part : parts) {
    const table* own = part != nullptr ? dynamic_cast<const table*>(part) : &no_rows;
    // Columns keep their table alive.
    const table& rows = own != nullptr ? *own : *part->to_table();
    cells += rows.used_cells_;
    copiers.emplace_back(rows, *merged);
  }
  merged->reserve(turns.size(), cells);
  for (const std::uint16_t turn : turns) copiers[turn].copy_next();
  return merged;
}

}  // namespace meander
