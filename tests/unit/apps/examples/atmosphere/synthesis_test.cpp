#include "apps/examples/atmosphere/synthesis.hpp"

#include <cmath>
#include <fstream>
#include <iterator>
#include <numbers>

#include "apps/examples/atmosphere/legendre.hpp"
#include "tests/unit/apps/examples/atmosphere/fixtures.hpp"

namespace meander::atmosphere {
namespace {

class beside_cdo : public testing::Test {
 protected:
  void SetUp() override {
    const char* data = std::getenv("MEANDER_TEST_DATA");
    if (data == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
    folder_ = std::string(data) + "/atmosphere/";
  }

  std::ifstream open(const std::string& name) const {
    return std::ifstream(folder_ + name, std::ios::binary);
  }
  numbers read(const std::string& name) const {
    std::ifstream in = open(name);
    return {std::istream_iterator<double>(in), {}};
  }

  void expect_grid(const numbers& actual, const std::string& name, std::size_t points) const {
    const numbers expected = read(name);
    ASSERT_EQ(expected.size(), points);
    ASSERT_EQ(actual.size(), points);
    for (std::size_t i = 0; i < points; ++i) ASSERT_NEAR(actual[i], expected[i], 1e-9 * expected[i]) << i;
  }

 private:
  std::string folder_;
};

TEST_F(beside_cdo, text_coefficients_give_its_grids) {
  expect_grid(grid_of(read("z500_t21.coef.txt")), "z500_t21.grid.txt", 64 * 32);
  expect_grid(grid_of(read("z500_t63.coef.txt")), "z500_t63.grid.txt", 192 * 96);
}

TEST_F(beside_cdo, the_grib_file_gives_its_grid) {
  std::ifstream in = open("z500_t63.grib");
  test_component source = component("grib_source", {{"path", "z.grib"}});
  source.write_file("z.grib", std::string(std::istreambuf_iterator<char>(in), {}));
  while (source.read()) continue;
  const auto fields = source.take<spectrum>();
  ASSERT_EQ(fields.size(), 1U);
  expect_grid(grid_of(fields[0].coefficients), "z500_t63.grid.txt", 192 * 96);
}

/// The definition, term by term, with the standard library's harmonics.
double direct_sum(std::size_t truncation, const numbers& coefficients, double latitude, double longitude) {
  constexpr double radian = std::numbers::pi / 180;
  double sum = 0;
  const double* next = coefficients.data();
  for (unsigned m = 0; m <= truncation; ++m) {
    for (unsigned n = m; n <= truncation; ++n, next += 2) {
      const double function = std::sph_legendre(n, m, (90 - latitude) * radian) *
                              std::sqrt(4 * std::numbers::pi) * (m % 2 == 0 ? 1 : -1);
      const double angle = m * longitude * radian;
      sum += (m == 0 ? 1 : 2) * function * (next[0] * std::cos(angle) - next[1] * std::sin(angle));
    }
  }
  return sum;
}

TEST(spec2grid, follows_the_definition_at_any_truncation) {
  // The rows are those of CDO's grids.
  const std::pair<std::size_t, std::size_t> sizes[] = {{0, 2},  {1, 2},   {2, 4},   {3, 6},  {5, 8},
                                                       {8, 14}, {14, 22}, {22, 34}, {62, 94}};
  for (const auto& [truncation, rows] : sizes) {
    const numbers coefficients = random_numbers(coefficient_count(truncation));
    const numbers points = grid_of(coefficients);
    ASSERT_EQ(points.size(), 2 * rows * rows) << "T" << truncation;
    const gaussian_grid grid(rows);
    for (std::size_t i = 0; i < points.size(); i += 1 + points.size() / 37) {
      EXPECT_NEAR(
          points[i],
          direct_sum(truncation, coefficients, grid.latitude(i / (2 * rows)), grid.longitude(i % (2 * rows))),
          1e-10)
          << "T" << truncation << " point " << i;
    }
  }
}

TEST(spec2grid, keeps_functions_that_start_below_the_range_of_a_double) {
  // The addition theorem: the squares of one degree's functions sum to 2n + 1 at every latitude. Here
  // P(1100, 1100) is 1e-470, yet P(3000, 1100) is near 1.
  constexpr std::size_t degree = 3000;
  const std::vector<long double> sine{0.9275L};
  double sum = 0;
  numbers functions;
  for (std::size_t order = 0; order <= degree; ++order) {
    legendre_functions(order, degree, sine, functions);
    sum += (order == 0 ? 1 : 2) * functions.back() * functions.back();
  }
  EXPECT_NEAR(sum, 2 * degree + 1, 1e-7);
}

TEST(spec2grid, gives_a_row_the_same_bits_however_it_is_computed) {
  const numbers coefficients = random_numbers(coefficient_count(42));
  const numbers whole = grid_of(coefficients);
  for (const std::size_t table_bytes : {0U, 1U << 26}) {
    synthesis engine(42, table_bytes);
    for (const std::vector<std::size_t>& rows : {std::vector<std::size_t>{5}, {63, 0}, {20, 31, 32, 50}}) {
      auto row = rows.begin();
      engine.run(coefficients, rows, [&](std::span<const double> circle) {
        EXPECT_TRUE(std::ranges::equal(circle, std::span(whole).subspan(*row++ * 128, 128)));
      });
      EXPECT_EQ(row, rows.end());
    }
  }
}

TEST(spec2grid, replaces_the_coefficients_and_passes_the_rest) {
  test_component transform = component("spec2grid", {{"passes", "cost"}, {"spend_ms", "0.01 * cost"}});
  transform.feed_json(R"({"id": [1, "a"], "coefficients": [2, 0], "grid": "old", "cost": 3})");
  EXPECT_THAT(transform.take_json(),
              ElementsAre(R"({"id":[1,"a"],"grid":[2.0,2.0,2.0,2.0,2.0,2.0,2.0,2.0],"cost":3})"));
}

TEST(spec2grid, rejects_what_is_no_spectrum) {
  test_component transform = component("spec2grid");
  for (const char* record :
       {R"({"a": 1})", R"({"coefficients": 5})", R"({"coefficients": []})", R"({"coefficients": [1, 2, 3]})",
        R"({"coefficients": [1, null]})", R"({"coefficients": [1e308, 0, 1e308, 0, 1e308, 0]})"})
    transform.feed_json(record);
  transform.feed(spectrum{{NAN, 0}});
  EXPECT_THAT(transform.take_rejected(),
              ElementsAre(HasSubstr("'coefficients' is missing"), HasSubstr("must be an array"),
                          HasSubstr("has 0 numbers"), HasSubstr("has 3 numbers"),
                          HasSubstr("coefficients[1]"), HasSubstr("too large"), HasSubstr("finite")));
  EXPECT_THAT(transform.take_json(), ElementsAre());
}

}  // namespace
}  // namespace meander::atmosphere
