#include "actors/connectors/file/folder_listings.hpp"

#include <algorithm>

#include <meander/error.hpp>

namespace meander {

std::string folder_prefix(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

const folder_listings::listing& folder_listings::list(const std::string& folder) {
  if (const auto known = listings_.find(folder); known != listings_.end()) return known->second;
  listing found;
  for (const std::string& name : names_in(files_, folder)) {
    const auto details = inspect_if_allowed(files_, folder + name);
    if (details && details->regular) found.files.push_back({folder + name, *details});
    if (details && !details->regular) found.subfolders.push_back(folder + name + '/');
  }
  return listings_[folder] = std::move(found);
}

const std::vector<std::string>& folder_listings::readable_names(const std::string& folder) {
  const auto [entry, is_new] = names_.try_emplace(folder);
  try {
    if (is_new) entry->second = files_.list(folder);
  } catch (const fatal_error&) {
    // It is a pipe, or another user's folder.
  }
  return entry->second;
}

std::vector<std::string> folder_listings::home_folders(const std::string& path) {
  std::vector<std::string> homes{folder_prefix(path)};
  // A node resolves a link before the ".." that follows it.
  const std::string around_target = path + "/../";
  const auto own = inspect_if_allowed(files_, homes.front());
  const auto other = inspect_if_allowed(files_, around_target);
  if (own && other && own->identity != other->identity) homes.push_back(around_target);
  return homes;
}

std::vector<std::string> folder_listings::names_of(const std::string& path) {
  std::vector<std::string> names{name_part(path)};
  const auto present = inspect_if_allowed(files_, path);
  if (!present) return names;
  for (const std::string& home : home_folders(path)) {
    for (const found_file& each : list(home).files) {
      if (each.details.identity == present->identity && name_part(each.path) != names.front())
        names.push_back(name_part(each.path));
    }
  }
  return names;
}

std::vector<found_file> folder_listings::relatives(const std::string& path) {
  // "app" for "app.log". A link's target may have a date anywhere in its name.
  std::vector<std::string> stems;
  for (const std::string& name : names_of(path))
    stems.push_back(name.substr(0, name.find_first_of(stems.empty() ? "." : ".0123456789", 1)));
  const auto is_similar = [&](const std::string& name) {
    return std::ranges::any_of(stems, [&](const std::string& stem) { return name.starts_with(stem); });
  };

  const auto present = inspect_if_allowed(files_, path);
  std::vector<found_file> found;
  const auto add = [&](const found_file& each) {
    if (each.path == path || !present || each.details.identity != present->identity) found.push_back(each);
  };
  for (const std::string& home : home_folders(path)) {
    const listing& near = list(home);
    for (const found_file& each : near.files) {
      if (is_similar(name_part(each.path))) add(each);
    }
    for (const std::string& folder : near.subfolders) {
      for (const std::string& name : readable_names(folder)) {
        const auto details = is_similar(name) ? inspect_if_allowed(files_, folder + name) : std::nullopt;
        if (details && details->regular) add({folder + name, *details});
      }
    }
  }
  return found;
}

bool folder_listings::is_generation(const std::string& path, const std::string& origin) {
  const std::string name = name_part(path);
  const std::string former(unrotated(name));
  if (std::ranges::count(names_of(origin), former) == 0) return false;
  const auto beside = inspect_if_allowed(files_, folder_prefix(path) + former);
  const auto current = inspect_if_allowed(files_, origin);
  return !beside || (current && current->identity == beside->identity);
}

}  // namespace meander
