#include <gtest/gtest.h>

#include <cstring>

#include <meander/typed_records.hpp>

#include "tests/support/tables.hpp"

namespace elsewhere {
struct point {
  std::int8_t x = 0;
  double y = 0;
};
}  // namespace elsewhere
MEANDER_FIELDS(elsewhere::point, x, y)

namespace meander::test {
namespace {

using elsewhere::point;

struct mixed {
  bool flag = false;
  std::uint64_t count = 0;
  std::string name;
  std::optional<float> ratio;
  std::vector<point> path;
  std::vector<bool> bits;
  std::vector<double> levels;
};
MEANDER_FIELDS(mixed, flag, count, name, ratio, path, bits, levels)

const std::string two_mixed =
    R"({"flag":true,"count":"18446744073709551615","name":"é","ratio":0.5,"path":[{"x":-3,"y":2.0}],"bits":[true,false],"levels":[1.5]})"
    "\n"
    R"({"flag":false,"count":7,"name":"","ratio":null,"path":[],"bits":[],"levels":[]})"
    "\n";

template <class T>
records_ptr batch(std::vector<T> rows) {
  return std::make_shared<typed_records<T>>(std::move(rows));
}

template <class T>
std::vector<T> parse(std::string_view lines) {
  const auto rows = table_of(lines);
  const typed_view<T> view(rows.get());
  EXPECT_TRUE(view.unfit().empty());
  return {view.rows().begin(), view.rows().end()};
}

std::string encoded(const records_ptr& rows) {
  std::string bytes;
  rows->encode(bytes);
  return bytes;
}

TEST(typed_records, survive_tables_bytes_and_archives) {
  const auto rows = batch(parse<mixed>(two_mixed));
  EXPECT_EQ(json_lines(rows), two_mixed);
  EXPECT_EQ(json_lines(rows->type().decode(encoded(rows))), two_mixed);

  for (const mixed& saved : parse<mixed>(two_mixed)) {
    std::string bytes;
    detail::archive_writer(bytes).archive() << saved;
    detail::byte_reader in(bytes);
    mixed loaded = parse<mixed>(two_mixed)[0];
    detail::archive_reader(in).archive() >> loaded;
    EXPECT_EQ(encoded(batch<mixed>({loaded})), encoded(batch<mixed>({saved})));
  }
}

TEST(typed_records, refuse_bytes_of_any_other_length) {
  const std::string bytes = encoded(batch(parse<mixed>(two_mixed)));
  const auto decode = typed_records<mixed>::typed().decode;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(decode(bytes.substr(0, size)), std::runtime_error);
  }
  EXPECT_THROW(decode(bytes + "x"), std::runtime_error);
  EXPECT_THROW(decode("\xff\xff\xff\xff"), std::runtime_error);
}

TEST(typed_records, never_encode_padding) {
  std::vector<point> dirty(1);
  std::memset(static_cast<void*>(dirty.data()), 0xff, sizeof(point));
  dirty[0].x = 1;
  dirty[0].y = 2;
  EXPECT_EQ(encoded(batch(std::move(dirty))), encoded(batch<point>({{1, 2}})));
}

TEST(typed_records, select_and_interleave_plain_values) {
  const auto letters = batch<std::string>({"a", "b\xff", "c"});
  const auto picked = letters->select(std::vector<std::uint32_t>{2, 1});
  const auto woven =
      letters->interleave(std::vector{letters.get(), picked.get()}, std::vector<std::uint16_t>{1, 0, 1});
  EXPECT_EQ(json_lines(woven), "{\"value\":\"c\"}\n{\"value\":\"a\"}\n{\"value\":\"b\uFFFD\"}\n");
}

TEST(typed_view, reads_its_own_type_in_place_and_others_by_name) {
  const typed_records<point> own({{1, 2}});
  EXPECT_EQ(typed_view<point>(&own).rows().data(), own.rows().data());
  EXPECT_EQ(json_lines(batch(parse<point>("{\"y\":1,\"z\":0,\"x\":2.0}\n{\"x\":3,\"y\":4.5}"))),
            "{\"x\":2,\"y\":1.0}\n{\"x\":3,\"y\":4.5}\n");
}

TEST(typed_view, reads_a_decimal_as_the_number_that_the_field_holds) {
  EXPECT_EQ(json_lines(batch(parse<point>(R"({"x":2,"y":0.10000000000000000001})"))),
            compact(R"({"x":2,"y":0.1})"));
  EXPECT_EQ(parse<std::uint64_t>(R"({"value":18446744073709551615})").at(0), UINT64_MAX);
}

TEST(typed_view, names_the_field_that_does_not_fit) {
  const std::string start = R"({"flag":true,"count":1,"name":"")";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"count":1})", "field 'flag' is missing"},
      {R"({"flag":null})", "field 'flag' is null, not true or false"},
      {R"({"flag":true,"count":-1})", "field 'count' is -1, not an integer from 0 to 18446744073709551615"},
      {R"({"flag":true,"count":1.00000000000000000001})",
       "field 'count' is 1.00000000000000000001, not an integer from 0 to 18446744073709551615"},
      {R"({"flag":true,"count":18446744073709551616})",
       "field 'count' is 18446744073709551616, not an integer from 0 to 18446744073709551615"},
      {R"({"flag":true,"count":"12"})", "field 'count' is text, not an integer"},
      {R"({"flag":true,"count":1,"name":5})", "field 'name' is an integer, not text"},
      {start + R"(,"path":[{"x":1,"y":1},{"x":128}]})",
       "field 'path[1].x' is 128, not an integer from -128 to 127"},
      {start + R"(,"path":[{"x":0.5}]})", "field 'path[0].x' is 0.5, not an integer from -128 to 127"},
      {start + R"(,"path":[{"x":1}]})", "field 'path[0].y' is missing"},
  };
  for (const auto& [line, reason] : cases) {
    const auto rows = table_of(two_mixed + line);
    const typed_view<mixed> view(rows.get());
    ASSERT_EQ(view.unfit().size(), 1U) << line;
    EXPECT_EQ(view.unfit()[0].of, 2U);
    EXPECT_EQ(view.unfit()[0].reason, reason);
  }
}

}  // namespace
}  // namespace meander::test
