#include "linear_system.hpp"

#include <string>

#include <meander/error.hpp>

namespace meander::flood {

void refuse_singular() {
  throw record_error("the system is singular, or so nearly that its solution would be mostly rounding error");
}

void refuse_solution(with_probe unknown) {
  if (std::abs(unknown.probe) < highest_condition)
    throw record_error("the solution is too large for a double");
  refuse_singular();
}

void refuse_row(const system_rows& rows, std::size_t row) {
  const std::size_t index = rows.first + row;
  const char* array = index > 0 && !std::isfinite(rows.lower[row]) ? "lower"
                      : !std::isfinite(rows.diagonal[row])         ? "diagonal"
                      : !std::isfinite(rows.rhs[row])              ? "rhs"
                                                                   : "upper";
  throw record_error("'" + std::string(array) + "[" + std::to_string(index) + "]' is not finite");
}

}  // namespace meander::flood
