#pragma once

#include <cstdint>

#include "actors/engine/plan/job_graph.hpp"
#include "apps/chaos/scenario.hpp"

namespace meander {

/// How long the nodes of a chaos run put up with silence.
inline constexpr duration chaos_heartbeat_timeout = std::chrono::milliseconds(400);

/// Faults for `cluster` that a correct job survives, all beginning within `length`. Only a
/// replica's sick disk has no end. The
/// same arguments give the same schedule on every machine.
fault_schedule random_schedule(std::uint64_t seed, const scenario& cluster, const job_graph& job,
                               duration length);

/// Migrations, splits and merges within `length`, each of which fits the job if those before it commit. They
/// do not depend on the seed's faults, nor those on them.
std::vector<timed_change> random_adaptations(std::uint64_t seed, const scenario& cluster,
                                             const job_graph& job, duration length);

/// Adds crashes at the failpoints of the plan's adaptations, each armed just before its adaptation.
void add_adaptation_crashes(std::uint64_t seed, scenario& plan, const job_graph& job);

}  // namespace meander
