#pragma once

// Values as keys: byte strings that sort as the values do. Every comparison with a literal, every IN list and
// every prefix is then a set of intervals of keys, and AND, OR, NOT and covering are operations on sets.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <meander/value.hpp>

namespace meander::matching {

/// A key's first byte. Only values of one family can be compared.
enum class family : char { null = 1, boolean, number, text, compound, failed };

/// Replaces `key`. Two numbers have the same key exactly if they are equal.
void write_key(value content, std::string& key);
std::string key_of(value content);

/// The lowest key of a family.
inline std::string start_of(family kind) {
  return std::string(1, static_cast<char>(kind));
}

/// The first eight bytes. A greater key never has a lesser rank.
std::uint64_t rank_of(std::string_view key);

/// The keys from `low` up to, and without, `high`.
struct interval {
  std::string_view low;
  std::string_view high;

  bool is_single() const {
    return high.size() == low.size() + 1 && high.back() == '\0' && high.starts_with(low);
  }
};

class key_set {
 public:
  key_set() = default;
  /// Empty unless `low` is less than `high`.
  key_set(std::string low, std::string high);
  static key_set of(std::vector<std::string> keys);
  /// All that the key can be compared with.
  static key_set family_of(std::string_view key);
  /// The next key there can be.
  static std::string after(const std::string& key) { return key + '\0'; }

  /// The intervals are in order, and none touches the next.
  std::size_t size() const { return edges_.size() / 2; }
  bool empty() const { return edges_.empty(); }
  interval operator[](std::size_t index) const { return {edges_[2 * index], edges_[2 * index + 1]}; }

  bool contains(std::string_view key) const;
  bool contains(const key_set& other) const;

  friend key_set operator&(const key_set& left, const key_set& right);
  friend key_set operator|(const key_set& left, const key_set& right);
  friend key_set operator-(const key_set& left, const key_set& right);

 private:
  std::size_t edges_up_to(std::string_view key) const;
  static key_set combine(const key_set& left, const key_set& right, bool (*keeps)(bool, bool));

  /// Strictly rising. The set begins at the first, ends at the second, begins again at the third.
  std::vector<std::string> edges_;
};

}  // namespace meander::matching
