#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace meander {

/// How many lines a reader may take, and the byte from which it may begin none.
struct line_quota {
  std::size_t lines = 0;
  std::size_t bytes = 0;
};

/// Text whose lines may be read in a quick way.
struct plain_text {
  std::string_view bytes;
  /// Otherwise only lines of ASCII are right as they stand.
  bool is_utf8 = true;
};

using byte_lanes [[gnu::vector_size(16)]] = char;

inline std::uint64_t high_bits(byte_lanes bytes) {
#ifdef __x86_64__
  return static_cast<std::uint64_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(bytes)));
#else
  // The product gathers a word's eight high bits in its top byte.
  const auto gather = [](std::uint64_t word) {
    return (word & 0x8080808080808080) * 0x0002040810204081 >> 56;
  };
  const auto words = std::bit_cast<std::array<std::uint64_t, 2> >(bytes);
  return gather(words[0]) | gather(words[1]) << 8;
#endif
}

/// A bit for each of 16 bytes that is the wanted one.
inline std::uint64_t find_among_16(const char* text, char wanted) {
  byte_lanes bytes;
  std::memcpy(&bytes, text, sizeof bytes);
  return high_bits(byte_lanes(bytes == wanted));
}

/// Finds the stops of a text, such as its line ends, delimiters and quotes, 64 bytes at a time. A reader then
/// steps from one to the next, with no branch on the length of a cell.
class stop_index {
 public:
  static constexpr std::size_t most_bytes = 16 << 10;

  /// AVX-512 is used if it is allowed and the processor has it.
  stop_index(char newline, char second, char third, bool allows_avx512 = true);

  /// The offsets of the stops in the text's start, which becomes window(). Valid until the next call.
  std::span<const std::uint16_t> find(std::string_view text);
  std::string_view window() const { return window_; }
  bool is_ascii() const { return is_ascii_; }
  /// Says how much of the window was of use. The next is the smaller for it, so that text of which few lines
  /// are plain is not searched again and again.
  void took(std::size_t bytes);

 private:
  std::array<char, 3> wanted_;
  bool uses_avx512_;
  std::size_t reach_ = most_bytes;
  std::string_view window_;
  bool is_ascii_ = true;
  /// With room for a whole vector after the last.
  std::array<std::uint16_t, most_bytes + 64> stops_;
};

}  // namespace meander
