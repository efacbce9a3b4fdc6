#pragma once

// No record of finite input is late, whatever its order. For that the runtime scans a finite source's times
// before the first record flows, and keeps the watermark behind every record that is still to come.

#include <memory>

#include <meander/blueprint.hpp>

namespace meander {

using source_maker = decltype(blueprint::make_source);

/// Says that a repeatable source ends. Call it once `make_source` is set.
///
/// The scan reads a second instance of the source, restored to the position of the first. `make_skimmer` can
/// make a faster one, for a source with event time. Its reads need only give `places` and `times`, and may
/// include records that the source itself would reject.
void declare_finite(blueprint& design, source_maker make_skimmer = {});

bool is_finite(const blueprint& design);

/// Requires is_finite(). Without a skimmer of its own, that is the source itself.
std::unique_ptr<source_operation> make_skimmer(const blueprint& design, const task_context& task);

}  // namespace meander
