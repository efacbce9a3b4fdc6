// Finds the names that a job takes from each file's header. Nodes that cannot see the file must agree on
// them, so they come from the description alone: each header is replaced by one stand-in field, which flows
// through the components as any field does, and a name that a component misses beside it is the header's.

#include <algorithm>
#include <cctype>

#include <meander/table.hpp>

#include "actors/engine/plan/job_graph_parts.hpp"

namespace meander::graph_parts {
namespace {

constexpr std::string_view stand_in_mark{"\0header of ", 11};

/// The components whose stand-ins are among the fields.
std::vector<std::string> suppliers_among(const shape& fields) {
  std::vector<std::string> names;
  for (const std::string& field : fields) {
    if (field.starts_with(stand_in_mark)) names.push_back(field.substr(stand_in_mark.size()));
  }
  return names;
}

/// Such as "a" or "a.b". Quotes and brackets would have to be parsed.
bool is_plain_path(const std::string& name) {
  return std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter >= 0x80;
  });
}

class field_tracer {
 public:
  field_tracer(const catalog& types, const std::string& folder) : graph_{.types = types, .folder = folder} {}

  void add(const declaration& declared) {
    const std::string& type = declared.type->name;
    const std::string stand_in = std::string(stand_in_mark) + declared.name;
    if (type == "file_source" || type == "lookup") graph_.notes[declared.name].stand_in = stand_in;

    std::map<std::uint16_t, stream_facts> inputs;
    for (const std::uint16_t input : declared.inputs) {
      if (input < graph_.outputs.size()) inputs.emplace(input, graph_.outputs[input]);
    }
    const shape granted = configure(declared, inputs);
    for (const auto& [input, facts] : inputs) {
      graph_.outputs[input] = facts;
      if (type != "file_sink" || !facts.fields) continue;
      for (const options& column : declared.entry["columns"].items())
        note_use(column.text(), suppliers_among(*facts.fields));
    }

    std::optional<shape>& output = graph_.outputs.back().fields;
    if (output)
      std::erase_if(*output, [](const std::string& name) { return detail::path_of_entry(name).has_value(); });
    if (!output || suppliers_among(*output).empty()) return;
    std::erase_if(*output, [&](const std::string& name) { return find_field(granted, name).has_value(); });
    // Only where two headers meet can it be told which of them has a name.
    if (type == "lookup" || type == "join") output = shape{stand_in};
  }

  notes_by_component take() && { return std::move(found_); }

 private:
  /// Adds the component, granting it one missing field after another. Returns those.
  shape configure(const declaration& declared, const std::map<std::uint16_t, stream_facts>& inputs) {
    shape granted;
    for (;;) {
      try {
        add_component(graph_, declared);
        return granted;
      } catch (const detail::unknown_field& missed) {
        if (!grant(missed, inputs)) break;
        granted.push_back(missed.name);
      } catch (const job_error&) {
        break;  // A plug-in may check its input's fields in a way of its own.
      }
    }
    for (const auto& [input, facts] : inputs) graph_.outputs[input].fields.reset();
    add_component(graph_, declared);
    return granted;
  }

  bool grant(const detail::unknown_field& missed, const std::map<std::uint16_t, stream_facts>& inputs) {
    const std::vector<std::string> suppliers = suppliers_among(missed.known);
    const std::optional<std::string> member = detail::path_of_entry(missed.name);
    bool has_granted = false;
    for (const auto& [input, facts] : inputs) {
      std::optional<shape>& fields = graph_.outputs[input].fields;
      if (!fields || find_field(*fields, missed.name)) continue;
      const std::vector<std::string> own = suppliers_among(*fields);
      if (std::ranges::find_first_of(own, suppliers) == own.end()) continue;
      fields->push_back(missed.name);
      // So that its members are missed in turn.
      fields->push_back(detail::scalar_entry(member.value_or(missed.name)));
      has_granted = true;
    }
    if (!has_granted) return false;
    if (!member) note_use(missed.name, suppliers);
    if (suppliers.size() == 1 && (member || is_plain_path(missed.name)))
      add_once(found_[suppliers.front()].needed, member.value_or(missed.name));
    return true;
  }

  void note_use(const std::string& name, const std::vector<std::string>& suppliers) {
    for (const std::string& supplier : suppliers) add_once(found_[supplier].used, name);
  }

  static void add_once(shape& names, const std::string& name) {
    if (!find_field(names, name)) names.push_back(name);
  }

  draft graph_;
  notes_by_component found_;
};

}  // namespace

notes_by_component trace_fields(const std::vector<declaration>& declared, const catalog& types,
                                const std::string& folder) {
  const auto reads_a_file = [](const declaration& each) { return each.type->name == "file_source"; };
  if (std::ranges::none_of(declared, reads_a_file)) return {};
  field_tracer tracer(types, folder);
  try {
    for (const declaration& each : declared) tracer.add(each);
  } catch (const job_error&) {
    // Building the graph itself reports the mistake, in terms of the real fields.
  }
  return std::move(tracer).take();
}

}  // namespace meander::graph_parts
