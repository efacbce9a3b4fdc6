#pragma once

// What `meander chaos` prints.

#include <cstdint>
#include <optional>
#include <string>

#include "apps/chaos/verdict.hpp"

namespace meander {

struct chaos_report {
  std::optional<std::uint64_t> seed;
  trial_result undisturbed;
  trial_result disturbed;
  verdict found;
  /// The schedule, as a file that can be run again.
  std::string scenario_file;
  /// Where logs, data and outputs were kept. Empty if they were removed.
  std::string evidence_folder;
};

std::string report_text(const chaos_report& report);
std::string report_json(const chaos_report& report);

}  // namespace meander
