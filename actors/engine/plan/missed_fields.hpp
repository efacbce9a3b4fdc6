#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// By the name of a `file_source` or `lookup`, as in field_census::fields().
using fields_by_reader = std::map<std::string, std::vector<std::string>>;

/// A field that a component uses, and that its input lacks.
struct missed_field {
  std::string component;
  /// A name, or a path such as "a.b".
  std::string name;
  /// The refusal, as the component words it.
  std::string message;
  /// Those whose records could bring the field.
  std::vector<std::string> readers;
};

/// What the job misses if its readers have only the fields `seen`. With none seen, that is every field that
/// it takes from its files. A running job's headers keep the spelling of the description `spelled_as`. Reads
/// no file, and throws `job_error` if the job cannot be built.
std::vector<missed_field> find_missed_fields(const job_description& job, const job_description& spelled_as,
                                             const catalog& types, const fields_by_reader& seen);

}  // namespace meander
