#pragma once

// Batches of one C++ type. The typed API uses these for you; a whole-batch component may use them directly.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <meander/detail/archives.hpp>
#include <meander/detail/cells.hpp>
#include <meander/detail/encoding.hpp>
#include <meander/error.hpp>
#include <meander/step.hpp>
#include <meander/table.hpp>

namespace meander {

template <class T>
class typed_records final : public records {
 public:
  explicit typed_records(std::vector<T> rows) : rows_(std::move(rows)), bytes_(rows_.capacity() * sizeof(T)) {
    if constexpr (!std::is_trivially_copyable_v<T>) bytes_ += detail::encoded_size(rows_);
  }

  /// The name spells out the layout, so that another plug-in's struct of the same name is not mistaken for T.
  static const record_type& typed() {
    static const record_type type{detail::type_name(typeid(T)) + " " + detail::describe_layout<T>(), decode};
    return type;
  }

  std::span<const T> rows() const { return rows_; }

  const record_type& type() const override { return typed(); }
  std::size_t size() const override { return rows_.size(); }
  std::size_t bytes() const override { return bytes_; }
  void encode(std::string& out) const override { detail::append_encoded(out, rows_); }

  records_ptr select(std::span<const std::uint32_t> rows) const override {
    return gather(rows.size(), [&](std::size_t i) -> const T& { return rows_[rows[i]]; });
  }

  records_ptr interleave(std::span<const records* const> parts,
                         std::span<const std::uint16_t> turns) const override {
    std::vector<const T*> next;
    next.reserve(parts.size());
    for (const records* part : parts) {
      next.push_back(part != nullptr ? static_cast<const typed_records*>(part)->rows_.data() : nullptr);
    }
    return gather(turns.size(), [&](std::size_t i) -> const T& { return *next[turns[i]]++; });
  }

  std::shared_ptr<const table> to_table() const override { return to_table_ignoring({}); }

  std::shared_ptr<const table> to_table_ignoring(std::span<const std::string> ignored) const override {
    static const shape_ptr fields = std::make_shared<const shape>(field_names<T>());
    auto made = std::make_shared<table>();
    const std::uint32_t shape_index = made->add_shape(fields);
    made->reserve(size(), size() * fields->size());
    arena& memory = made->memory();
    for (const T& row : rows_) {
      value* cell = made->add_row(shape_index).data();
      detail::for_each_field(row, [&](std::string_view name, const auto& member) {
        if (std::find(ignored.begin(), ignored.end(), name) == ignored.end())
          *cell = detail::to_cell(member, memory);
        ++cell;
      });
    }
    return made;
  }

 private:
  static records_ptr decode(std::string_view bytes) {
    return std::make_shared<typed_records>(detail::decoded<std::vector<T>>(bytes));
  }

  static records_ptr gather(std::size_t count, const auto& row_at) {
    std::vector<T> rows(count);
    for (std::size_t i = 0; i < count; ++i) rows[i] = row_at(i);
    return std::make_shared<typed_records>(std::move(rows));
  }

  std::vector<T> rows_;
  std::size_t bytes_;
};

/// Any batch seen as records of type T: in place if that is its type, and otherwise converted by field name.
template <class T>
class typed_view {
 public:
  /// `batch` may be null, and must outlive the view.
  explicit typed_view(const records* batch) {
    if (batch == nullptr) return;
    if (batch->type().name == typed_records<T>::typed().name) {
      rows_ = static_cast<const typed_records<T>*>(batch)->rows();
    } else {
      convert(*batch->to_table());
    }
  }
  typed_view(const typed_view&) = delete;
  typed_view& operator=(const typed_view&) = delete;

  /// One for each row of the batch. Those listed in unfit() mean nothing.
  std::span<const T> rows() const { return rows_; }
  /// The rows that could not be converted, rising.
  std::span<const step_output::rejection> unfit() const { return unfit_; }

 private:
  void convert(const table& source) {
    static const shape names = field_names<T>();
    std::vector<std::optional<std::size_t>> columns;
    for (const shape_ptr& fields : source.shapes()) {
      for (const std::string& name : names) columns.push_back(find_field(*fields, name));
    }
    converted_.resize(source.size());
    for (std::size_t row = 0; row < source.size(); ++row) {
      const value* cells = source.cells(row).data();
      const auto* column = &columns[source.shape_index(row) * names.size()];
      try {
        detail::for_each_field(converted_[row], [&](std::string_view name, auto& member) {
          detail::from_cell(*column ? cells + **column : nullptr, {nullptr, name}, member);
          ++column;
        });
      } catch (const record_error& error) {
        unfit_.push_back({static_cast<cause>(row), error.what()});
      }
    }
    rows_ = converted_;
  }

  std::span<const T> rows_;
  std::vector<T> converted_;
  std::vector<step_output::rejection> unfit_;
};

}  // namespace meander
