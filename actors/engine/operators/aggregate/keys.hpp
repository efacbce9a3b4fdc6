#pragma once

// A key as bytes that are equal when the keys are (1, 1.0 and the decimal 1.00 too), and that sort as the
// keys do: null, false, true, numbers, text. Key groups and saved state depend on these bytes, so they must
// never change.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/expression.hpp>
#include <meander/operation.hpp>

namespace meander::aggregate {

inline constexpr std::size_t max_key_fields = 64;

/// What the bytes do not tell of a key's n fields. The lowest n bits mark reals and timestamps. Each further
/// n hold one bit of each decimal's scale plus one. A scale that finds no room is forgotten, but no digit is.
using real_fields = std::uint64_t;

real_fields reals_among(std::span<const value> fields);
/// The inverse of row_key::bytes().
void decode_key(std::string_view bytes, real_fields reals, std::span<value> fields, arena& memory);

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

  /// Calls `see(key)` for each row on the way.
  void partition(const table& rows, std::span<key_group> groups, const auto& see) {
    bind(rows);
    key_block block;
    for (std::size_t row = 0; row < rows.size();) {
      block.reset(rows.size() - row);
      read_block(rows, row, block);
      for (const row_key& key : block.keys()) {
        groups[row++] = group_of_hash(key.hash);
        see(key);
      }
    }
  }
  /// Each row's key, as its fields in JSON.
  std::vector<std::string> names(const table& rows);

  void bind(const table& rows);
  // These are for bound rows.
  /// All but the hash. The key's fields may point into `memory`.
  void read(const table& rows, std::size_t row, row_key& key, arena& memory);
  void read_block(const table& rows, std::size_t first, key_block& block);
  /// The key's fields last until the next call.
  void read_alone(const table& rows, std::size_t row, row_key& key) {
    scratch_.clear();
    read(rows, row, key, scratch_);
    key.set_hash();
  }

 private:
  std::vector<evaluator> fields_;
  arena scratch_;
};

}  // namespace meander::aggregate
