#pragma once

// What component code may throw. While a record is being processed, any exception but `unavailable` and
// `fatal_error` rejects that record, which then follows the component's `on_error`. At other times it
// fails the job.

#include <stdexcept>
#include <string>

namespace meander {

/// The job's description is wrong. The message starts with the place, as in "rivers.yaml:7: ".
class job_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// This record is bad; others may be fine.
class record_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something outside the job is out of order, such as a full disk. The task starts again from its
/// checkpoint once the cause is gone, and no record is skipped.
class unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fails the job, whatever `on_error` says.
class fatal_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace meander
