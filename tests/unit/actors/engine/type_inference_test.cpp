#include <gtest/gtest.h>

#include <meander/expression.hpp>
#include <meander/typed_records.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/plan/record_layout.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {

struct corner {
  float x = 0;
  std::string label;
};
MEANDER_FIELDS(corner, x, label)

struct outline {
  corner first;
  std::vector<corner> rest;
  std::optional<std::uint16_t> layer;
  bool closed = false;
  double area = 0;
  std::string name;
};
MEANDER_FIELDS(outline, first, rest, layer, closed, area, name)

namespace {

const field_types typed_fields{{"i", data_type::integer},
                               {"x", data_type::real},
                               {"d", data_type::decimal},
                               {"s", data_type::text},
                               {"t", data_type::timestamp}};

TEST(type_inference, follows_fields_through_operators_and_functions) {
  const std::map<std::string, std::string_view> expected{{"i / 2", "int"},
                                                         {"-i * x", "float"},
                                                         {"d * unknown", "decimal"},
                                                         {"i + unknown", "number"},
                                                         {"round(x, i)", "float"},
                                                         {"sqrt(i)", "float"},
                                                         {"length(s)", "int"},
                                                         {"s || i", "text"},
                                                         {"i > s", "bool"},
                                                         {"coalesce(NULL, t)", "timestamp"},
                                                         {"greatest(i, x)", "number"},
                                                         {"CASE WHEN i > 0 THEN s END", "text"},
                                                         {"CASE i WHEN 0 THEN s ELSE i END", "variant"},
                                                         {"CAST(unknown AS DECIMAL(5, 2))", "decimal"},
                                                         {"split(s, ',')", "array"},
                                                         {"split(s, ',')[0]", "variant"},
                                                         {"unknown", "variant"}};
  for (const auto& [text, type] : expected)
    EXPECT_EQ(name_of(expression::parse(text).type(typed_fields)), type) << text;
}

/// Whether the expression has a result, which must then be of its type.
bool has_result_of_its_type(const std::string& text) {
  static const auto rows = table_of(R"({"i":1,"x":0.5,"s":"1"})");
  try {
    evaluator formula(expression::parse(text));
    formula.bind(*rows);
    arena memory;
    const value result = formula.evaluate(*rows, 0, memory);
    const data_type inferred = formula.evaluated().type(typed_fields);
    if (!result.is_null()) {
      EXPECT_EQ(name_of(common_type(inferred, data_type_of(result))), name_of(inferred)) << text;
    }
    return !result.is_null();
  } catch (const record_error&) {
    return false;
  } catch (const expression_error&) {
    return false;
  }
}

TEST(type_inference, agrees_with_what_every_function_and_operator_gives) {
  const std::vector<std::string> operands{"i", "x", "s", "'1'", "DECIMAL '0.50'", "TIMESTAMP '2017-01-05'"};
  std::vector<std::string> lists{""};
  for (const std::string& first : operands) {
    lists.push_back(first);
    for (const std::string& second : operands) {
      const std::string both = std::string(first).append(", ").append(second);
      lists.insert(lists.end(), {both, both + ", i", both + ", '1'"});
      for (const char* sign : {" + ", " - ", " * ", " / ", " % ", " || ", " < "})
        has_result_of_its_type(std::string(first).append(sign).append(second));
    }
  }
  for (const std::string& name : meander::function_names()) {
    const auto gives_result = [&](const std::string& list) {
      return has_result_of_its_type(name + "(" + list + ")");
    };
    EXPECT_GT(std::ranges::count_if(lists, gives_result), 0) << name;
  }
}

TEST(type_inference, a_cpp_record_has_the_types_of_its_rows) {
  using enum data_type;
  EXPECT_EQ(cpp_name_of(typed_records<outline>::typed()), "meander::test::outline");
  EXPECT_EQ(member_types_of(typed_records<outline>::typed()), (field_types{{"first", object},
                                                                           {"rest", array},
                                                                           {"layer", integer},
                                                                           {"closed", boolean},
                                                                           {"area", real},
                                                                           {"name", text}}));
  EXPECT_EQ(member_types_of(typed_records<std::vector<corner>>::typed()), (field_types{{"value", array}}));
  EXPECT_EQ(cpp_name_of(table::table_type()), "");
}

}  // namespace
}  // namespace meander::test
