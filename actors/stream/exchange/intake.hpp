#pragma once

// A producer waits while a consumer has a window of its fragments untaken. That alone cannot deadlock: all
// streams of a step share one order, and every task passes on each cut, so the task that is furthest behind
// can always go on. A task that gathers whole steps breaks this, since it says nothing until its producers
// have finished the step. So no task that merges its output with another input may hold a producer up.

#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/job/job_record.hpp"

namespace meander {

/// How a component's tasks take steps that come in fragments.
struct step_intake {
  /// They put each step together before they work on it.
  bool gathers = false;
  /// Producers send them any number of fragments.
  bool is_unmetered = false;
};

/// Whether its operations can be given a step in several calls.
bool takes_slices(const blueprint& design);

/// By component.
std::vector<step_intake> intakes_of(const job_graph& graph, const job_record& plan);

}  // namespace meander
