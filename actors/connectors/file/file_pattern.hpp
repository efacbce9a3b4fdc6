#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>

namespace meander {

struct found_file {
  std::string path;
  file_details details;
};

std::string folder_part(const std::string& path);
std::string name_part(const std::string& path);

/// By name, with numbers by their value: "part-2" comes before "part-10".
bool in_name_order(const std::string& first, const std::string& second);

/// Nothing also for a link that leads out of the allowed folders, which is none of the job's business.
std::optional<file_details> inspect_if_allowed(files& node_files, const std::string& path);

/// The names in a folder; none if there is no such folder.
std::vector<std::string> names_in(files& node_files, const std::string& folder);

/// What is left of a name such as "app.log.1", "app.log-20170105" or "app.log.2.gz" without the part that
/// rotation added. Empty for any other name.
std::string_view unrotated(std::string_view name);

/// A path whose parts may hold the shell's `*`, `?` and `[...]`, or be `**` for any number of folders.
class file_pattern {
 public:
  /// From an option. Only what is written there can be a wildcard, not the name of the job's folder.
  file_pattern(const component_setup& setup, const options& path);

  const std::string& path() const { return path_; }
  bool has_wildcards() const { return has_wildcards_; }

  /// The regular files that match, in name order. With `rotations`, also those that once did.
  std::vector<found_file> find(files& node_files, bool rotations = false) const;
  /// Whether a file in one of the pattern's folders matches by its own name.
  bool matches_name(const std::string& path) const;
  /// Whether any path does, judging by its name and the folder in which matching starts.
  bool may_match(const std::string& path) const { return path.starts_with(base_) && matches_name(path); }
  /// For messages: the path from the first wildcard's folder on.
  std::string short_name(const std::string& path) const;

 private:
  std::string path_;
  bool has_wildcards_;
  std::string base_;  ///< The folder in which matching starts, with a slash at its end.
  std::vector<std::string> parts_;
};

}  // namespace meander
