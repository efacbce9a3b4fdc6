#pragma once

#include <string>

#include "actors/control/cluster_state.hpp"
#include "actors/stream/job/status.hpp"

namespace meander {

/// A job's status, with the reason if it waits. `store_trouble` is why the store cannot be written, if so.
job_status describe_job(const job_record& job, const cluster_state& cluster,
                        const std::string& store_trouble);

}  // namespace meander
