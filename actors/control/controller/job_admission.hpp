#pragma once

#include <cstddef>

#include "actors/stream/job/job_record.hpp"
#include "actors/stream/job/submission.hpp"

namespace meander {

struct admission {
  /// Its incarnation is 0 if it needs a new one.
  job_record job;
  submit_receipt receipt;
};

/// Decides what a submitted job makes of the `earlier` one of its name, if there is one. `at_rest` says that
/// none of that job's tasks is running.
result<admission> admit(job_record outline, const submit_options& how, const job_record* earlier,
                        bool at_rest, std::size_t members);

}  // namespace meander
