#include "model.hpp"

#include <numbers>

#include <meander/context.hpp>

#include "gaussian_grid.hpp"

namespace meander::atmosphere {

drifting_waves::drifting_waves(std::size_t truncation, std::size_t species,
                               const std::optional<spectral_field>& initial)
    : truncation_(truncation) {
  for (std::size_t angle = 0; angle < turn; ++angle)
    rotations_[angle] =
        std::complex<double>(std::polar(1.0L, 2 * std::numbers::pi_v<long double> * angle / turn));
  for (std::size_t each = 0; each < species; ++each)
    spectra_.push_back(initial ? resized(*initial) : invented(each));
}

std::vector<double> drifting_waves::coefficients(std::uint64_t step, std::size_t species,
                                                 std::size_t level) const {
  // In parts of a turn: 16 a step is about 10 m/s in the middle latitudes.
  const std::uint64_t wind = 16 + level / 2;
  const std::uint64_t head_start = 400 * species + 8 * level;
  std::vector<double> out(coefficient_count(truncation_));
  const std::complex<double>* wave = spectra_[species].data();
  double* next = out.data();
  for (std::size_t order = 0; order <= truncation_; ++order) {
    for (std::size_t degree = order; degree <= truncation_; ++degree, ++wave) {
      const std::uint64_t lag = degree < 8 ? 8 - degree : 0;
      const std::complex<double> by = rotations_[order * (head_start + step * (wind - lag)) % turn];
      *next++ = wave->real() * by.real() + wave->imag() * by.imag();
      *next++ = wave->imag() * by.real() - wave->real() * by.imag();
    }
  }
  return out;
}

/// A mean of 100, highest at the equator, with eddies that weaken with their degree.
std::vector<std::complex<double>> drifting_waves::invented(std::size_t species) const {
  random_bits random(species);
  std::vector<std::complex<double>> spectrum;
  for (std::size_t order = 0; order <= truncation_; ++order) {
    for (std::size_t degree = order; degree <= truncation_; ++degree) {
      const double size = 40 * random.fraction() / static_cast<double>(12 + degree * degree);
      const std::complex<double> wave = size * rotations_[random() % turn];
      spectrum.push_back(order == 0 ? wave.real() : wave);
    }
  }
  spectrum[0] = 100;
  if (truncation_ >= 2) spectrum[2] = -10;
  return spectrum;
}

std::vector<std::complex<double>> drifting_waves::resized(const spectral_field& field) const {
  const auto given = static_cast<std::size_t>(field.truncation);
  std::vector<std::complex<double>> spectrum;
  for (std::size_t order = 0; order <= truncation_; ++order) {
    for (std::size_t degree = order; degree <= truncation_; ++degree) {
      std::complex<double>& wave = spectrum.emplace_back();
      if (degree > given) continue;
      const std::size_t at = order * (2 * given + 3 - order) + 2 * (degree - order);
      wave = {field.coefficients[at], field.coefficients[at + 1]};
    }
  }
  return spectrum;
}

}  // namespace meander::atmosphere
