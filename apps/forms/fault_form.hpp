#pragma once

// A fault as a map of options, such as {delay: n2, by: 50ms, for: 1s}. Scenario files, the fault command and
// the HTTP API all use this one form.

#include <string>
#include <string_view>
#include <vector>

#include <meander/change.hpp>
#include <meander/options.hpp>

#include "actors/runtime/faults/fault.hpp"

namespace meander {

/// Stands for every node in `heal: all`.
inline constexpr std::string_view all_nodes = "all";

/// `extra_keys` may be in the map too, and are left to the caller. Nodes' names are not checked. Throws
/// `job_error`, listing what is valid.
fault read_fault(const options& form, const std::vector<std::string>& extra_keys = {});
/// The inverse. Its first entry is the kind and the node.
options fault_form(const fault& strike);

/// For people: "delay n2 (by: 50ms, for: 1000ms)".
std::string describe(const fault& strike);
/// Likewise for a scenario's adaptation: "split sums (tasks: 4)".
std::string describe(const change& wanted);

/// Such as "1500ms", rounded down.
std::string milliseconds_text(duration length);

}  // namespace meander
