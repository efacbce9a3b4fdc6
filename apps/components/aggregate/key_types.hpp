#pragma once

// Each file gets its own column types, so one stream may have the text "10115" where another has the number.
// The two are different keys, and may even belong to different tasks. Nothing in the result would show that,
// so whoever sees both kinds in one field of a key refuses to go on.

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/expression.hpp>

namespace meander::aggregate {

/// A set of these bits. A lookup saves them, so they must never change.
using key_kinds = std::uint8_t;
inline constexpr key_kinds number_key = 1;
/// Text that reads as a number, such as "10115" or "01067".
inline constexpr key_kinds numeral_key = 2;
inline constexpr key_kinds other_key = 4;
inline constexpr key_kinds boolean_key = 8;
/// The text "true" or "false", in any letter case.
inline constexpr key_kinds boolean_text_key = 16;

key_kinds kind_of_key(value field);
/// The kind that means the same in another type, or 0.
key_kinds rival_of(key_kinds kind);

/// Watches the keys that one task takes. Its copies, which a node's other tasks have, pool what they see.
class key_type_check {
 public:
  static option_help help();
  /// One that checks nothing.
  key_type_check() = default;
  /// With two `sides`, as a join has, only keys of different sides are compared.
  key_type_check(const options& component, const std::vector<expression>& key,
                 std::vector<std::string> sides = {""});

  /// Throws `fatal_error` if an earlier key was of a rival kind.
  void note(std::span<const value> key, std::size_t side = 0) {
    for (std::size_t index = 0; index < seen_.size(); ++index) {
      const value content = key[index];
      if (!is_nothing_new(content, seen_[index][side])) note_kind(index, content, side);
    }
  }

 private:
  struct key_field {
    std::string name;
    std::array<key_kinds, 2> seen{};
    /// For each side, and the number of each bit: the first such value, in words.
    std::array<std::array<std::string, 5>, 2> examples{};
  };

  struct pool {
    std::mutex mutex;
    std::vector<key_field> fields;
  };

  /// Settles most values without reading them.
  static bool is_nothing_new(value content, key_kinds seen) {
    if (content.is_number()) return (seen & number_key) != 0;
    if (content.type() != value::kind::text) return content.is_null();
    const std::string_view text = content.as_text();
    const bool is_date = text.size() > 7 && text[4] == '-' && text[7] == '-';
    if (text.empty() || is_date) return true;
    return text.front() <= '9' ? (seen & numeral_key) != 0 : (text.back() | 0x20) != 'e';
  }
  void note_kind(std::size_t index, value content, std::size_t side);

  std::shared_ptr<pool> pool_;
  /// For each field and side: what this copy has put into the pool.
  std::vector<std::array<key_kinds, 2>> seen_;
  std::vector<std::string> sides_;
};

}  // namespace meander::aggregate
