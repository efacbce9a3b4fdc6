#pragma once

// Who heeds a component's watermark. Branches do not count: they come and go at no agreed step, and a replay
// must not depend on them.

#include <cstdint>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/job/job_record.hpp"

namespace meander {

bool is_in_branch(const job_record& plan, std::size_t component);

/// Whether anything after `maker` may go by event time.
bool watermark_matters(const job_graph& graph, const job_record& plan, std::uint16_t maker);

/// A promise (see finite_time.hpp) is about times that the records do not have yet, so it must not fire a
/// timer.
bool may_promise(const job_graph& graph, const job_record& plan, std::uint16_t source);

}  // namespace meander
