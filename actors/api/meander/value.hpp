#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace meander {

struct member;

/// The content of one field: JSON's data model, with integers apart from floating-point numbers.
/// A value is a view. Its text, elements or members belong to an arena, or to whoever made it.
///
/// A decimal is of the kind `real`, and a timestamp of the kind `text`. So code that knows only the kinds
/// reads them as the nearest double and as ISO 8601, and passes them on unharmed. See <meander/decimal.hpp>
/// and make_timestamp().
class value {
 public:
  enum class kind : std::uint8_t { null, boolean, integer, real, text, array, object };

  constexpr value() = default;
  static value boolean(bool truth) { return integral(kind::boolean, truth ? 1 : 0); }
  static value integer(std::int64_t number) { return integral(kind::integer, number); }
  static value real(double number) {
    value made;
    made.head_ = head(kind::real);
    made.real_ = number;
    return made;
  }
  /// `utf8` must be valid UTF-8.
  static value text(std::string_view utf8) { return view(kind::text, utf8.data(), utf8.size()); }
  static value array(std::span<const value> elements) {
    return view(kind::array, elements.data(), elements.size());
  }
  static value object(std::span<const member> members);
  /// `coefficient` / 10^`scale`. The coefficient must be above -`coefficient_limit` and below it.
  static value decimal(__int128_t coefficient, std::uint8_t scale) {
    value made;
    made.head_ = head(kind::real, static_cast<std::uint64_t>(coefficient >> 64) << 8 | scale) | refined_bit;
    made.integer_ = static_cast<std::int64_t>(coefficient);
    return made;
  }
  static constexpr __int128_t coefficient_limit = __int128_t{10'000'000'000'000'000} * 1'000'000'000'000'000;
  /// A decimal of any length, as a view. `digits` must be a JSON number.
  static value long_decimal(std::string_view digits) {
    return view(kind::real, digits.data(), digits.size(), refined_bit);
  }
  /// `iso` must be spelled as make_timestamp() does it, so that equal times have equal text.
  static value timestamp(std::string_view iso) {
    return view(kind::text, iso.data(), iso.size(), refined_bit);
  }

  kind type() const { return static_cast<kind>(head_); }
  bool is_null() const { return type() == kind::null; }
  bool is_number() const { return type() == kind::integer || type() == kind::real; }
  /// A real that is not a decimal.
  bool is_float() const { return head_ == head(kind::real); }
  bool is_decimal() const { return is_refined(kind::real); }
  bool is_timestamp() const { return is_refined(kind::text); }
  /// Whether it points to memory that someone must keep alive.
  bool is_view() const { return (head_ & view_bit) != 0; }

  // Each requires the matching kind.
  bool as_boolean() const { return integer_ != 0; }
  std::int64_t as_integer() const { return integer_; }
  double as_real() const { return is_float() ? real_ : nearest_double(*this); }
  /// An integer or a real.
  double as_number() const { return type() == kind::real ? as_real() : static_cast<double>(integer_); }
  /// Also the digits of a decimal that is a view.
  std::string_view as_text() const { return {static_cast<const char*>(data_), size()}; }
  std::span<const value> as_array() const { return {static_cast<const value*>(data_), size()}; }
  std::span<const member> as_object() const;
  // These require a decimal that is not a view.
  __int128_t coefficient() const {
    return __int128_t{static_cast<std::int64_t>(head_) >> 24} << 64 | static_cast<std::uint64_t>(integer_);
  }
  std::uint8_t scale() const { return static_cast<std::uint8_t>(size()); }

  /// The same value, as a view of a copy of its as_text().
  value moved_to(const char* copy) const {
    value made = *this;
    made.data_ = copy;
    return made;
  }

 private:
  static constexpr std::uint64_t view_bit = 0x100;
  static constexpr std::uint64_t refined_bit = 0x200;

  [[gnu::pure]] static double nearest_double(value decimal) noexcept;
  bool is_refined(kind type) const { return (head_ & (refined_bit | 0xff)) == (head(type) | refined_bit); }
  static std::uint64_t head(kind type, std::size_t size = 0) {
    return size << 16 | static_cast<std::uint8_t>(type);
  }
  std::size_t size() const { return head_ >> 16; }

  static value integral(kind type, std::int64_t number) {
    value made;
    made.head_ = head(type);
    made.integer_ = number;
    return made;
  }
  static value view(kind type, const void* data, std::size_t size, std::uint64_t flags = 0) {
    value made;
    made.head_ = head(type, size) | view_bit | flags;
    made.data_ = data;
    return made;
  }

  /// The kind in the lowest byte, then a byte of flags, then a view's size, or a decimal's scale and the top
  /// of its coefficient. As one word, a value is copied and returned in two registers, with no partial writes
  /// for a load to wait on.
  std::uint64_t head_ = 0;
  union {
    std::int64_t integer_ = 0;
    double real_;
    const void* data_;
  };
};

struct member {
  std::string_view name;
  value content;
};

inline value value::object(std::span<const member> members) {
  return view(kind::object, members.data(), members.size());
}

inline std::span<const member> value::as_object() const {
  return {static_cast<const member*>(data_), size()};
}

/// How deep arrays and objects may nest.
inline constexpr std::size_t max_value_depth = 1024;

/// "text", "an integer" and so on, for messages.
std::string_view describe(value::kind type);

/// Owns what values point to, until it is destroyed. Addresses never change.
class arena {
 public:
  std::string_view copy(std::string_view text);
  /// A deep copy.
  value copy(value original);
  std::span<char> new_text(std::size_t size);
  std::span<value> new_values(std::size_t count);
  std::span<member> new_members(std::size_t count);

  /// Ends the life of everything in the arena, and keeps a little memory for reuse.
  void clear() {
    if (free_.size() != bytes_) rewind();
  }

  std::size_t bytes() const { return bytes_; }
  bool owns(const void* address) const;

 private:
  struct block {
    std::unique_ptr<char[]> start;
    std::size_t size = 0;
  };

  void rewind();
  void* allocate(std::size_t size, std::size_t alignment);

  std::vector<block> blocks_;
  std::span<char> free_;
  std::size_t bytes_ = 0;
};

}  // namespace meander
