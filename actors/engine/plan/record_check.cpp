#include "actors/engine/plan/record_check.hpp"

#include <strings.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include <meander/error.hpp>

#include "actors/engine/plan/file_survey.hpp"

namespace meander {
namespace {

using graph_parts::declaration;
using graph_parts::draft;
using graph_parts::notes_by_component;
using graph_parts::reads_a_file;

/// How far a source reads to tell of its fields, where it cannot know which of the job's names are its own.
constexpr int most_looks_for_others = 64;

class surveyed_job {
 public:
  surveyed_job(const job_description& job, const catalog& types)
      : folder_(job.folder),
        types_(types),
        declared_(graph_parts::read_declarations(job, types)),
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
      if (!reads_a_file(each) || !is_wanted(each)) continue;
      std::vector<std::string> used = each.inputs.empty() ? used_from(each.name) : std::vector<std::string>();
      std::ranges::copy(graph_parts::own_fields(each), std::back_inserter(used));
      surveys_.try_emplace(each.name, each, std::move(used), types_, folder_, local);
    }
  }

  void note_column_types() {
    for (auto& [name, survey] : surveys_) notes_[name].types = survey.column_types();
  }

  /// Reads further into the source if the job has files that have not been surveyed.
  std::vector<std::string> fields_of(const std::string& source) {
    const auto own = surveys_.find(source);
    if (own == surveys_.end()) return {};
    const bool has_others = std::cmp_greater(std::ranges::count_if(declared_, reads_a_file), surveys_.size());
    for (int looks = 0; has_others && looks < most_looks_for_others && own->second.is_partial(); ++looks)
      own->second.read_on();
    return own->second.fields();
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

  std::vector<std::string> used_from(const std::string& component) const {
    const auto found = notes_.find(component);
    return found == notes_.end() ? std::vector<std::string>() : found->second.used;
  }

 private:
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
    kept.entries[number].fail("that would change the letter case of one of its fields");
  }
}

/// The known fields of what the sink writes in that graph, if it has the same file there.
shape written_by(const draft& graph, const graph_component& sink) {
  shape fields;
  for (const graph_component& each : graph.components) {
    if (each.name != sink.name || each.blueprint.writes != sink.blueprint.writes) continue;
    for (const graph_input input : each.inputs)
      std::ranges::copy(graph.outputs[input.component].fields.value_or(shape{}), std::back_inserter(fields));
  }
  return fields;
}

/// The names that a job takes from its lookups and joins.
shape spelled_by_pairing(const surveyed_job& job, const draft& graph) {
  shape names;
  for (const graph_component& each : graph.components) {
    if (!each.inputs.empty()) std::ranges::copy(job.used_from(each.name), std::back_inserter(names));
  }
  return names;
}

}  // namespace

void check_against_records(const job_description& job, const catalog& types, files& local) {
  surveyed_job checked(job, types);
  checked.survey(local, [](const declaration&) { return true; });
  checked.try_keys(checked.build());
}

std::vector<stream_facts> infer_from_records(const job_description& job, const catalog& types, files& local) {
  surveyed_job checked(job, types);
  checked.survey(local, [](const declaration&) { return true; });
  checked.note_column_types();
  const draft graph = checked.build();
  checked.try_keys(graph);
  return graph.outputs;
}

void check_resumed_spelling(const job_description& earlier, const job_description& edited,
                            const catalog& types, files& local) {
  std::optional<surveyed_job> before;
  std::optional<draft> was;
  surveyed_job after(edited, types);
  const auto any = [](const declaration&) { return true; };
  try {
    if (!after.pairs_other_names_than(before.emplace(earlier, types))) return;
    before->survey(local, any);
    was.emplace(before->build());
  } catch (const job_error&) {
    return;  // Its files or plug-ins have changed, so what it wrote is unknown.
  }
  after.survey(local, any);
  const draft now = after.build();
  const shape old_names = spelled_by_pairing(*before, *was);
  const shape new_names = spelled_by_pairing(after, now);
  for (std::size_t number = 0; number < now.components.size(); ++number) {
    const graph_component& sink = now.components[number];
    if (sink.type != "file_sink" || sink.blueprint.writes.front() == "-") continue;
    const shape old_fields = written_by(*was, sink);
    const shape new_fields = written_by(now, sink);
    for (const std::string& gone : old_fields) {
      if (find_field(new_fields, gone)) continue;
      for (const std::string& name : new_fields) {
        if (::strcasecmp(gone.c_str(), name.c_str()) != 0 || find_field(old_fields, name)) continue;
        if (!find_field(old_names, gone) && !find_field(new_names, name)) continue;
        now.entries[number].fail(
            "its field '" + gone + "' would become '" + name +
            "' in the middle of the file; keep that spelling in the job, or write to another path");
      }
    }
  }
}

std::vector<std::string> check_change_against_records(const job_description& running,
                                                      const job_description& proposed, const catalog& types,
                                                      files& local, const std::set<std::string>& readers,
                                                      const std::string& source) {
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
  return checked.fields_of(source);
}

}  // namespace meander
