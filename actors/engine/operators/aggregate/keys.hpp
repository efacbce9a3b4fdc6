#pragma once

// A key as bytes that are equal when the keys are (1, 1.0 and the decimal 1.00 too), and that sort as the
// keys do: null, false, true, numbers, text. Key groups and saved state depend on these bytes, so they must
// never change.

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/detail/column_evaluator.hpp>
#include <meander/detail/keyed_batch.hpp>

#include "actors/engine/operators/aggregate/key_view.hpp"

namespace meander::aggregate {

inline constexpr std::size_t max_key_fields = 64;

/// What the bytes do not tell of a key's n fields. The lowest n bits mark reals and timestamps. Each further
/// n hold one bit of each decimal's scale plus one. A scale that finds no room is forgotten, but no digit is.
using real_fields = std::uint64_t;

/// Makes keys' bytes, one after another.
class key_encoder {
 public:
  void clear() { size_ = 0; }
  /// Takes anything but an array or an object.
  void append(value field);
  /// They are padded for key_view.
  std::string_view bytes() const { return {buffer_.data(), size_}; }

 private:
  char* room_for(std::size_t size);
  void append_decimal(value number);

  std::string buffer_ = std::string(key_view::padded_bytes, 0);
  std::size_t size_ = 0;
};

/// The inverse of key_encoder.
void decode_key(std::string_view bytes, real_fields reals, std::span<value> fields, arena& memory);

/// Finds the keys of a whole batch.
class key_reader {
 public:
  explicit key_reader(const std::vector<expression>& key)
      : evaluators_(key.begin(), key.end()), row_(key.size()) {}

  /// The input must outlive all that follows. Its keys are hashed unless it has their hashes.
  void read(const detail::keyed_rows& input);
  /// The same, but with no key() or hashes(). Rows are as from detail::columns_or_table().
  void hash(const records& rows, std::span<std::uint64_t> hashes);
  /// Each row's key, as its fields in JSON.
  std::vector<std::string> names(const records& rows);

  std::size_t size() const { return size_; }
  /// One for each field of the key.
  const std::vector<detail::column>& columns() const { return columns_; }
  /// 0 for a row that has no key.
  std::span<const std::uint64_t> hashes() const { return hashes_; }
  bool has_errors() const { return !errors_.empty(); }
  bool has_key(std::size_t row) const { return errors_.empty() || !errors_.contains(row); }
  /// Throws `record_error` for a row that has none.
  [[gnu::always_inline]] const key_view& key(std::size_t row) const {
    if (has_errors()) require_key(row);
    return keys_[row];
  }
  /// They last until the next call.
  std::span<const value> fields(std::size_t row) {
    for (std::size_t field = 0; field < row_.size(); ++field) row_[field] = columns_[field][row];
    return row_;
  }
  bool has_nulls() const { return has_nulls_; }
  bool has_null(std::size_t row) const {
    return has_nulls_ &&
           std::ranges::any_of(columns_, [row](const auto& each) { return each[row].is_null(); });
  }
  real_fields reals(std::size_t row) { return has_reals_ ? find_reals(row) : 0; }

 private:
  void require_key(std::size_t row) const;
  void evaluate(const records& rows);
  void survey(const detail::column& field);
  /// Either may be empty, and is then not wanted.
  void encode(std::span<key_view> keys, std::span<std::uint64_t> hashes);
  real_fields find_reals(std::size_t row);

  std::vector<detail::column_evaluator> evaluators_;
  std::size_t size_ = 0;
  std::vector<detail::column> columns_;
  arena memory_;
  /// By row: why it has no key.
  std::map<std::size_t, std::string> errors_;
  bool has_nulls_ = false;
  bool has_reals_ = false;

  key_encoder encoder_;
  std::vector<key_view> keys_;
  std::vector<std::uint64_t> own_hashes_;
  std::span<const std::uint64_t> hashes_;
  std::vector<value> row_;
};

}  // namespace meander::aggregate
