#include "legendre.hpp"

#include <cmath>

namespace meander::atmosphere {
namespace {

constexpr double rescaling = 0x1p-400;

/// The recurrence over n at one latitude. Near a pole P(m, m) is too small for a double at high orders, yet
/// later terms grow to matter. So until then the terms are kept too large by `rescalings` factors.
struct recurrence {
  double sine = 0;
  double before = 0;
  double now = 0;
  int rescalings = 0;

  double value() const { return rescalings == 0 ? now : 0; }

  void advance(double lower_weight, double upper_reciprocal) {
    const double next = (sine * now - lower_weight * before) * upper_reciprocal;
    before = now;
    now = next;
    if (rescalings > 0 && std::abs(now) > 1) {
      before *= rescaling;
      now *= rescaling;
      --rescalings;
    }
  }
};

/// Starts at P(m, m) = `norm` * cos(latitude)^m.
recurrence start_recurrence(std::size_t order, long double norm, long double sine) {
  const long double cosine = std::sqrt((1 - sine) * (1 + sine));
  const long double exponent = std::log2(norm) + order * std::log2(cosine);
  const int step = -std::ilogb(rescaling);
  const int rescalings = exponent < 0 ? static_cast<int>(-exponent / step) : 0;
  return {.sine = static_cast<double>(sine),
          .now = static_cast<double>(std::exp2(exponent + rescalings * step)),
          .rescalings = rescalings};
}

/// sin(latitude) P(n, m) = weight(n + 1) P(n + 1, m) + weight(n) P(n - 1, m).
double weight(std::size_t degree, std::size_t order) {
  return std::sqrt(static_cast<double>(degree * degree - order * order) /
                   std::abs(4 * static_cast<double>(degree * degree) - 1));
}

}  // namespace

void legendre_functions(std::size_t order, std::size_t truncation, std::span<const long double> sines,
                        std::vector<double>& out) {
  long double norm_squared = 1;
  for (std::size_t m = 1; m <= order; ++m) norm_squared *= (2.0L * m + 1) / (2.0L * m);
  std::vector<recurrence> terms;
  terms.reserve(sines.size());
  for (const long double sine : sines)
    terms.push_back(start_recurrence(order, std::sqrt(norm_squared), sine));

  out.resize((truncation - order + 1) * sines.size());
  double* next = out.data();
  for (std::size_t degree = order; degree <= truncation; ++degree) {
    const double lower_weight = weight(degree, order);
    const double upper_reciprocal = 1 / weight(degree + 1, order);
    for (recurrence& term : terms) {
      *next++ = term.value();
      term.advance(lower_weight, upper_reciprocal);
    }
  }
}

}  // namespace meander::atmosphere
