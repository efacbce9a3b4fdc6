#include <cmath>
#include <limits>

#include "tests/unit/apps/examples/flood/fixtures.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void dgtsv_(const int* n, const int* sides, double* lower, double* diagonal, double* upper,
                       double* rhs, const int* rhs_step, int* info);
extern "C" void dgtcon_(const char* norm_name, const int* n, const double* lower, const double* diagonal,
                        const double* upper, const double* upper2, const int* pivots, const double* norm,
                        double* reciprocal, double* work, int* integer_work, int* info, std::size_t);
extern "C" void dgttrf_(const int* n, double* lower, double* diagonal, double* upper, double* upper2,
                        int* pivots, int* info);
// NOLINTEND(readability-identifier-naming)

namespace meander::flood {
namespace {

constexpr std::uint16_t whole = solver_rig::whole;

double largest(const numbers& all) {
  double most = 0;
  for (const double each : all) most = std::max(most, std::abs(each));
  return most;
}

double distance(numbers first, const numbers& second) {
  if (first.size() != second.size()) return INFINITY;
  for (std::size_t i = 0; i < first.size(); ++i) first[i] -= second[i];
  return largest(first);
}

numbers by_dgtsv(problem system) {
  const int size = static_cast<int>(system.rhs.size());
  const int one = 1;
  int info = 0;
  dgtsv_(&size, &one, system.lower.data() + 1, system.diagonal.data(), system.upper.data(), system.rhs.data(),
         &size, &info);
  EXPECT_EQ(info, 0);
  return system.rhs;
}

/// LAPACK's estimate.
double condition_of(problem system) {
  const int size = static_cast<int>(system.rhs.size());
  const double norm = largest(system.lower) + largest(system.diagonal) + largest(system.upper);
  numbers upper2(size);
  numbers work(2 * size);
  std::vector<int> pivots(size);
  std::vector<int> integer_work(size);
  double reciprocal = 0;
  int info = 0;
  dgttrf_(&size, system.lower.data() + 1, system.diagonal.data(), system.upper.data(), upper2.data(),
          pivots.data(), &info);
  dgtcon_("I", &size, system.lower.data() + 1, system.diagonal.data(), system.upper.data(), upper2.data(),
          pivots.data(), &norm, &reciprocal, work.data(), integer_work.data(), &info, 1);
  return 1 / reciprocal;
}

void expect_as_dgtsv(const problem& system, std::initializer_list<std::uint16_t> degrees) {
  const numbers expected = by_dgtsv(system);
  const double tolerance =
      4 * std::numeric_limits<double>::epsilon() * condition_of(system) * largest(expected);
  for (const std::uint16_t degree : degrees) {
    EXPECT_LE(distance(solver_rig().solve(system, degree), expected), tolerance)
        << "n = " << expected.size() << ", degree " << degree;
  }
}

/// Without `dominance`, about half of the rows need a pivot from the next.
problem random_system(std::size_t size, double dominance) {
  problem made = uniform_system(size, 0, dominance, 0);
  random_bits random(~size);
  for (numbers* array : {&made.lower, &made.diagonal, &made.upper}) {
    for (double& each : *array) each += 2 * random.fraction() - 1;
  }
  return made;
}

TEST(tridiagonal, agrees_with_dgtsv_at_every_small_size_and_degree) {
  for (std::size_t size = 1; size <= 70; ++size) {
    expect_as_dgtsv(random_system(size, 4), {whole, 1, 2, 3, 5, 8, 15, 32});
    expect_as_dgtsv(random_system(size, 0), {whole, 2, 3, 6, 7, 11, 32});
  }
}

TEST(tridiagonal, agrees_with_dgtsv_at_a_million_rows) {
  expect_as_dgtsv(random_system(1'000'000, 3), {whole, 15});
}

TEST(tridiagonal, solves_ill_conditioned_and_indefinite_systems) {
  expect_as_dgtsv(uniform_system(50'001, -1, 2, -1), {whole, 5});
  expect_as_dgtsv(uniform_system(10'000, -1, 0.7, -1), {whole, 2, 32});
  expect_as_dgtsv(random_system(10'000, 0), {whole, 7});
}

TEST(tridiagonal, pivots_even_if_the_block_of_every_part_is_singular) {
  expect_as_dgtsv(uniform_system(2, 1, 0, 1), {whole, 2});
  expect_as_dgtsv(uniform_system(30, 1, 0, 1), {whole, 2, 6, 10});
  expect_as_dgtsv(uniform_system(30, 1, 1e-20, 1), {whole, 2, 6, 10});
}

TEST(tridiagonal, is_unmoved_by_the_scale_of_rows_and_by_the_unused_corners) {
  const problem system = random_system(40, 0);
  problem scaled = system;
  for (std::size_t row = 0; row < 40; ++row) {
    for (numbers* array : {&scaled.lower, &scaled.diagonal, &scaled.upper, &scaled.rhs})
      (*array)[row] *= row % 3 == 0 ? 0x1p900 : 0x1p-900;
  }
  scaled.lower.front() = NAN;
  scaled.upper.back() = INFINITY;
  for (const std::uint16_t degree : {0, 4})
    EXPECT_EQ(solver_rig().solve(scaled, degree), solver_rig().solve(system, degree));
}

void expect_refused(const problem& system, const std::string& words) {
  for (const std::uint16_t degree : {0, 2, 5}) {
    EXPECT_THAT([&] { solver_rig().solve(system, degree); },
                testing::ThrowsMessage<record_error>(HasSubstr(words)))
        << "n = " << system.rhs.size() << ", degree " << degree;
  }
}

TEST(tridiagonal, refuses_singular_systems_even_if_rounding_hides_the_zero_pivot) {
  expect_refused(uniform_system(1, 0, 0, 0), "singular");
  expect_refused(uniform_system(2, 1, 1, 1), "singular");
  expect_refused(uniform_system(101, 1, 0, 1), "singular");
  problem empty_row = random_system(20, 4);
  empty_row.lower[11] = empty_row.diagonal[11] = empty_row.upper[11] = empty_row.rhs[11] = 0;
  expect_refused(empty_row, "singular");

  // Heat flow with both ends insulated: any constant can be added to a solution.
  for (const std::size_t size : {3, 10, 1000, 20'000}) {
    problem insulated = uniform_system(size, 0, 0, 0);
    for (std::size_t row = 1; row < size; ++row) {
      const double conductance = 1 + insulated.rhs[row];
      insulated.lower[row] = insulated.upper[row - 1] = -conductance;
      insulated.diagonal[row - 1] += conductance;
      insulated.diagonal[row] += conductance;
    }
    expect_refused(insulated, "singular");
    insulated.rhs.assign(size, 0);
    expect_refused(insulated, "singular");
  }
}

TEST(tridiagonal, names_what_is_wrong_with_a_malformed_system) {
  const auto spoilt = [](numbers problem::*array, std::size_t row, double number) {
    problem system = random_system(20, 4);
    (system.*array)[row] = number;
    return system;
  };
  expect_refused(spoilt(&problem::lower, 19, NAN), "lower[19]");
  expect_refused(spoilt(&problem::diagonal, 0, INFINITY), "diagonal[0]");
  expect_refused(spoilt(&problem::upper, 9, -INFINITY), "upper[9]");
  expect_refused(spoilt(&problem::rhs, 10, NAN), "rhs[10]");
  expect_refused({{1}, {2, 2}, {1}, {3, 3}}, "'lower' has 1 numbers, 'diagonal' 2");
  expect_refused({}, "empty");
  expect_refused({{0}, {1e-300}, {0}, {1e300}}, "too large");
}

TEST(tridiagonal, replaces_the_arrays_and_passes_the_rest) {
  test_component solver(plugin_types(), "tridiagonal");
  solver.feed_json(
      R"({"id": "a", "lower": [0, 1], "diagonal": [2, 2], "upper": [1, 0], "rhs": [4, 5], "n": [2]})");
  solver.feed_json(R"({"lower": [0], "diagonal": ["2"], "upper": [0], "rhs": [4]})");
  EXPECT_THAT(solver.take_json(), ElementsAre(R"({"id":"a","n":[2],"x":[1.0,2.0]})"));
  EXPECT_THAT(solver.take_rejected(), ElementsAre(HasSubstr("diagonal[0]")));
}

TEST(tridiagonal, resumes_what_either_operation_saved_before_its_worker_died) {
  // Saves are due after 1024 and 2048 steps of this slow diffusion.
  constexpr unsigned steps = 2100;
  const problem system = uniform_system(12, -0.001, 1.002, -0.001);
  problem stepped = system;
  for (unsigned step = 0; step < steps; ++step) stepped.rhs = by_dgtsv(stepped);
  // Only a solver that resumes can get the answer without the first right-hand side.
  problem without_start = system;
  without_start.rhs.assign(12, 0);

  struct handover {
    std::uint16_t from;
    std::size_t saves;
    std::uint16_t to;
  };
  for (const auto& [from, saves, to] : {handover{whole, 1, 3}, {3, 3, whole}, {3, 5, 2}}) {
    solver_rig rig(steps);
    rig.saves_left = saves;
    EXPECT_THROW(rig.solve(system, from), unavailable);
    rig.saves_left = SIZE_MAX;
    EXPECT_LT(distance(rig.solve(without_start, to), stepped.rhs), 1e-12) << from << " to " << to;
  }

  solver_rig rig(steps);
  rig.saves_left = 2;
  EXPECT_THROW(rig.solve(system, 3), unavailable);
  rig.saves_left = SIZE_MAX;
  EXPECT_LT(distance(rig.solve(system, whole), stepped.rhs), 1e-12) << "a save that one part missed";
}

}  // namespace
}  // namespace meander::flood
