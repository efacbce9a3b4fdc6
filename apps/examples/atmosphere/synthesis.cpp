#include "synthesis.hpp"

#include <fftw3.h>

#include <algorithm>
#include <mutex>

#include <meander/error.hpp>

#include "legendre.hpp"

// BLAS's own entry, since its C wrapper writes to global variables. The last two are the letters' lengths.
extern "C" void dgemm_(  // NOLINT(readability-identifier-naming)
    const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
    const double* alpha, const double* a, const int* lda, const double* b, const int* ldb, const double* beta,
    double* c, const int* ldc, std::size_t, std::size_t);

/// BLAS lets its caller replace this handler of wrong arguments. Its own cannot be linked into a plug-in.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void xerbla_(const char* /*routine*/, const int* argument, std::size_t) {
  throw meander::fatal_error("BLAS refused its argument " + std::to_string(*argument));
}

namespace meander::atmosphere {
namespace {

/// `sums` (height x 2) = `functions` (height x terms) times complex `coefficients`, of which it takes every
/// other.
void multiply_alternate(const double* functions, int height, int terms, int column_step,
                        const double* coefficients, double* sums) {
  const int parts = 2;
  const int coefficient_step = 2 * parts;
  const double one = 1;
  const double zero = 0;
  dgemm_("N", "T", &height, &parts, &terms, &one, functions, &column_step, coefficients, &coefficient_step,
         &zero, sums, &height, 1, 1);
}

/// Of FFTW's functions, only fftw_execute() may run in several threads.
std::mutex planner_mutex;

void destroy_plan(fftw_plan plan) {
  const std::lock_guard planning(planner_mutex);
  fftw_destroy_plan(plan);
}

fftw_plan make_plan(std::vector<double>& waves, std::vector<double>& row) {
  const std::lock_guard planning(planner_mutex);
  // A plan that is measured, or that depends on the processor or on addresses, would round differently
  // when a step is replayed.
  constexpr unsigned repeatable = FFTW_ESTIMATE | FFTW_UNALIGNED | FFTW_NO_SIMD;
  fftw_plan plan = fftw_plan_dft_c2r_1d(
      static_cast<int>(row.size()), reinterpret_cast<fftw_complex*>(waves.data()), row.data(), repeatable);
  if (plan == nullptr) throw fatal_error("FFTW has no plan for rows of " + std::to_string(row.size()));
  return plan;
}

}  // namespace

synthesis::synthesis(std::size_t truncation, std::size_t table_bytes)
    : truncation_(truncation),
      grid_(gaussian_grid::rows_for_truncation(truncation)),
      waves_(grid_.columns() + 2),
      row_(grid_.columns()),
      plan_(make_plan(waves_, row_), destroy_plan) {
  if (coefficient_count(truncation) / 2 * grid_.sines().size() * sizeof(double) > table_bytes) return;
  for (std::size_t order = 0; order <= truncation; ++order)
    legendre_functions(order, truncation, grid_.sines(), tables_.emplace_back());
}

void synthesis::run(std::span<const double> coefficients, std::span<const std::size_t> rows,
                    const row_taker& take) {
  if (rows.empty()) return;
  const auto [first, last] = std::ranges::minmax(rows, {}, [this](std::size_t row) { return northern(row); });
  const band needed{northern(first), northern(last) - northern(first) + 1};

  sums_.resize((truncation_ + 1) * 4 * needed.size);
  const double* of_order = coefficients.data();
  for (std::size_t order = 0; order <= truncation_; ++order) {
    sum_over_degrees(order, of_order, needed);
    of_order += 2 * (truncation_ - order + 1);
  }
  for (const std::size_t row : rows) {
    sum_over_orders(row, needed);
    take(row_);
  }
}

std::size_t synthesis::northern(std::size_t row) const {
  return std::min(row, grid_.rows() - 1 - row);
}

void synthesis::sum_over_degrees(std::size_t order, const double* coefficients, band rows) {
  const bool is_kept = !tables_.empty();
  if (!is_kept) {
    legendre_functions(order, truncation_, std::span(grid_.sines()).subspan(rows.first, rows.size),
                       passing_table_);
  }
  const double* functions = is_kept ? tables_[order].data() + rows.first : passing_table_.data();
  const auto per_degree = static_cast<int>(is_kept ? grid_.sines().size() : rows.size);
  const auto height = static_cast<int>(rows.size);

  // Every other degree is even about the equator, so each product takes every other column.
  for (int parity = 0; parity < 2; ++parity) {
    const int degrees = static_cast<int>(truncation_ - order + 2 - parity) / 2;
    double* sums = &sums_[(2 * order + parity) * 2 * rows.size];
    if (degrees == 0) {
      std::fill_n(sums, 2 * rows.size, 0.0);
      continue;
    }
    multiply_alternate(functions + parity * per_degree, height, degrees, 2 * per_degree,
                       coefficients + 2 * parity, sums);
  }
}

void synthesis::sum_over_orders(std::size_t row, band rows) {
  const double odd_sign = row == northern(row) ? 1 : -1;
  for (std::size_t order = 0; order <= truncation_; ++order) {
    const double* sums = &sums_[order * 4 * rows.size + northern(row) - rows.first];
    waves_[2 * order] = sums[0] + odd_sign * sums[2 * rows.size];
    waves_[2 * order + 1] = sums[rows.size] + odd_sign * sums[3 * rows.size];
  }
  // The transform overwrites its input.
  std::fill(waves_.begin() + static_cast<std::ptrdiff_t>(2 * (truncation_ + 1)), waves_.end(), 0.0);
  fftw_execute(plan_.get());
}

}  // namespace meander::atmosphere
