#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include <meander/detail/columns.hpp>

#include "storage/base/result.hpp"

namespace meander::detail {
namespace {

std::size_t cell_bytes(column::kind type) {
  return type == column::kind::variant ? sizeof(value) : sizeof(std::int64_t);
}

/// Not initialised. Arrow recommends this alignment.
std::shared_ptr<void> new_buffer(std::size_t bytes) {
  static constexpr std::align_val_t alignment{64};
  return {::operator new(bytes, alignment), [](void* buffer) { ::operator delete(buffer, alignment); }};
}

template <class Cell>
void copy_selected(const Cell* from, const std::vector<std::uint32_t>* selection, std::span<Cell> to) {
  if (selection == nullptr) return void(std::copy_n(from, to.size(), to.begin()));
  const std::uint32_t* const rows = selection->data();
  for (std::size_t row = 0; row < to.size(); ++row) to[row] = from[rows[row]];
}

}  // namespace

column column::counting(std::int64_t first, std::size_t size) {
  column made;
  made.data_ = new_buffer(size * sizeof(std::int64_t));
  made.size_ = made.capacity_ = size;
  auto* const cells = static_cast<std::int64_t*>(made.data_.get());
  made.set_bounds(first, first + static_cast<std::int64_t>(size));
#pragma omp simd simdlen(8)
  for (std::size_t row = 0; row < size; ++row) cells[row] = first + static_cast<std::int64_t>(row);
  return made;
}

std::size_t column::bytes() const {
  return sizeof(column) + capacity_ * cell_bytes(type_) + (validity_ ? validity_->size() : 0) +
         (selection_ ? size_ * sizeof(std::uint32_t) : 0);
}

column column::dense() const {
  if (!selection_) return *this;
  column_builder copy(size_);
  copy.append(*this);
  column made = std::move(copy).finish();
  made.set_bounds(least_, most_);
  return made;
}

void column::select(std::span<column> columns, std::span<const std::uint32_t> rows) {
  using selection = decltype(selection_);
  std::uint32_t last = 0;
#pragma omp simd reduction(max : last)
  for (std::size_t index = 0; index < rows.size(); ++index) last = std::max(last, rows[index]);

  // Columns that share a selection also share the next one.
  std::vector<std::pair<selection, selection>> narrowed;
  for (column& each : columns) {
    invariant(rows.empty() || last < each.size_, "a selected row exists");
    auto known = std::ranges::find(narrowed, each.selection_, &std::pair<selection, selection>::first);
    if (known == narrowed.end()) {
      auto chosen = std::make_shared<std::vector<std::uint32_t>>(rows.begin(), rows.end());
      if (each.selection_) copy_selected(each.selection_->data(), chosen.get(), std::span(*chosen));
      known = narrowed.emplace(known, each.selection_, std::move(chosen));
    }
    each.selection_ = known->second;
    each.size_ = rows.size();
    // So that a few rows do not keep many alive.
    if (4 * each.size_ < each.capacity_) each = each.dense();
  }
}

bool column_builder::make_room(column::kind type, std::size_t count) {
  const std::size_t size = made_.size_;
  // Until the first value that is not null, the kind is open.
  const column::kind kept = type == made_.type_ || nulls_ == size ? type : column::kind::variant;
  const bool boxes = kept == column::kind::variant && made_.type_ != kept;
  const bool grows = size + count > made_.capacity_;
  if (boxes || grows) {
    const std::size_t capacity = grows ? std::max({size + count, 2 * size, expected_size_}) : made_.capacity_;
    auto buffer = new_buffer(capacity * cell_bytes(kept));
    if (boxes) {
      for (std::size_t row = 0; row < size; ++row) static_cast<value*>(buffer.get())[row] = made_[row];
      made_.validity_.reset();
      nulls_ = 0;
    } else if (size > 0) {
      std::memcpy(buffer.get(), made_.data_.get(), size * cell_bytes(kept));
    }
    made_.data_ = std::move(buffer);
    made_.capacity_ = capacity;
    if (made_.validity_) made_.validity_->resize((capacity + 7) / 8, 0xff);
  }
  made_.type_ = kept;
  return kept == type;
}

void column_builder::append_unusual(value next) {
  using enum column::kind;
  make_room(next.is_null()                        ? made_.type_
            : next.type() == value::kind::integer ? integer
            : next.is_float()                     ? real
                                                  : variant,
            1);
  if (!next.is_null() || made_.type_ == variant) return append(next);
  if (!made_.validity_)
    made_.validity_ = std::make_shared<std::vector<std::uint8_t>>((made_.capacity_ + 7) / 8, 0xff);
  const std::size_t row = made_.size_++;
  (*made_.validity_)[row / 8] &= static_cast<std::uint8_t>(~(1U << row % 8));
  std::memset(cells<std::int64_t>() + row, 0, sizeof(std::int64_t));
  ++nulls_;
}

void column_builder::append(std::span<const std::int64_t> integers) {
  if (integers.empty()) return;
  if (make_room(column::kind::integer, integers.size())) {
    std::memcpy(cells<std::int64_t>() + made_.size_, integers.data(), integers.size_bytes());
    made_.size_ += integers.size();
  } else {
    for (const std::int64_t each : integers) append(value::integer(each));
  }
}

void column_builder::append(std::span<const double> reals) {
  if (reals.empty()) return;
  if (make_room(column::kind::real, reals.size())) {
    std::memcpy(cells<double>() + made_.size_, reals.data(), reals.size_bytes());
    made_.size_ += reals.size();
  } else {
    for (const double each : reals) append(value::real(each));
  }
}

void column_builder::append(const column& more) {
  if (more.size_ == 0) return;
  if (more.validity_ || !make_room(more.type_, more.size_)) {
    for (std::size_t row = 0; row < more.size_; ++row) append(more[row]);
    return;
  }
  const auto copy = [&]<class Cell>(const Cell* from) {
    copy_selected(from, more.selection_.get(), std::span(cells<Cell>() + made_.size_, more.size_));
  };
  if (more.type_ == column::kind::integer) copy(more.data<std::int64_t>());
  if (more.type_ == column::kind::real) copy(more.data<double>());
  if (more.type_ == column::kind::variant) copy(more.data<value>());
  made_.size_ += more.size_;
}

std::vector<column> finish_all(std::span<column_builder> builders) {
  std::vector<column> columns;
  columns.reserve(builders.size());
  for (column_builder& each : builders) columns.push_back(std::move(each).finish());
  return columns;
}

}  // namespace meander::detail
