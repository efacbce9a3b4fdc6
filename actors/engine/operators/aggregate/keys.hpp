#pragma once

// A key as bytes that are equal when the keys are (1, 1.0 and the decimal 1.00 too), and that sort as the
// keys do: null, false, true, numbers, text. Key groups and saved state depend on these bytes, so they must
// never change.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/detail/column_evaluator.hpp>
#include <meander/operation.hpp>

namespace meander::aggregate {

inline constexpr std::size_t max_key_fields = 64;

/// What the bytes do not tell of a key's n fields. The lowest n bits mark reals and timestamps. Each further
/// n hold one bit of each decimal's scale plus one. A scale that finds no room is forgotten, but no digit is.
using real_fields = std::uint64_t;

real_fields reals_among(std::span<const value> fields);
/// The inverse of row_key::bytes().
void decode_key(std::string_view bytes, real_fields reals, std::span<value> fields, arena& memory);

/// A key's bytes, for a store to look up. Most keys are so short that a call of memcmp would cost more than
/// the comparison.
struct key_probe {
  std::string_view bytes;

  explicit operator std::string() const { return std::string(bytes); }
  friend bool operator==(const std::string& stored, key_probe probe) {
    constexpr std::size_t word = 8;
    const std::size_t size = probe.bytes.size();
    if (stored.size() != size || size < word || size > 2 * word) return stored == probe.bytes;
    const auto same_at = [&](std::size_t at) {
      return std::memcmp(&stored[at], &probe.bytes[at], word) == 0;
    };
    return same_at(0) && same_at(size - word);
  }
};

/// One row's key. Its buffers are reused from row to row.
class row_key {
 public:
  std::vector<value> fields;
  std::uint64_t hash = 0;
  /// Why the row has no key, if it has none. Its hash is then 0.
  std::string error;

  std::string_view bytes() const { return {buffer_.data(), size_}; }
  /// Sets bytes() from `fields`. Throws `record_error` for an array or an object.
  void encode();
  /// Sets all but the hash.
  void set_integer(std::int64_t number);
  key_probe probe() const { return {bytes()}; }
  void set_hash() { hash = error.empty() ? stable_hash(bytes()) : 0; }

 private:
  char* extend(std::size_t size);
  void append_number(value number);
  void append_decimal(value number);
  void append_text(std::string_view text);

  std::string buffer_;
  std::size_t size_ = 0;
};

/// The keys of consecutive rows, and the text that they point to.
class key_block {
 public:
  static constexpr std::size_t most_keys = 32;

  /// Makes room for the keys of as many of these rows as fit.
  void reset(std::size_t rows) {
    count_ = std::min(rows, most_keys);
    memory_.clear();
  }
  std::span<row_key> keys() { return {keys_.data(), count_}; }
  arena& memory() { return memory_; }

 private:
  std::array<row_key, most_keys> keys_;
  std::size_t count_ = 0;
  arena memory_;
};

class key_reader {
 public:
  explicit key_reader(const std::vector<expression>& key) : fields_(key.begin(), key.end()) {}

  // Rows are as from detail::columns_or_table().

  /// Calls `see(key)` on the way, at least for the first key of each kind.
  void partition(const records& rows, std::span<key_group> groups, const auto& see) {
    bind(rows);
    key_block block;
    const std::size_t seen = has_integers() ? std::min<std::size_t>(rows.size(), 1) : rows.size();
    if (has_integers()) partition_integers(groups);
    for (std::size_t row = 0; row < seen;) {
      block.reset(seen - row);
      read_block(row, block);
      for (const row_key& key : block.keys()) {
        groups[row++] = group_of_hash(key.hash);
        see(key);
      }
    }
  }
  /// Each row's key, as its fields in JSON.
  std::vector<std::string> names(const records& rows);

  void bind(const records& rows);
  // These are for bound rows.
  /// Nothing if the field has to be computed row by row.
  const std::optional<detail::column>& field(std::size_t index) const { return fields_[index].results(); }
  /// Whether the key is one column of integers, with no null.
  bool has_integers() const { return integers_ != nullptr; }
  /// All but the hash. The key's fields may point into `memory`.
  void read(std::size_t row, row_key& key, arena& memory);
  void read_block(std::size_t first, key_block& block);
  /// The key's fields last until the next call.
  void read_alone(std::size_t row, row_key& key) {
    scratch_.clear();
    read(row, key, scratch_);
    key.set_hash();
  }

 private:
  void partition_integers(std::span<key_group> groups) const;

  std::vector<detail::column_evaluator> fields_;
  const std::int64_t* integers_ = nullptr;
  arena scratch_;
};

}  // namespace meander::aggregate
