// From a join's options to its plan and blueprint.

#include <meander/detail/field_notes.hpp>

#include "actors/engine/operators/join/interval_join.hpp"
#include "actors/engine/operators/join/stand_in.hpp"
#include "actors/engine/operators/operator_types.hpp"

namespace meander {
namespace joining {
namespace {

std::array<join_key, 2> read_join_keys(const component_setup& setup, const shape& inputs) {
  const options key = setup.options["key"];
  const bool by_input = key.type() == options::kind::map;
  if (by_input) key.allow_only(inputs);
  const auto of = [&](std::size_t input) {
    return join_key::from(by_input ? key[inputs[input]] : key, setup.inputs[input].fields);
  };
  std::array keys{of(0), of(1)};
  keys[1].require_length_of(keys[0], key);
  return keys;
}

shape read_chosen_fields(const options& fields, const known_fields& known) {
  shape chosen;
  for (const options& field : fields.items()) {
    require_field(field, field.text(), known);
    if (find_field(chosen, field.text())) field.fail("'" + field.text() + "' is listed twice");
    chosen.push_back(field.text());
  }
  return chosen;
}

blueprint configure_join(const component_setup& setup) {
  const options& given = setup.options;
  shape inputs;
  for (const options& input : given["input"].items()) inputs.push_back(input.text());
  if (inputs.size() != 2) given["input"].fail("a join takes two inputs, as in [left, right]");
  for (std::size_t input = 0; input < 2; ++input) {
    if (setup.inputs[input].timed) continue;
    given["input"].fail("a join needs event time, and '" + inputs[input] +
                        "' has none; set `time` on its source");
  }

  join_plan plan{.keys = read_join_keys(setup, inputs),
                 .within = given["within"].duration().count(),
                 .keeps_unmatched = given["kind"] && given["kind"].one_of({"inner", "left"}) == 1,
                 .pairing = {.prefix = inputs[1] + "_"}};
  if (const options most = given["max_pairs"]) {
    if (most.integer() < 1) most.fail("it must be at least 1");
    plan.max_pairs = static_cast<std::size_t>(most.integer());
  }
  const auto& [left, right] = plan.keys;
  plan.key_types = aggregate::key_type_check(given, left.fields, inputs);
  for (std::size_t field = 0; field < left.names.size(); ++field) {
    if (left.names[field] == right.names[field]) plan.pairing.left_out.push_back(right.names[field]);
  }
  const known_fields& left_fields = setup.inputs[0].fields;
  const known_fields& right_fields = setup.inputs[1].fields;
  if (given["fields"]) plan.pairing.chosen = read_chosen_fields(given["fields"], right_fields);
  // Otherwise a record without a partner would lack the right-hand field that a name is meant for.
  if (!plan.keeps_unmatched || plan.pairing.chosen) plan.pairing.used = detail::field_notes::from(given).used;

  blueprint design;
  design.structure = structure::keyed;
  design.output = &table::table_type();
  if (left_fields && (right_fields || plan.pairing.chosen)) {
    design.fields = plan.pairing.known_paired(*left_fields, right_fields.value_or(shape{}));
  }
  design.types = plan.pairing.paired_types(setup.inputs[0], setup.inputs[1]);
  design.make = [plan](const task_context& task) { return make_interval_join(plan, task); };
  design.partition_by_input = {aggregate::partition_noting_types(left.fields, 0),
                               aggregate::partition_noting_types(right.fields, 1)};
  design.aligns_inputs = true;
  design.for_scan = std::bind_front(join_stand_in, plan.pairing, plan.within);
  design.state_layout = "join of " + inputs[0] + left.describe() + " and " + inputs[1] + right.describe() +
                        " within " + std::to_string(plan.within) + "ms";
  design.inherits_state = true;
  design.may_block = false;
  design.takes_fragments = true;
  return design;
}

}  // namespace
}  // namespace joining

component_type join_type() {
  return {"join",
          "Pairs the records of two inputs by key, within a span of event time",
          {{"key", "a field or a list of fields for both inputs, or each input's name with its own"},
           {"within", "how far apart two records' times may be"},
           {"kind", "inner (the default), or left, which keeps the first input's unmatched records"},
           {"fields", "the second input's fields to add, null without a match (default: all that it has)"},
           {"max_pairs", "the most pairs that a task may put out in one step (default: no limit)"},
           aggregate::key_type_check::help()},
          joining::configure_join};
}

}  // namespace meander
