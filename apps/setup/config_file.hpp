#pragma once

#include <string>

#include "apps/setup/command.hpp"

namespace meander {

/// Adds what a YAML file says of each flag that `given` lacks. Its keys are the flags' names; a repeatable
/// flag takes a list, and one of the form K=V a map too. Paths are resolved against the file's folder.
/// Throws `job_error`, with file and line.
arguments with_config_file(arguments given, const std::string& path, const parameters& flags);

}  // namespace meander
