#pragma once

// Holds a job against the records that its files have now, which finds mistakes that build_graph() cannot.
// These checks may read a whole file, and their verdict changes with it, so they are for a job that is new or
// edited, and never for one that goes on. Both throw `job_error`, and require that the graph can be built.

#include <set>
#include <string>

#include "actors/data/job_graph.hpp"

namespace meander {

/// Refuses a field that no record has, and keys of unlike types among the first records.
void check_against_records(const job_description& job, const catalog& types, files& local);

/// The same for what a running job is to become. Only the components named in `readers` have their files
/// here.
void check_change_against_records(const job_description& running, const job_description& proposed,
                                  const catalog& types, files& local, const std::set<std::string>& readers);

}  // namespace meander
