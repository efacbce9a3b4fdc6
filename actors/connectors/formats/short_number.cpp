#include "actors/connectors/formats/short_number.hpp"

#include <algorithm>
#include <type_traits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace meander {
namespace {

#ifdef __x86_64__
bool can_read_eight_numbers() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512cd");
}

/// The steps of read_short_number(), for eight cells at a time. Here a minus sign counts among the eight
/// characters.
template <class Number>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512cd")]] std::size_t read_eight_at_a_time(
    cell_column cells, char decimal_mark, std::span<Number> numbers) {
  using words [[gnu::vector_size(64)]] = std::uint64_t;
  using reals [[gnu::vector_size(64)]] = double;
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  constexpr std::size_t lanes = 8;
  const auto mark = static_cast<std::uint64_t>(static_cast<unsigned char>(decimal_mark));
  // A loop of plain loads is quicker than the instruction that gathers.
  constexpr std::size_t most_gathered = 64;
  std::array<std::uint64_t, most_gathered> gathered_words;
  std::array<std::uint64_t, most_gathered> gathered_sizes;
  const std::size_t end = numbers.size() - numbers.size() % lanes;
  std::size_t row = 0;
  for (; row < end; row += lanes) {
    const std::size_t at = row % most_gathered;
    for (std::size_t each = 0; at == 0 && each < std::min(most_gathered, end - row); ++each) {
      const cell_span cell = cells.first[(row + each) * cells.stride];
      std::memcpy(&gathered_words[each], cells.text + cell.start, sizeof(std::uint64_t));
      gathered_sizes[each] = cell.size;
    }
    auto word = words(_mm512_loadu_si512(&gathered_words[at]));
    const auto signed_size = words(_mm512_loadu_si512(&gathered_sizes[at]));
    const auto negative = (word & 0xff) == '-';
    const words size = signed_size + words(negative);
    word = negative ? word >> 8 : word;
    // Not 0 in the lane of a cell that is anything else.
    words misfit = (signed_size - 1) >> 3 | (size - 1) >> 3;
    const words after_zero = (word >> 8 & 0xff) ^ mark;
    misfit |= (word & 0xff) == '0' ? (size > 1 ? after_zero : words{}) : words{};

    word = (word ^ each_byte * '0') << ((8 - size) * 8 & 63);
    const words others = ((word + each_byte * (0x80 - 10)) | word) & each_byte << 7;
    if constexpr (std::is_same_v<Number, double>) {
      misfit |= (others & (others - 1)) | others >> 63 |
                ((word ^ each_byte * (mark ^ '0')) & ((others << 1) - (others >> 7)));
      word = others != 0 ? (word & (0 - (others << 1))) | (word & ((others >> 7) - 1)) << 8 : word;
    } else {
      misfit |= others;
    }
    word = words(_mm512_madd_epi16(_mm512_maddubs_epi16(__m512i(word), _mm512_set1_epi16(0x010a)),
                                   _mm512_set1_epi32(0x00010064)));
    const words digits = (word & 0xffff) * 10'000 + (word >> 32);
    if constexpr (std::is_same_v<Number, double>) {
      const words places = words(_mm512_maskz_lzcnt_epi64(0xff, __m512i(others))) / 8;
      // Without a mark it is 8, which wraps round.
      const reals units =
          _mm512_maskz_permutexvar_pd(0xff, __m512i(places), reals{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7});
      const reals magnitude = _mm512_maskz_cvtepi64_pd(0xff, __m512i(digits)) / units;
      const reals result = (words(negative) & (digits | others)) != 0 ? -magnitude : magnitude;
      std::memcpy(&numbers[row], &result, sizeof result);
    } else {
      const words result = negative ? 0 - digits : digits;
      std::memcpy(&numbers[row], &result, sizeof result);
    }
    if (const unsigned failed = _mm512_test_epi64_mask(__m512i(misfit), __m512i(misfit)); failed != 0)
      return row + static_cast<std::size_t>(__builtin_ctz(failed));
  }
  return row;
}
#endif

template <class Number>
std::size_t read_run(cell_column cells, char decimal_mark, std::span<Number> numbers) {
  constexpr bool is_real = std::is_same_v<Number, double>;
  std::size_t row = 0;
#ifdef __x86_64__
  // Not for a run that ends at once, as among long numbers or nulls.
  if (!numbers.empty() && cells.first->size - 1 < 8 && can_read_eight_numbers())
    row = read_eight_at_a_time(cells, decimal_mark, numbers);
#endif
  for (; row < numbers.size(); ++row) {
    const cell_span cell = cells.first[row * cells.stride];
    const value number = read_short_number<is_real>({cells.text + cell.start, cell.size}, decimal_mark);
    if (number.is_null()) break;
    if constexpr (is_real) {
      numbers[row] = number.as_real();
    } else {
      numbers[row] = number.as_integer();
    }
  }
  return row;
}

}  // namespace

std::size_t read_short_numbers(cell_column cells, char decimal_mark, std::span<std::int64_t> numbers) {
  return read_run(cells, decimal_mark, numbers);
}

std::size_t read_short_numbers(cell_column cells, char decimal_mark, std::span<double> numbers) {
  return read_run(cells, decimal_mark, numbers);
}

}  // namespace meander
