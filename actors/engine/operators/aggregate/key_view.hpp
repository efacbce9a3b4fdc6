#pragma once

// A key's bytes in two words. Up to 15 lie in the words themselves, so that most keys are copied and compared
// without a call or a pointer to follow.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include <meander/detail/keys.hpp>

namespace meander::aggregate {

/// Points to a long key's bytes, and does not own them.
class key_view {
 public:
  /// How much from_padded() reads.
  static constexpr std::size_t padded_bytes = 16;

  key_view() = default;
  explicit key_view(std::string_view bytes) {
    std::array<char, padded_bytes> padded{};
    const bool is_short = bytes.size() < padded_bytes;
    if (is_short) bytes.copy(padded.data(), bytes.size());
    *this = from_padded(is_short ? padded.data() : bytes.data(), bytes.size());
  }
  [[gnu::always_inline]] static key_view from_padded(const char* bytes, std::size_t size) {
    key_view made;
    if (size >= padded_bytes) {
      made.words_ = {std::bit_cast<std::uint64_t>(bytes), size | long_mark};
      return made;
    }
    __uint128_t both = 0;
    std::memcpy(&both, bytes, sizeof both);
    both &= (__uint128_t{1} << 8 * size) - 1;
    made.words_ = {static_cast<std::uint64_t>(both), static_cast<std::uint64_t>(both >> 64) | size << 56};
    return made;
  }

  /// Those of a short key lie in this object.
  std::string_view bytes() const {
    if (is_long()) return {std::bit_cast<const char*>(words_[0]), words_[1] ^ long_mark};
    return {reinterpret_cast<const char*>(words_.data()), words_[1] >> 56};
  }
  /// The stable_hash() of the bytes.
  std::uint64_t hash() const;

  [[gnu::always_inline]] friend bool operator==(const key_view& one, const key_view& other) {
    return one.words_[1] == other.words_[1] &&
           (one.words_[0] == other.words_[0] || (one.is_long() && one.compare_bytes(other) == 0));
  }
  /// As their bytes. Short keys are padded with zeros, and then the size puts a prefix first.
  [[gnu::always_inline]] friend bool operator<(const key_view& one, const key_view& other) {
    if (one.is_long() || other.is_long()) return one.compare_bytes(other) < 0;
    const std::size_t word = one.words_[0] == other.words_[0] ? 1 : 0;
    return __builtin_bswap64(one.words_[word]) < __builtin_bswap64(other.words_[word]);
  }

 protected:
  bool is_long() const { return words_[1] >= long_mark; }

 private:
  /// Apart, so that the comparison of short keys is small enough to inline.
  [[gnu::noinline, gnu::pure]] int compare_bytes(const key_view& other) const {
    return bytes().compare(other.bytes());
  }

  static_assert(std::endian::native == std::endian::little);
  static constexpr std::uint64_t long_mark = std::uint64_t{1} << 63;

  /// The bytes, with their number in the last. Or an address, then a size and `long_mark`.
  std::array<std::uint64_t, 2> words_{};
};

/// Owns its bytes.
class stored_key : public key_view {
 public:
  stored_key() = default;
  [[gnu::always_inline]] explicit stored_key(const key_view& key) : key_view(key) {
    if (is_long()) copy_bytes();
  }
  stored_key(const stored_key& other) : stored_key(static_cast<const key_view&>(other)) {}
  stored_key(stored_key&& other) noexcept : key_view(std::exchange(other.view(), {})) {}
  stored_key& operator=(const stored_key& other) { return *this = stored_key(other); }
  stored_key& operator=(stored_key&& other) noexcept {
    std::swap(view(), other.view());
    return *this;
  }
  [[gnu::always_inline]] ~stored_key() {
    if (is_long()) delete[] bytes().data();
  }

 private:
  key_view& view() { return *this; }
  void copy_bytes() {
    char* const copy = new char[bytes().size()];
    view() = from_padded(copy, bytes().copy(copy, bytes().size()));
  }
};

}  // namespace meander::aggregate

/// It is saved as a std::string of its bytes would be.
template <>
struct meander::detail::key_traits<meander::aggregate::stored_key> {
  static std::uint64_t hash(const aggregate::key_view& key) { return key.hash(); }
  static void append(std::string& out, const aggregate::key_view& key) { out += key.bytes(); }
  static aggregate::stored_key take(std::string_view& bytes) {
    return aggregate::stored_key(aggregate::key_view(std::exchange(bytes, {})));
  }
};
