#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <meander/catalog.hpp>

#include "storage/base/result.hpp"

namespace meander {

struct loaded_plugin {
  std::string name;
  /// Of the whole file. Nodes compare it to know that they run the same build.
  std::uint64_t checksum = 0;
  /// The component types that it added, sorted.
  std::vector<std::string> types;
};

/// "flood" for "/usr/lib/libflood.so" and for "flood.so.1".
std::string plugin_name(std::string_view path);

/// Runs the library's code, and adds all of its types or none. The library stays loaded until the process
/// ends, so it may be loaded into further catalogs, but not after its file has changed.
result<loaded_plugin> load_plugin(const std::string& path, catalog& types);

/// The path of libNAME.so or NAME.so in the first folder that has one. A name holds only letters, digits, '_'
/// and '-', so a job can never point outside the folders.
result<std::string> find_plugin(std::string_view name, const std::vector<std::string>& folders);

}  // namespace meander
