#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace meander::atmosphere {

/// One species at one level and time, in spherical harmonics.
struct spectral_field {
  std::string time;
  std::string species;
  std::int64_t level = 0;
  std::int64_t truncation = 0;
  std::vector<double> coefficients;
};

/// Decodes with ecCodes. Returns nothing, and leaves the numbers packed, if `is_wanted(species, level)` is
/// false. Throws `record_error` if the message is damaged, or not a triangular spectral field.
std::optional<spectral_field> decode_grib(std::string_view message,
                                          const std::function<bool(std::string_view, double)>& is_wanted);

}  // namespace meander::atmosphere
