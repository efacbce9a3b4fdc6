// The bytes of values in the state of operators, which released versions have stored.

#include <meander/json.hpp>
#include <meander/parts.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"
#include "actors/engine/operators/aggregate/totals.hpp"
#include "actors/engine/operators/join/packed_cells.hpp"
#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

using namespace std::string_literals;

std::string cells_as_json(std::span<const value> cells) {
  std::string text;
  append_json(text, value::array(cells));
  return text;
}

TEST(saved_values, of_a_join_or_lookup_keep_their_bytes) {
  const std::string row = R"([null,false,true,-2,1.5,["a"],{"b":null}])";
  const std::string bytes =
      "\7\0\1\0\1\1\2\xfe\xff\xff\xff\xff\xff\xff\xff\3\0\0\0\0\0\0\xf8\x3f\5\1\4\1a\6\1\1b\0"s;
  arena memory;
  EXPECT_EQ(joining::pack_cells(parse_json(row, memory).as_array()), bytes);
  std::vector<value> cells;
  joining::unpack_cells(bytes, cells, memory);
  EXPECT_EQ(cells_as_json(cells), row);
  EXPECT_THROW(joining::unpack_cells("\1\7", cells, memory), std::runtime_error);
}

TEST(saved_values, of_an_aggregate_keep_their_bytes) {
  const std::vector<std::pair<std::string, std::string>> cases{{"null", "\0"s},
                                                               {"true", "\1\1"},
                                                               {"-2", "\2\xfe\xff\xff\xff\xff\xff\xff\xff"},
                                                               {"1.5", "\3\0\0\0\0\0\0\xf8\x3f"s},
                                                               {"\"\"", "\4\0\0\0\0\0\0\0\0"s},
                                                               {"\"xy\"", "\4\2\0\0\0\0\0\0\0xy"s}};
  for (const auto& [json, bytes] : cases) {
    arena memory;
    aggregate::totals saved;
    saved.accumulators.emplace_back().hold(parse_json(json, memory));
    saved.accumulators[0].count = 9;
    const std::string archive = detail::archived(saved);
    EXPECT_TRUE(archive.ends_with("\x09\0\0\0\0\0\0\0"s + bytes)) << json;
    const auto loaded = detail::unarchived<aggregate::totals>(archive);
    const value held = loaded.accumulators.at(0).held();
    EXPECT_EQ(cells_as_json({&held, 1}), "[" + json + "]");
  }
}

TEST(saved_values, of_a_key_keep_their_bytes) {
  aggregate::key_encoder key;
  for (const value field :
       {value::integer((std::int64_t{1} << 53) + 1), value::real(-1.5), value::real(-0.0)})
    key.append(field);
  EXPECT_EQ(key.bytes(), "\3\xc3\x40\0\0\0\0\0\0\0\1"s + "\3\x40\x07\xff\xff\xff\xff\xff\xff\0\0"s +
                             "\3\x80\0\0\0\0\0\0\0\0\0"s);
}

}  // namespace
}  // namespace meander::test
