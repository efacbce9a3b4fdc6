#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace meander::atmosphere {

/// Writes the associated Legendre functions P(n, order) for n = order, ..., truncation at each of the sines,
/// all those of one n together. Half the integral of each one's square is 1, and none has the
/// Condon-Shortley sign. A value does not depend on which other sines are given.
void legendre_functions(std::size_t order, std::size_t truncation, std::span<const long double> sines,
                        std::vector<double>& out);

}  // namespace meander::atmosphere
