// Finds the names that a job takes from each file's header. Nodes that cannot see the file must agree on
// them, so they come from the description alone: each header is replaced by one stand-in field, which flows
// through the components as any field does, and a name that a component misses beside it is the header's.

#include <algorithm>
#include <cctype>

#include <meander/table.hpp>

#include "actors/engine/plan/job_graph_parts.hpp"
#include "actors/engine/plan/missed_fields.hpp"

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

void add_once(shape& names, const std::string& name) {
  if (!find_field(names, name)) names.push_back(name);
}

/// Such as "a" or "a.b". Quotes and brackets would have to be parsed.
bool is_plain_path(const std::string& name) {
  return std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter >= 0x80;
  });
}

std::string stand_in_for(const declaration& reader) {
  return std::string(stand_in_mark) + reader.name;
}

struct granted_field {
  detail::unknown_field missed;
  std::vector<std::string> suppliers;
};

/// Gives the missed field to each input that has one of its suppliers. Returns whether there was any.
bool grant(const granted_field& field, const std::map<std::uint16_t, stream_facts>& inputs, draft& graph) {
  const std::string& name = field.missed.name;
  bool has_granted = false;
  for (const auto& [input, facts] : inputs) {
    std::optional<shape>& fields = graph.outputs[input].fields;
    if (!fields || find_field(*fields, name)) continue;
    const std::vector<std::string> own = suppliers_among(*fields);
    if (std::ranges::find_first_of(own, field.suppliers) == own.end()) continue;
    fields->push_back(name);
    // So that its members are missed in turn.
    fields->push_back(detail::scalar_entry(detail::path_of_entry(name).value_or(name)));
    has_granted = true;
  }
  return has_granted;
}

/// Adds the component, granting it one missing field after another. Returns those.
std::vector<granted_field> add_granting(draft& graph, const declaration& declared) {
  std::map<std::uint16_t, stream_facts> inputs;
  for (const std::uint16_t input : declared.inputs) {
    if (input < graph.outputs.size()) inputs.emplace(input, graph.outputs[input]);
  }
  std::vector<granted_field> granted;
  const auto is_added = [&] {
    for (;;) {
      try {
        add_component(graph, declared);
        return true;
      } catch (const detail::unknown_field& missed) {
        granted_field field{missed, suppliers_among(missed.known)};
        if (!grant(field, inputs, graph)) return false;
        granted.push_back(std::move(field));
      } catch (const job_error&) {
        return false;  // A plug-in may check its input's fields in a way of its own.
      }
    }
  };
  if (!is_added()) {
    for (const auto& [input, facts] : inputs) graph.outputs[input].fields.reset();
    graph.notes[declared.name].seen.clear();
    add_component(graph, declared);
  }
  for (const auto& [input, facts] : inputs) graph.outputs[input] = facts;
  return granted;
}

class field_tracer {
 public:
  field_tracer(const catalog& types, const std::string& folder) : graph_{.types = types, .folder = folder} {}

  void add(const declaration& declared) {
    const std::string& type = declared.type->name;
    if (reads_a_file(declared)) graph_.notes[declared.name].stand_in = stand_in_for(declared);
    shape granted;
    for (const auto& [missed, suppliers] : add_granting(graph_, declared)) {
      granted.push_back(missed.name);
      const std::optional<std::string> member = detail::path_of_entry(missed.name);
      if (!member) note_use(missed.name, suppliers);
      if (suppliers.size() == 1 && (member || is_plain_path(missed.name)))
        add_once(found_[suppliers.front()].needed, member.value_or(missed.name));
    }
    if (type == "file_sink") note_columns(declared);

    std::optional<shape>& output = graph_.outputs.back().fields;
    if (output)
      std::erase_if(*output, [](const std::string& name) { return detail::path_of_entry(name).has_value(); });
    if (!output || suppliers_among(*output).empty()) return;
    std::erase_if(*output, [&](const std::string& name) { return find_field(granted, name).has_value(); });
    // Only where two headers meet can it be told which of them has a name.
    if (type == "lookup" || type == "join") output = shape{stand_in_for(declared)};
  }

