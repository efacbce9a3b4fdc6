#include "actors/connectors/file/file_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

constexpr std::string_view wildcards = "*?[";

/// A name such as "flows[1].csv" also stands for itself.
bool fits_part(const std::string& part, const std::string& name) {
  return part == name || ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

/// The folders and all below them that are not hidden. Links may lead to one twice, or in a circle, so each
/// is taken once, under its shortest path.
std::vector<std::string> with_subfolders(files& node_files, std::vector<std::string> paths) {
  std::vector<std::string> folders;
  std::set<std::pair<std::uint64_t, std::int64_t>> seen;
  for (std::size_t next = 0; next < paths.size(); ++next) {
    const std::string path = paths[next];
    const auto details = inspect_if_allowed(node_files, path + '/');
    if (!details || details->regular) continue;
    // Another file system may use the same number, and a simulated one has none.
    if (details->identity != 0 && !seen.emplace(details->identity, details->modified_ns).second) continue;
    folders.push_back(path);
    for (const std::string& name : names_in(node_files, path + '/')) {
      if (!name.starts_with('.')) paths.push_back(path + '/' + name);
    }
  }
  return folders;
}

}  // namespace

std::optional<file_details> inspect_if_allowed(files& node_files, const std::string& path) {
  try {
    return node_files.inspect(path);
  } catch (const fatal_error&) {
    return std::nullopt;
  }
}

std::string folder_part(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::string name_part(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

bool in_name_order(const std::string& first, const std::string& second) {
  return ::strverscmp(first.c_str(), second.c_str()) < 0;
}

std::vector<std::string> names_in(files& node_files, const std::string& folder) {
  try {
    return node_files.list(folder);
  } catch (const fatal_error&) {
    if (const auto details = node_files.inspect(folder); !details || details->regular) return {};
    throw;
  }
}

std::string_view unrotated(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  const std::size_t suffix = name.find_first_of(".-_", name.find_last_not_of("0123456789.-_") + 1);
  const bool numbered = name.find_first_of("0123456789", suffix) != std::string_view::npos;
  return numbered ? name.substr(0, suffix) : std::string_view();
}

file_pattern::file_pattern(const component_setup& setup, const options& path) : path_(setup.path(path)) {
  const std::string& given = path.text();
  for (std::size_t at = given.find("**"); at != std::string::npos; at = given.find("**", at + 1)) {
    if ((at > 0 && given[at - 1] != '/') || given.compare(at, 3, "**/") != 0)
      path.fail("`**` stands for any number of whole folders, as in logs/**/*.log");
  }
  const std::size_t first = given.find_first_of(wildcards);
  has_wildcards_ = first != std::string::npos;
  base_ = path_;
  do {
    parts_.insert(parts_.begin(), name_part(base_));
    base_.resize(base_.size() - std::min(base_.size(), parts_.front().size() + 1));
  } while (has_wildcards_ && base_.find_first_of(wildcards) != std::string::npos &&
           !(setup.folder + '/').starts_with(base_ + '/'));
  base_ += '/';
}

bool file_pattern::matches_name(const std::string& path) const {
  return fits_part(parts_.back(), name_part(path));
}

std::string file_pattern::short_name(const std::string& path) const {
  return path.starts_with(base_) ? path.substr(base_.size()) : path;
}

std::vector<found_file> file_pattern::find(files& node_files, bool rotations) const {
  std::vector<std::string> paths{base_.substr(0, base_.size() - 1)};
  for (const std::string& part : parts_) {
    if (part == "**") {
      paths = with_subfolders(node_files, std::move(paths));
      continue;
    }
    const bool or_rotated = rotations && &part == &parts_.back();
    std::vector<std::string> deeper;
    for (const std::string& folder : paths) {
      for (const std::string& name : names_in(node_files, folder.empty() ? "/" : folder)) {
        const std::string former(or_rotated ? unrotated(name) : "");
        if (fits_part(part, name) || (!former.empty() && fits_part(part, former)))
          deeper.push_back(folder + '/' + name);
      }
    }
    paths = std::move(deeper);
  }
  std::ranges::sort(paths, in_name_order);
  std::vector<found_file> found;
  for (std::string& path : paths) {
    if (const auto details = node_files.inspect(path); details && details->regular)
      found.push_back({std::move(path), *details});
  }
  return found;
}

}  // namespace meander
