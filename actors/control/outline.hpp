#pragma once

#include <functional>
#include <string>
#include <vector>

#include "actors/stream/job/job_record.hpp"

namespace meander {

/// Checks a description and gives its components, with nothing placed.
using outliner = std::function<result<std::vector<component_plan>>(const job_description&)>;

/// The components with nothing placed. A pinned component that names no node stays on `submitter`.
/// With `alone` the job is to run in one process, so `node`, `requires` and `replicas` are moot.
std::vector<component_plan> outline_components(const job_graph& graph, const std::string& submitter,
                                               bool alone);
job_record outline_job(const job_description& description, const job_graph& graph,
                       const std::string& submitter, bool alone);

}  // namespace meander
