#pragma once

// A job is held against its files before it starts or changes. That leaves out standard input, what a
// followed file has yet to gain, and places where the files of several nodes meet. The fields that the job
// takes from those are listed in its record as unseen, and struck off as its readers report them.

#include <string>

#include "actors/control/cluster_state.hpp"
#include "actors/engine/plan/missed_fields.hpp"

namespace meander {

/// For a new job.
unseen_fields list_unseen_fields(const job_description& job, const job_graph& graph, const catalog& types);
/// For a job that goes on from `earlier`, whose records had the fields that it used.
unseen_fields list_unseen_fields(const job_record& job, const job_record& earlier, const catalog& types);

/// Holds a change against the fields that its readers have told of with their votes.
struct change_verdict {
  /// Why the change does not fit. Empty if it may.
  std::string misfit;
  /// What the job's list becomes with the change.
  unseen_fields unseen;
};
change_verdict judge_change(const job_record& job, const job_description& before,
                            const job_description& after, const cluster_state& cluster);

/// Strikes off the fields that have been reported. Returns why the job must fail, if one never will be.
std::string review_unseen_fields(job_record& job, const cluster_state& cluster);

}  // namespace meander
