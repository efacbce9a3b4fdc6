#pragma once

// The component types of this process: the built-ins, and plug-ins. Only the operator names libraries and
// folders; a job names a plug-in, which must be among them. Failures are thrown.

#include <string>
#include <vector>

#include "actors/control/node/node_settings.hpp"
#include "actors/engine/plan/job_graph.hpp"
#include "apps/setup/command.hpp"

namespace meander {

struct installation {
  installed_types installed;
  /// The absolute path of each plug-in that was loaded.
  std::vector<std::string> files;
};

/// --plugin and --plugin-dir.
parameters plugin_flags();

/// Loads each --plugin, then every plug-in of another name in the folders.
installation install_everything(const arguments& given);
/// Loads each --plugin, then those of the folders that the job names.
installation install_for(const job_description& job, const arguments& given);

}  // namespace meander
