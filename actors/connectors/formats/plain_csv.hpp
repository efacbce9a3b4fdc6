#pragma once

// Inline, so that a loop over lines spreads the characters that it looks for over a register only once.

#include <array>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "actors/connectors/formats/framing.hpp"

namespace meander {

inline constexpr std::size_t stop_block_bytes = 64;

/// A bit for each of 64 bytes that is one of the three, or is beyond ASCII.
[[gnu::always_inline]] inline std::uint64_t find_stops(const char* block, char one, char two, char three) {
  using lanes [[gnu::vector_size(16)]] = char;
  std::uint64_t stops = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < stop_block_bytes; at += sizeof(lanes)) {
    lanes bytes;
    std::memcpy(&bytes, block + at, sizeof bytes);
    bytes |= lanes((bytes == one) | (bytes == two) | (bytes == three));
#ifdef __SSE2__
    const auto high_bits = static_cast<std::uint64_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(bytes)));
#else
    // The product gathers a word's eight high bits in its top byte.
    const auto gather = [](std::uint64_t word) {
      return (word & 0x8080808080808080) * 0x0002040810204081 >> 56;
    };
    const auto words = std::bit_cast<std::array<std::uint64_t, 2> >(bytes);
    const std::uint64_t high_bits = gather(words[0]) | gather(words[1]) << 8;
#endif
    stops |= high_bits << at;
  }
  return stops;
}

/// The quick way for most CSV: a whole line of ASCII without quotes or padding, with as many cells as `cells`
/// has room for. For any other the size is 0.
[[gnu::always_inline]] inline frame frame_plain_csv(std::string_view text, char newline, csv_dialect dialect,
                                                    std::span<csv_cell> cells) {
  const char delimiter = dialect.delimiter;
  const char quote = dialect.quoting.quote;
  auto cell = cells.begin();
  std::size_t start = 0;
  for (std::size_t base = 0; base < text.size(); base += stop_block_bytes) {
    std::uint64_t stops = 0;
    if (const std::size_t left = text.size() - base; left >= stop_block_bytes) {
      stops = find_stops(text.data() + base, delimiter, newline, quote);
    } else {
      std::array<char, stop_block_bytes> padded{};
      text.copy(padded.data(), left, base);
      stops = find_stops(padded.data(), delimiter, newline, quote) & ((std::uint64_t{1} << left) - 1);
    }
    for (; stops != 0; stops &= stops - 1) {
      const std::size_t at = base + static_cast<std::size_t>(std::countr_zero(stops));
      const bool is_last = cell + 1 == cells.end();
      if (text[at] != (is_last ? newline : delimiter) || static_cast<unsigned char>(text[at]) >= 0x80)
        return {};
      std::size_t end = at;
      while (is_last && end > start && text[end - 1] == '\r') --end;
      *cell++ = {{text.data() + start, end - start}};
      if (is_last) return {{text.data(), end}, at + 1};
      start = at + 1;
    }
  }
  return {};
}

}  // namespace meander
