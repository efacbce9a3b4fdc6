#include "file_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>

#include <meander/error.hpp>

namespace meander {
namespace {

constexpr std::string_view wildcards = "*?[";

/// A name such as "flows[1].csv" also stands for itself.
bool fits_part(const std::string& part, const std::string& name) {
  return part == name || ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

}  // namespace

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
  if (given.find("**") != std::string::npos)
    path.fail("`**` is not supported; write one `*` for each level of folders, as in logs/*/*.log");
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
