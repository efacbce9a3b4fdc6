// Prints, as JSON, the nanoseconds per row that the flood plug-in's elimination and LAPACK's dgtsv take for
// the same random system. Usage: solver ROWS DOMINANCE SECONDS

#include <chrono>
#include <iostream>
#include <random>
#include <string>

#include "apps/examples/flood/elimination.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgtsv_(const int* n, const int* sides, double* lower, double* diagonal, double* upper,
                       double* rhs, const int* rhs_step, int* info);

namespace {

using numbers = std::vector<double>;

struct arrays {
  numbers lower;
  numbers diagonal;
  numbers upper;
  numbers rhs;
};

arrays random_system(int rows, double dominance) {
  std::mt19937_64 random(1);
  const auto near = [&](double middle) {
    numbers made(rows);
    std::ranges::generate(made,
                          [&] { return std::uniform_real_distribution(middle - 1, middle + 1)(random); });
    return made;
  };
  return {near(0), near(dominance), near(0), near(0)};
}

double nanoseconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  const int rows = std::stoi(words[1]);
  const arrays system = random_system(rows, std::stod(words[2]));
  meander::flood::elimination engine;
  numbers x(rows);
  arrays overwritten;
  double ours = INFINITY;
  double theirs = INFINITY;
  int info = 0;
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(std::stod(words[3]));
  while (std::chrono::steady_clock::now() < end) {
    ours = std::min(ours, nanoseconds_of([&] {
                      engine.solve({system.lower, system.diagonal, system.upper, system.rhs}, x);
                    }));
    overwritten = system;
    theirs = std::min(theirs, nanoseconds_of([&] {
                        const int one = 1;
                        dgtsv_(&rows, &one, overwritten.lower.data() + 1, overwritten.diagonal.data(),
                               overwritten.upper.data(), overwritten.rhs.data(), &rows, &info);
                      }));
  }

  double largest = 0;
  double difference = 0;
  for (int row = 0; row < rows; ++row) {
    largest = std::max(largest, std::abs(overwritten.rhs[row]));
    difference = std::max(difference, std::abs(x[row] - overwritten.rhs[row]));
  }
  std::cout << R"({"meander": )" << ours / rows << R"(, "dgtsv": )" << theirs / rows << R"(, "difference": )"
            << difference / largest << "}\n";
  return info == 0 ? 0 : 1;
}
