#pragma once

// How adaptations edit a job's description. Each function throws `job_error`, and checks only what
// build_graph() could not tell from the result.

#include <optional>
#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// The time to which change::settings of a `set` take the watermark back, if they do.
std::optional<timestamp> watermark_in(const options& settings);

/// Applies those settings. With `sets_watermark_back`, `watermark` is checked and is no option. Later
/// mistakes in them are placed at "set COMPONENT.OPTION".
job_description with_settings(const job_description& job, const std::string& component,
                              const options& settings, bool sets_watermark_back = false);

/// Appends `components`. One without a type is a copy of `component`, but for its `node`, with its own
/// options applied as settings. One with a type and no input reads `component`.
job_description with_branch(const job_description& job, const std::string& component,
                            const options& components);

/// Ignores names that are not written in the description, such as those of dead-letter sinks.
job_description without_components(const job_description& job, const std::vector<std::string>& names);

}  // namespace meander
