#pragma once

#include <gmock/gmock.h>

#include <map>

#include <meander/parallel.hpp>
#include <meander/testing.hpp>

#include "apps/examples/flood/components.hpp"

namespace meander::flood {

using testing::ElementsAre;
using testing::HasSubstr;
using numbers = std::vector<double>;

struct problem {
  numbers lower;
  numbers diagonal;
  numbers upper;
  numbers rhs;
};
MEANDER_FIELDS(problem, lower, diagonal, upper, rhs)

struct answer {
  numbers x;
};
MEANDER_FIELDS(answer, x)

inline catalog plugin_types() {
  catalog types;
  registry adding(types);
  adding.add(tridiagonal_type());
  add_forecast_types(adding);
  return types;
}

/// Every row has these coefficients, and the right-hand side is random.
inline problem uniform_system(std::size_t size, double lower, double diagonal, double upper) {
  problem made{numbers(size, lower), numbers(size, diagonal), numbers(size, upper), numbers(size)};
  random_bits random(size);
  for (double& each : made.rhs) each = random.fraction() - 0.5;
  return made;
}

/// Runs one system through an operation of `tridiagonal`, with every part encoded as for another node.
class solver_rig : detail::partial_store {
 public:
  /// Stands for the farm where a degree is expected.
  static constexpr std::uint16_t whole = 0;

  explicit solver_rig(unsigned steps = 1)
      : design_(
            tridiagonal_type()
                .configure({"it", options::map().set("steps", options::scalar(std::to_string(steps))), {{}}})
                .module) {}

  /// Throws `record_error` if the system is refused.
  numbers solve(const problem& system, std::uint16_t degree) {
    const records_ptr rows = std::make_shared<typed_records<problem>>(std::vector{system});
    const auto code = design_->operations.at(degree == whole ? 0 : 1).make({.partials = this});
    const records_ptr solved =
        degree == whole ? in_farm(*code, rows)
                        : in_parts(static_cast<detail::data_parallel_operation&>(*code), rows, degree);
    return typed_view<answer>(solved.get()).rows()[0].x;
  }

  std::map<std::string, std::string> saved;
  /// The worker dies instead of making a save when this is zero.
  std::size_t saves_left = SIZE_MAX;

 private:
  void save(cause /*row*/, std::string name, std::string bytes) override {
    if (saves_left == 0) throw unavailable("the worker has died");
    --saves_left;
    saved[name] = std::move(bytes);
  }
  const std::string* find(cause /*row*/, const std::string& name) const override {
    return saved.contains(name) ? &saved.at(name) : nullptr;
  }

  static records_ptr in_farm(operation& code, const records_ptr& rows) {
    step_output out;
    code.process({.rows = rows}, out);
    if (!out.rejected.empty()) throw record_error(out.rejected[0].reason);
    return out.rows;
  }

  records_ptr in_parts(detail::data_parallel_operation& code, const records_ptr& rows, std::uint16_t degree) {
    detail::scattered_record cut = code.scatter(rows, 0, degree, this);
    const auto count = static_cast<std::uint16_t>(cut.parts.size());
    for (auto& part : cut.parts) {
      std::string bytes;
      part->encode(bytes);
      part = code.decode_part(bytes);
    }
    std::vector<std::string> halos(count);
    for (std::uint32_t round = 0; round < cut.rounds; ++round) {
      const std::vector<std::string> before = halos;
      for (std::uint16_t index = 0; index < count; ++index) {
        detail::halo_bytes heard;
        if (round > 0) {
          for (const std::uint16_t other : code.stencil({index, count}, round))
            heard[other] = before.at(other);
        }
        halos[index] = code.round(*cut.parts[index], {index, count}, round, heard, this);
      }
    }
    std::vector<std::string> results;
    results.reserve(count);
    for (const auto& part : cut.parts) results.push_back(code.result(*part));
    return code.gather(cut, results);
  }

  std::shared_ptr<const detail::module_design> design_;
};

}  // namespace meander::flood
