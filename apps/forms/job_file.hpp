#pragma once

// Turns a YAML job file into a description whose parts know their places. Only the YAML is checked here;
// build_graph() checks what it says. Every function throws `job_error`.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

inline constexpr std::size_t max_job_file_bytes = std::size_t{1} << 20;

/// Places name the file as `path` does. Each override is the argument of a --set, such as "weekly.tasks=4".
job_description read_job_file(const std::string& path, const std::vector<std::string>& overrides = {});

/// The same for a job file's bytes. `name` stands for the file in places, and `folder` is absolute.
job_description parse_job(std::string_view bytes, const std::string& name, std::string folder,
                          const std::vector<std::string>& overrides = {});

/// KEY=VALUE pairs, with values as for --set, as a map. Dotted keys stay whole, and an empty value is absent.
options parse_assignments(const std::vector<std::string>& assignments);

options without_keys(const options& map, const std::vector<std::string>& keys);

/// Another file in the YAML of job files, and the folder of its relative paths.
struct yaml_file {
  options root;
  std::string folder;
};

/// `noun`, such as "branch file", is for messages. An empty file is refused.
yaml_file read_yaml_file(const std::string& path, const std::string& noun);

}  // namespace meander
