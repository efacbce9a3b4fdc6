#pragma once

#include <string>
#include <string_view>

#include "actors/simulation/mounted_disk.hpp"
#include "storage/base/disk.hpp"

namespace meander {

/// Stands for the job file's folder.
inline constexpr const char* test_folder = shared_folder;

// Both resolve a relative path against test_folder.

/// Durably replaces the file, and makes its folders. Throws `fatal_error`.
void write_test_file(disk& files, const std::string& path, std::string_view bytes);
result<std::string> read_test_file(disk& files, const std::string& path);

}  // namespace meander
