#include "actors/data/record_check.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <meander/error.hpp>

#include "actors/data/file_survey.hpp"

namespace meander {
namespace {

using graph_parts::declaration;
using graph_parts::draft;
using graph_parts::notes_by_component;

class surveyed_job {
 public:
  surveyed_job(const job_description& job, const catalog& types)
      : folder_(job.folder),
        types_(types),
        declared_(graph_parts::read_declarations(options(job.root).belonging_to("")["components"], types)),
        notes_(graph_parts::trace_fields(declared_, types, folder_)) {}

  /// A running job's headers keep the spelling that it began with.
  void spell_as(const surveyed_job& other) { notes_ = other.notes_; }
  /// Whether a lookup or a join is asked for other names than in that job.
  bool pairs_other_names_than(const surveyed_job& other) const {
    return std::ranges::any_of(declared_, [&](const declaration& each) {
      return !each.inputs.empty() && used_from(each.name) != other.used_from(each.name);
    });
  }

  void survey(files& local, const std::function<bool(const declaration&)>& is_wanted) {
    for (const declaration& each : declared_) {
      const bool is_lookup = each.type->name == "lookup";
      if ((!is_lookup && each.type->name != "file_source") || !is_wanted(each)) continue;
      std::vector<std::string> used;
      if (is_lookup) {
        for (const options& column : each.entry[each.entry["table_key"] ? "table_key" : "key"].items())
          used.push_back(column.text());
      }
      surveys_.try_emplace(each.name, each, is_lookup ? used : used_from(each.name), types_, folder_, local);
    }
  }

  /// Reads only as far as it takes to find each field that the job names.
  draft build() {
    for (;;) {
      try {
        return build_from_what_is_seen();
      } catch (const detail::unknown_field& missed) {
        if (!find_another_field()) throw job_error(missed.what() + advice());
      } catch (const job_error&) {
        if (!find_another_field()) throw;
      }
    }
  }

  /// A task compares only the keys that it is given, so one that owns them all takes the first records.
  void try_keys(const draft& graph) {
    for (std::size_t number = 0; number < graph.components.size(); ++number) {
      const graph_component& keyed = graph.components[number];
      if (keyed.type != "join" && (keyed.type != "aggregate" || keyed.tasks == 1)) continue;
      try {
        try_on_samples(graph, keyed);
      } catch (const fatal_error& cause) {
        graph.entries[number].fail(cause.what());
      }
    }
  }

 private:
  std::vector<std::string> used_from(const std::string& component) const {
    const auto found = notes_.find(component);
    return found == notes_.end() ? std::vector<std::string>() : found->second.used;
  }

  draft build_from_what_is_seen() const {
    draft graph{.types = types_, .folder = folder_, .notes = notes_};
    for (const auto& [name, survey] : surveys_) graph.notes[name].seen = survey.fields();
    for (const declaration& each : declared_) graph_parts::add_component(graph, each);
    return graph;
  }

  /// Reads the files in turn. False if all have ended with nothing new.
  bool find_another_field() {
    for (bool is_any_left = true; std::exchange(is_any_left, false);) {
      for (auto& [name, survey] : surveys_) {
        if (!survey.is_partial()) continue;
        const std::size_t before = survey.fields().size();
        survey.read_on();
        if (survey.fields().size() != before) return true;
        is_any_left = true;
      }
    }
    return false;
  }

  std::string advice() const {
    const auto is_ragged = [](const auto& each) {
      return !each.second.has_header() && !each.second.fields().empty();
    };
    if (std::ranges::none_of(surveys_, is_ragged)) return "";
    return " (no record has it; if one may yet, list it in the `optional_fields` of what reads the file)";
  }

  /// What the component puts out for the first records of the files that lead to it.
  std::vector<records_ptr> try_on_samples(const draft& graph, const graph_component& component) {
    const task_context context{.component = component.name};
    const auto code = component.blueprint.make(context);
    std::vector<records_ptr> made;
    for (std::size_t number = 0; number < component.inputs.size(); ++number) {
      const graph_input input = component.inputs[number];
      if (input.feedback) continue;
      for (const records_ptr& rows : samples_of(graph, graph.components[input.component])) {
        const std::vector<std::uint16_t> inputs(rows->size(), static_cast<std::uint16_t>(number));
        step_output out;
        code->process({.rows = rows, .inputs = inputs}, out);
        if (out.rows) made.push_back(out.rows);
      }
    }
    return made;
  }

  const std::vector<records_ptr>& samples_of(const draft& graph, const graph_component& component) {
    const auto [entry, is_new] = samples_.try_emplace(component.name);
    std::vector<records_ptr>& samples = entry->second;
    if (!is_new) return samples;
    if (component.type == "filter" || component.type == "map") {
      samples = try_on_samples(graph, component);
      // Streams that part and meet again would double them each time.
      samples.resize(std::min(samples.size(), surveys_.size()));
    } else if (component.type == "file_source" && surveys_.contains(component.name)) {
      if (records_ptr rows = surveys_.at(component.name).sample()) samples.push_back(std::move(rows));
    }
    return samples;
  }

  const std::string& folder_;
  const catalog& types_;
  std::vector<declaration> declared_;
  notes_by_component notes_;
  std::map<std::string, file_survey> surveys_;
  std::map<std::string, std::vector<records_ptr>> samples_;
};

/// Unlike a source, a lookup or a join does not save how it spells its fields. It would change over at the
/// next recovery.
void keep_spelling(surveyed_job& proposed, const surveyed_job& running) {
  std::vector<stream_facts> respelled;
  try {
    respelled = proposed.build().outputs;
  } catch (const job_error&) {
    return;  // A lookup's file may have changed since it was loaded.
  }
  proposed.spell_as(running);
  const draft kept = proposed.build();
  for (std::size_t number = 0; number < respelled.size(); ++number) {
    const std::string& type = kept.components[number].type;
    if ((type != "lookup" && type != "join") || kept.outputs[number].fields == respelled[number].fields)
      continue;
    kept.entries[number].fail(
        "that would change the letter case of one of its fields, which takes a stop and a resume");
  }
}

}  // namespace

void check_against_records(const job_description& job, const catalog& types, files& local) {
  surveyed_job checked(job, types);
  checked.survey(local, [](const declaration&) { return true; });
  checked.try_keys(checked.build());
}

void check_change_against_records(const job_description& running, const job_description& proposed,
                                  const catalog& types, files& local, const std::set<std::string>& readers) {
  const surveyed_job before(running, types);
  const auto is_here = [&](const declaration& each) { return readers.contains(each.name); };
  surveyed_job checked(proposed, types);
  if (checked.pairs_other_names_than(before)) {
    surveyed_job spelled(proposed, types);
    spelled.survey(local, is_here);
    keep_spelling(spelled, before);
  }
  checked.spell_as(before);
  // Not a lookup: its table is part of its state, whatever has become of the file.
  checked.survey(local, [&](const declaration& each) { return is_here(each) && each.inputs.empty(); });
  checked.try_keys(checked.build());
}

}  // namespace meander
