#pragma once

#include "apps/chaos/verdict.hpp"

namespace meander {

/// Adds to `found` how the disturbed run's subscribers fared. Does nothing if it had no brokers.
void judge_events(const trial_job& job, const trial_result& undisturbed, const trial_result& disturbed,
                  verdict& found);

}  // namespace meander
