#pragma once

// Holds a job against the records that its files have now, which finds mistakes that build_graph() cannot.
// These checks may read a whole file, and their verdict changes with it, so they are for a job that is new or
// edited, and never for one that goes on. They throw `job_error`, and require that the graph can be built.

#include <set>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// Refuses a field that no record has, and keys of unlike types among the first records.
void check_against_records(const job_description& job, const catalog& types, files& local);

/// The same, and returns what is then known of each component's output. Dead-letter files have no entry.
std::vector<stream_facts> infer_from_records(const job_description& job, const catalog& types, files& local);

/// Refuses an edit after which a lookup or a join would give a file sink's field another letter case. A
/// source saves its spelling, and sees to that itself.
void check_resumed_spelling(const job_description& earlier, const job_description& edited,
                            const catalog& types, files& local);

/// Checks what a running job is to become, as check_against_records() does. Only the components named in
/// `readers` have their files here. Returns the fields of the first records of `source`, if it has any.
std::vector<std::string> check_change_against_records(const job_description& running,
                                                      const job_description& proposed, const catalog& types,
                                                      files& local, const std::set<std::string>& readers,
                                                      const std::string& source);

}  // namespace meander
