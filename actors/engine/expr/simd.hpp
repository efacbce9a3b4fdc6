#pragma once

// Loops that the compiler turns into SIMD code, once for any processor and once for AVX-512, which is the
// first to multiply and convert 64-bit integers. The choice is made at run time, and changes no result.

#include <cstddef>

namespace meander::simd {

#ifdef __x86_64__
inline bool has_avx512() {
  static const bool has = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw");
  return has;
}

template <class Loop>
[[gnu::target("avx512f,avx512dq,avx512vl,avx512bw"), gnu::flatten]] auto run_with_avx512(Loop loop) {
  return loop();
}
#endif

/// `loop()` has a `#pragma omp simd`, and captures by value.
template <class Loop>
[[gnu::flatten]] auto run(Loop loop) {
#ifdef __x86_64__
  if (has_avx512()) return run_with_avx512(loop);
#endif
  return loop();
}

/// `results` may be an array that `result_at(row)` reads, but only at that row.
template <class Cell>
void fill(Cell* results, std::size_t count, auto result_at) {
  run([=] {
#pragma omp simd
    for (std::size_t row = 0; row < count; ++row) results[row] = result_at(row);
  });
}

bool any(std::size_t count, auto holds_at) {
  return run([=] {
    std::size_t found = 0;
#pragma omp simd reduction(| : found)
    for (std::size_t row = 0; row < count; ++row) found |= holds_at(row) ? 1 : 0;
    return found != 0;
  });
}

}  // namespace meander::simd
