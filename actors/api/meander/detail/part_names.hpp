#pragma once

// The names of the parts of a file sink that rolls. Its blueprint lists only the first among its `writes`.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

namespace meander::detail {

/// Where the extension of a path starts, or its end.
inline std::size_t stem_end(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
}

/// "out/hits-000007.csv" for the 7th part of "out/hits.csv".
inline std::string part_path(std::string path, std::uint64_t part) {
  constexpr std::size_t least_digits = 6;
  const std::string number = std::to_string(part);
  path.insert(stem_end(path),
              '-' + std::string(least_digits - std::min(least_digits, number.size()), '0') + number);
  return path;
}

struct part_name {
  std::string whole;
  std::uint64_t number = 0;
};

/// The inverse of part_path(). Nothing for a path that it cannot have made.
inline std::optional<part_name> parse_part_path(const std::string& path) {
  const std::size_t end = stem_end(path);
  const std::size_t dash = path.rfind('-', end);
  if (dash == std::string::npos) return std::nullopt;
  part_name found{path.substr(0, dash) + path.substr(end)};
  std::from_chars(path.data() + dash + 1, path.data() + end, found.number);
  return part_path(found.whole, found.number) == path ? std::optional(found) : std::nullopt;
}

}  // namespace meander::detail
