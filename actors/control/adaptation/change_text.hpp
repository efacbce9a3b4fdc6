#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <meander/change.hpp>

namespace meander {

/// The changes in words, for the history.
std::string describe_changes(const std::vector<change>& changes);

/// A task's number, or "head".
std::string task_name(std::uint16_t task);

}  // namespace meander
