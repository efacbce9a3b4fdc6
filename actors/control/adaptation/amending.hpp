#pragma once

#include "actors/control/outline.hpp"

namespace meander {

/// Whether it sets options, or adds or removes a branch.
bool changes_description(const change& wanted);

/// Fills in the descriptions, new components and removed ones of `planned`, from those of its changes.
/// Throws `job_error` if the running job cannot take them.
void amend(job_record& job, const outliner& outline, adaptation& planned);

/// Whether records of the component `from` can reach the component `to`.
bool is_upstream(const job_record& job, const std::string& from, const std::string& to);

}  // namespace meander
