#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "grib_message.hpp"

namespace meander::atmosphere {

/// Stands in for a transport model: smooth fields whose waves drift east with a wind that grows with the
/// level, the longest ones slowest, as Rossby waves do. It predicts nothing. Any field can be made without
/// those before it.
class drifting_waves {
 public:
  /// With `initial`, every species starts as that field, cut or padded to the truncation.
  drifting_waves(std::size_t truncation, std::size_t species, const std::optional<spectral_field>& initial);

  /// All three count from 0.
  std::vector<double> coefficients(std::uint64_t step, std::size_t species, std::size_t level) const;

 private:
  /// Angles are whole numbers of these, so that no machine's sine can differ.
  static constexpr std::size_t turn = 4096;

  std::vector<std::complex<double>> invented(std::size_t species) const;
  std::vector<std::complex<double>> resized(const spectral_field& field) const;

  std::size_t truncation_;
  std::array<std::complex<double>, turn> rotations_;
  /// For each species, its coefficients at first.
  std::vector<std::vector<std::complex<double>>> spectra_;
};

}  // namespace meander::atmosphere
