// The order of records must follow from their lineage alone.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "actors/stream/lineage/lineage_paths.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

std::vector<std::string> paths_of(const lineage& columns) {
  std::vector<std::string> paths;
  for (std::size_t row = 0; row < columns.origins.size(); ++row) paths.emplace_back(columns.path(row));
  return paths;
}

/// What the one timer of component 1 puts out, whenever it fires.
batch from_timer() {
  const std::array timers{step_output::timer{.time = 50, .key = "a"}};
  return {table_of(R"({"v": 1})"),
          std::make_shared<lineage>(descend(std::array<cause, 1>{0}, 1, nullptr, {}, timers))};
}

TEST(record_order, holds_between_what_comes_round_and_a_timer_that_has_fired_again) {
  constexpr std::uint16_t head = 2;
  std::vector<std::uint16_t> inputs;
  const batch merged = merge(std::array{from_timer(), come_round(from_timer(), head)}, &inputs);

  // Each record is put out twice. Consumers merge by path, so the paths must rise as the rows do.
  const auto paths =
      paths_of(descend(std::array<cause, 4>{0, 0, 1, 1}, head, merged.lineage.get(), {.inputs = inputs}, {}));
  ASSERT_EQ(paths.size(), 4U);
  EXPECT_EQ(std::adjacent_find(paths.begin(), paths.end(), std::greater_equal{}), paths.end());
}

}  // namespace
}  // namespace meander::test
