// From an aggregate's options to its plan and blueprint.

#include <algorithm>

#include <meander/finite.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"
#include "actors/engine/operators/aggregate/plan.hpp"
#include "actors/engine/operators/operator_types.hpp"

namespace meander {
namespace aggregate {
namespace {

data_type result_type(std::string_view function, data_type argument) {
  if (function.starts_with("count")) return data_type::integer;
  if (function == "min" || function == "max" || function == "first" || function == "last") return argument;
  if (function != "sum" && function != "avg") return data_type::real;
  if (function == "avg" && argument == data_type::integer) return data_type::real;
  return is_numeric(argument) ? argument : data_type::number;
}

class planner {
 public:
  explicit planner(const component_setup& setup)
      : known_(setup.input_fields()), input_types_(setup.input_types()) {
    read_window(setup.options["window"], setup.inputs);
    read_key(setup.options["key"]);
    plan_.key_types = key_type_check(setup.options, plan_.key);
    heading_ = output_;
    group_types_ = output_types_;
    const options compute = setup.options["compute"];
    if (compute.entries().empty()) compute.fail("give at least one field, as in {records: \"count(*)\"}");
    for (const options& field : compute.entries()) read_result(field);

    shape group_fields = heading_;
    group_fields.insert(group_fields.end(), call_fields_.begin(), call_fields_.end());
    plan_.group_fields = std::make_shared<const shape>(std::move(group_fields));
    plan_.output_fields = std::make_shared<const shape>(output_);
  }

  const plan& checked() const { return plan_; }
  const field_types& output_types() const { return output_types_; }

  /// The state is the calls' totals, so computed fields may be renamed, or combine the same calls otherwise.
  std::string state_layout() const {
    std::string layout = "aggregate; key";
    for (const expression& field : plan_.key) layout += " (" + field.normal_form() + ")";
    layout += "; window " + plan_.window.describe() + "; compute";
    for (const plan::call& call : plan_.calls) {
      layout += " " + std::string(call.function->name) + "(" + call.argument.normal_form() + ")";
    }
    return layout;
  }

 private:
  void add_output(const options& option, const std::string& name, data_type type) {
    if (find_field(output_, name)) option.fail("the output would have two fields named '" + name + "'");
    output_.push_back(name);
    output_types_[name] = type;
  }

  void read_window(const options& window, const std::vector<stream_facts>& inputs) {
    plan_.window = window_rule::from(window);
    if (plan_.window.needs_time() && !std::ranges::all_of(inputs, &stream_facts::timed)) {
      window.fail(
          "a time window needs event time; set `time` on the source, or on a map before this component");
    }
  }

  void read_key(const options& key) {
    const bool computed = key.type() == options::kind::map;
    for (const options& field : computed ? key.entries() : key.items()) {
      plan_.key.push_back(computed ? expression::from_option(field, known_)
                                   : expression::from_field_option(field, known_));
      add_output(field, computed ? field.name() : field.text(), plan_.key.back().type(input_types_));
    }
    if (plan_.key.size() > max_key_fields)
      key.fail("a key has at most " + std::to_string(max_key_fields) + " fields");
    if (!plan_.window.needs_time()) return;
    add_output(key, "window_start", data_type::timestamp);
    add_output(key, "window_end", data_type::timestamp);
  }

  void read_result(const options& field) {
    const expression result = expression::from_option(field, known_, function_names());
    for (const std::string& name : result.fields()) {
      if (find_field(heading_, name)) continue;
      field.fail("'" + name + "' is not a key field, so it must be inside an aggregate function, as in max(" +
                 name + ")");
    }
    for (const aggregate_call& call : result.aggregates()) add_call(field, call);
    add_output(field, field.name(), result.type(group_types_));
    plan_.results.push_back(result);
  }

  void add_call(const options& field, const aggregate_call& call) {
    if (find_field(call_fields_, call.field)) return;
    const function* called = function_named(call.function);
    if (called == nullptr) field.fail("only count takes DISTINCT");
    const bool counts_rows = call.function == "count" && call.arguments.empty();
    const double fraction = called->takes_fraction ? read_fraction(field, call) : 0;
    if (call.arguments.size() != 1 && !counts_rows && !called->takes_fraction) {
      field.fail(call.function + " takes one expression");
    }
    call_fields_.push_back(call.field);
    plan_.calls.push_back({called, counts_rows ? expression::parse("1") : call.arguments[0], fraction});
    group_types_[call.field] = result_type(called->name, plan_.calls.back().argument.type(input_types_));
  }

  static double read_fraction(const options& field, const aggregate_call& call) {
    if (call.arguments.size() == 2 && call.arguments[1].fields().empty()) {
      const shape_ptr no_fields = std::make_shared<const shape>();
      evaluator constant(call.arguments[1]);
      constant.bind({&no_fields, 1});
      arena memory;
      const value given = constant.evaluate(0, std::span<const value>(), memory);
      if (given.is_number() && given.as_number() >= 0 && given.as_number() <= 1) return given.as_number();
    }
    field.fail(call.function + " takes an expression and a constant from 0 to 1, as in " + call.function +
               "(x, 0.95)");
  }

  const known_fields known_;
  const field_types input_types_;
  plan plan_;
  /// The key fields and the window's bounds.
  shape heading_;
  shape call_fields_;
  shape output_;
  /// Of the heading and the calls.
  field_types group_types_;
  field_types output_types_;
};

/// A window's row has the time of its end, so of its bounds a scan needs only the distance.
scan_stage bounds_for_scan(const window_rule& window, const shape& wanted) {
  const auto is_only = [&](const char* name) {
    return std::ranges::count(wanted, name) == std::ssize(wanted);
  };
  if (window.needs_time() && is_only("window_end")) return {};
  if (window.type != window_rule::kind::fixed || !is_only("window_start")) return {.is_unknowable = true};
  const timestamp clock_change = window.zone.empty() || window.keeps_length ? 0 : day_ms;
  return {.delay = window.size * (window.size_in_months ? 31 * day_ms : 1) + clock_change};
}

blueprint configure(const component_setup& setup) {
  const planner read(setup);
  const plan& checked = read.checked();
  const auto make = [shared = checked](const task_context& context) {
    plan checked = shared;
    checked.rounds_numbers = context.rounds_numbers;
    for (plan::call& call : checked.calls)
      call.function = context.rounds_numbers ? with_rounding(call.function) : call.function;
    const bool running = checked.window.type == window_rule::kind::running;
    return running ? make_running(checked) : make_windowed(checked, context.groups);
  };
  return {.structure = structure::keyed,
          .output = &table::table_type(),
          .fields = *checked.output_fields,
          .make = make,
          .partition = partition_noting_types(checked.key),
          .name_keys =
              [key = checked.key](const records& rows) {
                return key_reader(key).names(*detail::columns_or_table(rows));
              },
          .for_scan = std::bind_front(bounds_for_scan, checked.window),
          .state_layout = read.state_layout(),
          .inherits_state = true,
          .may_block = false,
          .types = read.output_types(),
          .takes_fragments = true};
}

}  // namespace
}  // namespace aggregate

component_type aggregate_type() {
  return {"aggregate",
          "Counts, sums and averages by key and window",
          {{"key",
            "a field, a list of fields, or names with their expressions; without, all records are one group"},
           {"compute", "each field's expression over count, sum, min, max, avg, stddev and the like"},
           {"window",
            "none (a running row per record), all, {size}, {size, every} or {gap}; `size` takes `offset` and "
            "`timezone`"},
           aggregate::key_type_check::help()},
          aggregate::configure};
}

}  // namespace meander
