#pragma once

// Holds a job against the records that its files have now, which finds mistakes that build_graph() cannot.
// These checks may read a whole file, and their verdict changes with it, so they are for a job that is new or
// edited, and never for one that goes on. They throw `job_error`, and require that the graph can be built.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// Refuses a field that no record has, and keys of unlike types among the first records.
void check_against_records(const job_description& job, const catalog& types, files& local);

/// Refuses an edit after which a lookup or a join would give a file sink's field another letter case. A
/// source saves its spelling, and sees to that itself.
void check_resumed_spelling(const job_description& earlier, const job_description& edited,
                            const catalog& types, files& local);

/// Checks what a running job is to become, as check_against_records() does. Only the components named in
/// `readers` have their files here. If the job has other files too, returns the fields of the first records
/// of `source`.
std::vector<std::string> check_change_against_records(const job_description& running,
                                                      const job_description& proposed, const catalog& types,
                                                      files& local, const std::set<std::string>& readers,
                                                      const std::string& source);

using fields_by_reader = std::map<std::string, std::vector<std::string>>;

/// Why the change does not fit the fields that its sources and lookups have told of. Empty if it does, or if
/// the running job does not either. Reads no file.
std::string misfit_of_change(const job_description& running, const job_description& proposed,
                             const catalog& types, const fields_by_reader& seen);

}  // namespace meander
