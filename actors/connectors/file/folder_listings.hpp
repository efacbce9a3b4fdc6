#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/file/file_pattern.hpp"

namespace meander {

/// With the slash at its end.
std::string folder_prefix(const std::string& path);

/// Looks for what rotation has made of a file. Each folder is listed once, so an object serves one moment.
class folder_listings {
 public:
  explicit folder_listings(files& node_files) : files_(node_files) {}

  void clear() {
    listings_.clear();
    names_.clear();
  }

  /// The regular files in the path's folder.
  const std::vector<found_file>& neighbours(const std::string& path) {
    return list(folder_prefix(path)).files;
  }
  /// The path's folder and, for a symbolic link into another folder, that one.
  std::vector<std::string> home_folders(const std::string& path);
  /// The names that the file at this path has in its home folders, the path's own first.
  std::vector<std::string> names_of(const std::string& path);
  /// The files of a similar name in the home folders and directly below them, where logrotate's `olddir`
  /// usually lies. The file at the path is among them once, under that path.
  std::vector<found_file> relatives(const std::string& path);
  /// Whether it is named like a rotation of the file at `origin`, and no other file of that name is beside
  /// it.
  bool is_generation(const std::string& path, const std::string& origin);

 private:
  struct listing {
    std::vector<found_file> files;
    std::vector<std::string> subfolders;
  };

  const listing& list(const std::string& folder);
  const std::vector<std::string>& readable_names(const std::string& folder);

  files& files_;
  std::map<std::string, listing> listings_;
  std::map<std::string, std::vector<std::string>> names_;
};

}  // namespace meander
