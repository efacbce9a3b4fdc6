// Configures one component, and reads the options that every component takes.

#include <algorithm>
#include <exception>
#include <utility>

#include <meander/error.hpp>

#include "actors/engine/plan/job_graph_parts.hpp"
#include "actors/engine/plan/record_layout.hpp"

namespace meander::graph_parts {
namespace {

constexpr double lowest_rate = 1e-5;
constexpr double highest_rate = 1e12;
/// More than clocks drift, and less than any mistake of time zone.
constexpr std::chrono::minutes default_max_ahead{15};

std::optional<std::vector<std::string>> fields_fed_back(const draft& graph, const declaration& closer) {
  if (!closer.cycle) return std::nullopt;
  component_setup entering;
  for (const std::uint16_t input : closer.cycle->inputs) entering.inputs.push_back(graph.outputs[input]);
  entering.inputs.push_back({.fields = closer.cycle->computed});
  auto fields = entering.input_fields();
  // An object that is computed anew may have other members than it came with.
  for (const std::string& name : closer.cycle->computed) {
    const auto members = fields ? detail::members_of(name, *fields) : std::nullopt;
    if (members && !members->empty()) return std::nullopt;
  }
  return fields;
}

void check_has_output(const graph_component& producer, const options& input) {
  if (producer.blueprint.output != nullptr) return;
  input.fail("'" + producer.name + "' is a sink (" + producer.type + "), so it has no output");
}

std::vector<graph_input> read_inputs(const draft& graph, const declaration& declared) {
  const std::vector<options> written = declared.entry["input"].items();
  std::vector<graph_input> inputs;
  for (const std::uint16_t index : declared.inputs) {
    const bool feedback = index >= graph.components.size();
    if (!feedback) check_has_output(graph.components[index], written[inputs.size()]);
    inputs.push_back({.component = index, .feedback = feedback});
  }
  return inputs;
}

void check_role(const graph_component& component, const options& entry) {
  const bool is_source = component.blueprint.structure == structure::source;
  if (is_source && !component.inputs.empty()) {
    entry["input"].fail("'" + component.type + "' is a source, so it takes no input");
  }
  if (!is_source && component.inputs.empty()) {
    entry.fail("option 'input' is missing, and '" + component.type + "' is not a source");
  }
}

std::uint16_t read_tasks(const options& tasks, const graph_component& component) {
  if (!tasks) return 1;
  const auto count = static_cast<std::uint16_t>(tasks.integer_between(1, key_group_count));
  if (count > 1 && component.blueprint.structure == structure::source) {
    tasks.fail("a source runs as one task, since it decides the order of its records");
  }
  if (count > 1 && component.blueprint.structure == structure::sequential) {
    tasks.fail("with these options '" + component.type +
               "' is sequential: it runs as one task, which must see every record");
  }
  return count;
}

std::vector<std::string> read_nodes(const options& node, std::uint16_t tasks) {
  std::vector<std::string> names = read_node_names(node);
  if (node.type() == options::kind::scalar) names.resize(tasks, node.text());
  if (node && names.size() != tasks) {
    node.fail("the list has a length of " + std::to_string(names.size()) + ", but 'tasks' is " +
              std::to_string(tasks) + "; give one name, or one for each task");
  }
  return names;
}

bool has_live_input(const draft& graph, const graph_component& component) {
  if (component.inputs.empty()) return !component.blueprint.repeatable;
  return std::ranges::any_of(component.inputs, [&](graph_input in) {
    return !in.feedback && graph.components[in.component].has_live_input;
  });
}

/// What finite input gives must not depend on the clock, so there the option has no effect.
std::optional<std::chrono::milliseconds> read_max_ahead(const options& given,
                                                        const graph_component& component) {
  if (!component.blueprint.event_time) {
    if (given) given.fail("needs `time`, the field that holds the event time");
    return std::nullopt;
  }
  if (given && given.text() == "none") return std::nullopt;
  const std::chrono::milliseconds limit = given ? given.duration() : default_max_ahead;
  return component.has_live_input ? std::optional(limit) : std::nullopt;
}

bool read_unrepeatable(const options& repeatable, const graph_component& component) {
  if (!repeatable || repeatable.boolean()) return false;
  if (component.blueprint.structure != structure::stateless || component.blueprint.output == nullptr) {
    repeatable.fail("only a stateless function can be declared not repeatable, and '" + component.type +
                    "' is not one");
  }
  if (std::ranges::any_of(component.inputs, &graph_input::feedback)) {
    repeatable.fail(
        "a component that is not repeatable cannot take the input that closes a cycle; "
        "let a component before it take that input");
  }
  return true;
}

std::optional<double> read_rate(const options& rate) {
  if (!rate) return std::nullopt;
  const double per_second = rate.number();
  if (per_second < lowest_rate || per_second > highest_rate) {
    rate.fail("expected records per second, from 0.00001 to 1e12, not '" + rate.text() + "'");
  }
  return per_second;
}

}  // namespace

error_policy read_error_policy(const options& on_error) {
  if (!on_error) return error_policy::fail;
  if (on_error.type() == options::kind::map) return error_policy::dead_letter;
  const auto policy = static_cast<error_policy>(on_error.one_of({"fail", "skip", "dead_letter"}));
  if (policy == error_policy::dead_letter) on_error.fail("name the file, as in {dead_letter: bad.jsonl}");
  return policy;
}

std::vector<std::string> read_node_names(const options& node) {
  std::vector<std::string> names;
  for (const options& item : node.items()) {
    if (item.text().empty()) item.fail("a node's name cannot be empty");
    names.push_back(item.text());
  }
  return names;
}

std::map<std::string, std::string> read_labels(const options& required) {
  std::map<std::string, std::string> labels;
  const auto add = [&](const options& where, const std::string& key, const std::string& wanted) {
    if (key.empty()) where.fail("a label needs a name, as in 'gpu' or 'zone=east'");
    if (!labels.emplace(key, wanted).second) where.fail("the label '" + key + "' is listed twice");
  };
  if (required.type() == options::kind::map) {
    for (const options& label : required.entries()) add(label, label.name(), label ? label.text() : "");
    return labels;
  }
  for (const options& label : required.items()) {
    const std::string& text = label.text();
    const std::size_t equals = text.find('=');
    add(label, text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1));
  }
  return labels;
}

