#include <gmock/gmock.h>

#include "tests/support/messages.hpp"
#include "tests/support/modules.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::test {
namespace {

std::string refusal_of_module(std::vector<operation_type> operations) {
  return error_of<job_error>([&] { configure(parallel_module("it", std::move(operations)), "{}"); });
}

TEST(a_slice, reads_its_record_in_place_and_travels_without_the_rest) {
  auto record = std::make_shared<const series>(series{1, std::vector<std::int64_t>(1000, 7)});
  const slice<std::int64_t> share = cutting{1, {nullptr, 0}, record}.share(record->numbers, 10, 3);
  EXPECT_EQ(&share[0], &record->numbers[10]);
  const std::weak_ptr<const series> kept = std::exchange(record, nullptr);
  EXPECT_FALSE(kept.expired());

  const std::string bytes = detail::archived(share);
  EXPECT_EQ(bytes.size(), detail::archived(slice<std::int64_t>()).size() + 3 * sizeof(std::int64_t));
  EXPECT_THAT(detail::unarchived<slice<std::int64_t>>(bytes).numbers(), testing::ElementsAre(7, 7, 7));
}

TEST(a_parallel_module, needs_distinct_operations_with_one_type_of_result) {
  const auto same = [](const series& in) { return in; };
  EXPECT_THAT(refusal_of_module({}), testing::HasSubstr("has no operation"));
  EXPECT_THAT(refusal_of_module({farm("a", same), farm("a", same)}),
              testing::HasSubstr("two operations 'a'"));
  EXPECT_THAT(refusal_of_module({farm("a", same), data_parallel("b", total_in_parts{})}),
              testing::HasSubstr("different types"));
  EXPECT_EQ(refusal_of_module({farm("a", total_whole), data_parallel("b", total_in_parts{})}),
            "nothing was thrown");
}

TEST(a_parallel_module, asks_for_labels_by_operation) {
  const blueprint made = configure(
      parallel_module("it", {farm("a", total_whole),
                             farm("b", total_whole).needs_label("gpu").needs_label("site", "rome")}),
      "{}");
  const std::map<std::string, std::string> wanted{{"gpu", ""}, {"site", "rome"}};
  EXPECT_TRUE(made.module->operations.at(0).required_labels.empty());
  EXPECT_EQ(made.module->operations.at(1).required_labels, wanted);
}

}  // namespace
}  // namespace meander::test
