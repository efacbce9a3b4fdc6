#include <meander/detail/column_evaluator.hpp>
#include <meander/event_bus.hpp>
#include <meander/finite.hpp>

#include "actors/engine/operators/operator_types.hpp"

namespace meander {
namespace {

class filter final : public operation {
 public:
  explicit filter(expression condition) : condition_(std::move(condition)) {}

  void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    const records_ptr rows = detail::columns_or_table(*in.rows);
    auto matching = detail::matching_rows(condition_, *rows, out.rejected);
    if (!matching) return void(out.rows = rows);
    out.causes = std::move(*matching);
    if (!out.causes.empty()) out.rows = rows->select(out.causes);
  }

 private:
  expression condition_;
};

blueprint configure_filter(const component_setup& setup) {
  const options where = setup.options["where"];
  const auto condition = expression::from_option(where, setup.input_fields());
  try {
    check_selector(where.text());  // A selector is an expression that must be a condition.
  } catch (const expression_error& mistake) {
    where.fail(mistake.what());
  }
  blueprint made{.structure = structure::stateless,
                 .output = &table::table_type(),
                 .fields = setup.input_fields(),
                 .may_block = false,
                 .types = setup.input_types()};
  made.make = [condition](const task_context&) { return std::make_unique<filter>(condition); };
  made.for_scan = [condition, make = made.make](std::vector<std::string> wanted) {
    wanted.insert(wanted.end(), condition.fields().begin(), condition.fields().end());
    return scan_stage{.needs = std::move(wanted), .make = make, .filters = true};
  };
  return made;
}

}  // namespace

component_type filter_type() {
  return {"filter",
          "Keeps the records for which a condition is true",
          {{"where", "the condition"}},
          configure_filter};
}

}  // namespace meander