  notes_by_component take() && { return std::move(found_); }

 private:
  void note_columns(const declaration& sink) {
    for (const std::uint16_t input : sink.inputs) {
      if (input >= graph_.outputs.size()) continue;
      const std::vector<std::string> suppliers =
          suppliers_among(graph_.outputs[input].fields.value_or(shape{}));
      for (const options& column : sink.entry["columns"].items()) note_use(column.text(), suppliers);
    }
  }

  void note_use(const std::string& name, const std::vector<std::string>& suppliers) {
    for (const std::string& supplier : suppliers) add_once(found_[supplier].used, name);
  }

  draft graph_;
  notes_by_component found_;
};

/// With its stand-in, and with the fields whose absence the reader reports itself.
shape fields_of_reader(const declaration& reader, const fields_by_reader& seen) {
  const auto found = seen.find(reader.name);
  shape fields = found != seen.end() ? found->second : shape{};
  fields.push_back(stand_in_for(reader));
  for (const std::string& name : own_fields(reader)) add_once(fields, name);
  for (const options& typed : reader.entry["types"].entries()) add_once(fields, typed.name());
  return fields;
}

/// Adds the fields to which a reader gives a type, and that it has not seen.
void add_unseen_typed(const declaration& reader, const fields_by_reader& seen,
                      std::vector<missed_field>& missed) {
  const auto found = seen.find(reader.name);
  shape fields = found != seen.end() ? found->second : shape{};
  for (const options& name : reader.entry["optional_fields"].items()) fields.push_back(name.text());
  for (const options& typed : reader.entry["types"].entries()) {
    if (find_field(fields, typed.name())) continue;
    missed.push_back({reader.name,
                      typed.name(),
                      "'" + reader.name + "' gives a type to '" + typed.name() + "', which no record has; " +
                          suggest(typed.name(), fields),
                      {reader.name}});
  }
}

}  // namespace

bool reads_a_file(const declaration& declared) {
  return declared.type->name == "file_source" || declared.type->name == "lookup";
}

std::vector<std::string> own_fields(const declaration& reader) {
  const options& entry = reader.entry;
  std::vector<std::string> names;
  for (const options& name : entry[!entry["table"]      ? "time"
                                   : entry["table_key"] ? "table_key"
                                                        : "key"]
                                 .items())
    names.push_back(name.text());
  return names;
}

std::vector<declaration> read_declarations(const job_description& job, const catalog& types) {
  return read_declarations(options(job.root).belonging_to("")["components"], types);
}

notes_by_component trace_fields(const std::vector<declaration>& declared, const catalog& types,
                                const std::string& folder) {
  const auto is_file_source = [](const declaration& each) { return each.type->name == "file_source"; };
  if (std::ranges::none_of(declared, is_file_source)) return {};
  field_tracer tracer(types, folder);
  try {
    for (const declaration& each : declared) tracer.add(each);
  } catch (const job_error&) {
    // Building the graph itself reports the mistake, in terms of the real fields.
  }
  return std::move(tracer).take();
}

}  // namespace meander::graph_parts

namespace meander {

std::vector<missed_field> find_missed_fields(const job_description& job, const job_description& spelled_as,
                                             const catalog& types, const fields_by_reader& seen) {
  using namespace graph_parts;
  const std::vector<declaration> declared = read_declarations(job, types);
  std::vector<missed_field> found;
  if (std::ranges::none_of(declared, reads_a_file)) return found;
  draft graph{.types = types,
              .folder = job.folder,
              .notes = trace_fields(read_declarations(spelled_as, types), types, spelled_as.folder)};
  for (const declaration& each : declared) {
    if (reads_a_file(each)) graph.notes[each.name].seen = fields_of_reader(each, seen);
    if (each.type->name == "file_source") graph_parts::add_unseen_typed(each, seen, found);
    for (auto& [missed, suppliers] : add_granting(graph, each)) {
      found.push_back({each.name, detail::path_of_entry(missed.name).value_or(missed.name), missed.what(),
                       std::move(suppliers)});
    }
  }
  return found;
}

}  // namespace meander
