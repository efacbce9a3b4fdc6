#pragma once

// Each file gets its own column types, so one stream may have the text "10115" where another has the number.
// The two are different keys, and may even belong to different tasks. Nothing in the result would show that,
// so a task that learns of both kinds in one field of a key refuses to go on.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/detail/key_summary.hpp>
#include <meander/expression.hpp>

namespace meander::aggregate {

class key_reader;

/// A set of these bits. They are saved, so they must never change.
using key_kinds = std::uint8_t;
inline constexpr key_kinds number_key = 1;
/// Text that reads as a number, such as "10115" or "01067".
inline constexpr key_kinds numeral_key = 2;
inline constexpr key_kinds other_key = 4;
inline constexpr key_kinds boolean_key = 8;
/// The text "true" or "false", in any letter case.
inline constexpr key_kinds boolean_text_key = 16;

key_kinds kind_of_key(value field);
/// The kinds that can mean the same in another type.
key_kinds rivals_of(key_kinds kind);

/// Whether one has only words and the other only numbers, or only booleans.
bool have_nothing_in_common(key_kinds one, key_kinds other);

/// The kinds of key that a task knows of.
class key_type_check {
 public:
  static option_help help();
  /// One that checks nothing.
  key_type_check() = default;
  /// With two `sides`, as a join has, only keys of different sides are compared.
  key_type_check(const options& component, const std::vector<expression>& key,
                 std::vector<std::string> sides = {""});
  /// One that is only for its summary(), and never throws.
  explicit key_type_check(std::size_t key_fields) : fields_(key_fields) {}

  /// Throws `fatal_error` if an earlier key was of a rival kind.
  void note(const key_reader& keys, std::size_t side = 0);

  key_kinds kinds(std::size_t field) const { return fields_.at(field).seen[0]; }
  /// The first keys may be strays, so what a side lacks means nothing until this holds or the input ends.
  bool has_had_many(std::size_t side = 0) const { return noted_.at(side) >= 10'000; }
  /// Throws `fatal_error` if one side has had only words and the other only numbers.
  void require_common_kind(bool input_ends) const;

  /// For each kind: the field, the side and the kind in a byte each, then an example as text.
  std::string summary() const;
  /// Throws as note() does.
  void merge(std::string_view summary);

 private:
  struct key_field {
    std::array<key_kinds, 2> seen{};
    std::string name;
    /// For each side, and the number of each bit: the first such value, in words.
    std::array<std::array<std::string, 5>, 2> examples{};
  };

  /// Settles most values without reading them.
  static bool is_nothing_new(value content, key_kinds seen) {
    if (content.is_number()) return (seen & number_key) != 0;
    if (content.type() != value::kind::text) return content.is_null();
    const std::string_view text = content.as_text();
    const bool is_date = text.size() > 7 && text[4] == '-' && text[7] == '-';
    if (!is_date && !text.empty() && text.front() <= '9') return (seen & numeral_key) != 0;
    return (seen & other_key) != 0 && (text.empty() || (text.back() | 0x20) != 'e');
  }
  void add_kind(std::size_t index, std::size_t side, key_kinds kind, std::string_view example);
  [[noreturn]] void refuse(const key_field& field, std::size_t side, key_kinds kind, key_kinds rival) const;

  std::vector<key_field> fields_;
  std::array<std::uint64_t, 2> noted_{};
  /// Empty if it compares nothing.
  std::vector<std::string> sides_;
};

/// An operation whose blueprint has partition_noting_types().
class key_checking_operation : public operation, public detail::key_summary_holder {
 public:
  explicit key_checking_operation(key_type_check check) : key_types_(std::move(check)) {}

  void merge_key_summary(std::string_view summary) final { key_types_.merge(summary); }
  std::string key_summary() const final { return key_types_.summary(); }

 protected:
  key_type_check key_types_;
};

decltype(blueprint::partition) partition_noting_types(const std::vector<expression>& key,
                                                      std::size_t side = 0);

}  // namespace meander::aggregate
