#pragma once

// What `check`, `run` and `submit` share.

#include "actors/stream/job/submission.hpp"
#include "apps/setup/installation.hpp"

namespace meander {

parameter job_file_operand();
parameter set_flag();
/// --resume, --drop-state and --fresh.
parameters start_flags();

job_description read_job(const arguments& given);
submit_options read_start(const arguments& given, submit_mode by_default);

struct checked_job {
  job_description description;
  installation types;
  job_graph graph;
};

/// Checks the job against this machine's plug-ins and files, and changes nothing. Throws `job_error`.
checked_job check_job(const arguments& given);

/// Their names.
std::vector<std::string> components_of_type(const job_graph& graph, std::string_view type);
/// Whether it has a `publish` or a `subscribe` component.
bool uses_brokers(const job_graph& graph);

}  // namespace meander
