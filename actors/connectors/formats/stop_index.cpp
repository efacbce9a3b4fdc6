#include "actors/connectors/formats/stop_index.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace meander {
namespace {

constexpr std::size_t stop_block_bytes = 64;

struct found_stops {
  std::uint16_t* end;
  bool is_ascii;
};

/// A bit for each byte of a block that lies within the text.
std::uint64_t bytes_within(std::size_t left) {
  return left >= stop_block_bytes ? ~std::uint64_t{0} : (std::uint64_t{1} << left) - 1;
}

found_stops find_stops(std::string_view text, std::array<char, 3> wanted, std::uint16_t* next) {
  byte_lanes all{};
  std::array<char, stop_block_bytes> padded{};
  for (std::size_t base = 0; base < text.size(); base += stop_block_bytes) {
    const std::size_t left = text.size() - base;
    if (left < stop_block_bytes) text.copy(padded.data(), left, base);
    const char* const block = left < stop_block_bytes ? padded.data() : text.data() + base;
    std::uint64_t stops = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < stop_block_bytes; at += sizeof(byte_lanes)) {
      byte_lanes bytes;
      std::memcpy(&bytes, block + at, sizeof bytes);
      all |= bytes;
      stops |= high_bits(byte_lanes((bytes == wanted[0]) | (bytes == wanted[1]) | (bytes == wanted[2])))
               << at;
    }
    for (stops &= bytes_within(left); stops != 0; stops &= stops - 1)
      *next++ = static_cast<std::uint16_t>(base + static_cast<std::size_t>(std::countr_zero(stops)));
  }
  return {next, high_bits(all) == 0};
}

#ifdef __x86_64__
/// Packs the offsets of a block's stops with one instruction.
[[gnu::target("avx512f,avx512bw,avx512vbmi2,popcnt")]] found_stops find_stops_with_avx512(
    std::string_view text, std::array<char, 3> wanted, std::uint16_t* next) {
  using wide_bytes [[gnu::vector_size(64)]] = std::uint8_t;
  using offset_lanes [[gnu::vector_size(32)]] = std::uint16_t;
  wide_bytes lanes{};
  for (std::uint8_t lane = 0; lane < stop_block_bytes; ++lane) lanes[lane] = lane;
  offset_lanes bases{};
  const __m512i first = _mm512_set1_epi8(wanted[0]);
  const __m512i second = _mm512_set1_epi8(wanted[1]);
  const __m512i third = _mm512_set1_epi8(wanted[2]);
  __m512i all = _mm512_setzero_si512();
  for (std::size_t base = 0; base < text.size(); base += stop_block_bytes, bases += stop_block_bytes) {
    // The text was mostly read by another core.
    __builtin_prefetch(text.data() + std::min(base + 1024, text.size()));
    const std::uint64_t within = bytes_within(text.size() - base);
    const __m512i bytes = _mm512_maskz_loadu_epi8(within, text.data() + base);
    all |= bytes;
    const std::uint64_t stops =
        within & (_mm512_cmpeq_epi8_mask(bytes, first) | _mm512_cmpeq_epi8_mask(bytes, second) |
                  _mm512_cmpeq_epi8_mask(bytes, third));
    __m512i packed = _mm512_mask_compress_epi8(bytes, stops, __m512i(lanes));
    std::uint16_t* const end = next + __builtin_popcountll(stops);
    // Sixteen at a time, which is mostly all.
    do {
      const auto offsets =
          offset_lanes(_mm256_cvtepu8_epi16(_mm512_maskz_extracti32x4_epi32(0xf, packed, 0))) + bases;
      std::memcpy(next, &offsets, sizeof offsets);
      packed = _mm512_mask_alignr_epi64(packed, 0xff, packed, packed, 2);
      next += 16;
    } while (next < end);
    next = end;
  }
  return {next, _mm512_movepi8_mask(all) == 0};
}

bool can_pack_stops() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2");
}
#else
constexpr auto find_stops_with_avx512 = find_stops;

bool can_pack_stops() {
  return false;
}
#endif

}  // namespace

stop_index::stop_index(char newline, char second, char third, bool allows_avx512)
    : wanted_{newline, second, third}, uses_avx512_(allows_avx512 && can_pack_stops()) {}

std::span<const std::uint16_t> stop_index::find(std::string_view text) {
  window_ = text.substr(0, reach_);
  const found_stops found = uses_avx512_ ? find_stops_with_avx512(window_, wanted_, stops_.data())
                                         : find_stops(window_, wanted_, stops_.data());
  is_ascii_ = found.is_ascii;
  return {stops_.data(), found.end};
}

void stop_index::took(std::size_t bytes) {
  constexpr std::size_t least_bytes = 256;
  const bool was_too_short = bytes == 0 && window_.find(wanted_[0]) == std::string_view::npos;
  reach_ = std::clamp(2 * (was_too_short ? reach_ : bytes), least_bytes, most_bytes);
}

}  // namespace meander