bool draft::has_timed_input(const graph_component& component) const {
  const auto timed = [this](graph_input in) {
    return in.feedback || (in.port == port::main && outputs[in.component].timed);
  };
  return !component.inputs.empty() && std::ranges::all_of(component.inputs, timed);
}

blueprint draft::configure(const component_type& type, const std::string& name, const options& entry,
                           std::vector<stream_facts> inputs) const {
  const auto own_notes = notes.find(name);
  try {
    return type.configure({.name = name,
                           .options = own_notes == notes.end() ? entry : own_notes->second.added_to(entry),
                           .inputs = std::move(inputs),
                           .folder = folder,
                           .files = sole_reader.empty() || sole_reader == name ? local_files : nullptr});
  } catch (const job_error&) {
    throw;
  } catch (const std::exception& error) {
    entry.fail(error.what());
  } catch (...) {
    entry.fail("'" + type.name + "' threw something that is not a std::exception");
  }
}

void draft::add(graph_component component, options entry) {
  const bool timed = component.blueprint.event_time || has_timed_input(component);
  blueprint& design = component.blueprint;
  if (design.output != nullptr) design.types.merge(member_types_of(*design.output));
  outputs.push_back({.fields = design.fields, .timed = timed, .types = design.types});
  components.push_back(std::move(component));
  entries.push_back(std::move(entry));
}

void add_component(draft& graph, const declaration& declared) {
  const options& entry = declared.entry;
  graph_component component{.name = declared.name, .type = declared.type->name};
  component.inputs = read_inputs(graph, declared);
  std::vector<stream_facts> inputs;
  inputs.reserve(component.inputs.size());
  const stream_facts fed_back{.fields = fields_fed_back(graph, declared),
                              .timed = graph.has_timed_input(component)};
  for (const graph_input in : component.inputs)
    inputs.push_back(in.feedback ? fed_back : graph.outputs[in.component]);
  component.blueprint = graph.configure(*declared.type, declared.name, entry, std::move(inputs));
  check_role(component, entry);

  component.tasks = read_tasks(entry["tasks"], component);
  component.nodes = read_nodes(entry["node"], component.tasks);
  component.required_labels = read_labels(entry["requires"]);
  component.on_error = read_error_policy(entry["on_error"]);
  component.has_live_input = has_live_input(graph, component);
  component.max_ahead = read_max_ahead(entry["max_ahead"], component);
  component.logs_results = read_unrepeatable(entry["repeatable"], component);
  read_operations(declared, component);
  if (component.blueprint.structure == structure::source) component.rate = read_rate(entry["rate"]);
  component.options_fingerprint = fingerprint_of_options(declared);
  graph.add(std::move(component), entry);
}

void check_feedback(const draft& graph) {
  for (std::size_t i = 0; i < graph.components.size(); ++i) {
    const graph_component& component = graph.components[i];
    const std::vector<options> written = graph.entries[i]["input"].items();
    for (std::size_t n = 0; n < component.inputs.size(); ++n) {
      const graph_input input = component.inputs[n];
      if (!input.feedback) continue;
      const graph_component& producer = graph.components[input.component];
      check_has_output(producer, written[n]);
      if (graph.has_timed_input(component) && !graph.outputs[input.component].timed) {
        written[n].fail("'" + producer.name +
                        "' feeds back records without event time, but the other inputs "
                        "have it; set 'time' on every source that leads into the cycle");
      }
    }
  }
}

}  // namespace meander::graph_parts
