#include <algorithm>
#include <cctype>
#include <numeric>

#include <meander/options.hpp>

namespace meander {
namespace {

constexpr std::size_t few_names = 4;
constexpr std::size_t most_names_listed = 24;
/// Bounds the quadratic comparison; names are told apart long before this.
constexpr std::size_t longest_compared = 100;

std::string folded(std::string_view name) {
  std::string lower(name.substr(0, longest_compared));
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// The insertions, deletions, changes and swaps of neighbours that turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

/// Near are a name with a slip in at most every third letter, and one with a part missing or added.
const std::string* nearest(std::string_view unknown, const std::vector<std::string>& valid) {
  const std::string typed = folded(unknown);
  const std::string* best = nullptr;
  std::size_t best_distance = longest_compared + 1;
  for (const std::string& name : valid) {
    const std::string meant = folded(name);
    const std::size_t distance = edit_distance(typed, meant);
    const bool slip = distance <= (std::max(typed.size(), meant.size()) + 1) / 3;
    const bool part = std::min(typed.size(), meant.size()) >= 3 &&
                      (meant.find(typed) != std::string::npos || typed.find(meant) != std::string::npos);
    if ((slip || part) && distance < best_distance) {
      best = &name;
      best_distance = distance;
    }
  }
  return best;
}

std::string listed(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), most_names_listed);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += "'" + names[i] + "'";
  }
  if (shown < names.size()) text += " or one of " + std::to_string(names.size() - shown) + " more";
  return text;
}

}  // namespace

std::string suggest(std::string_view unknown, const std::vector<std::string>& valid) {
  std::vector<std::string> names = valid;
  // See detail::member_entry().
  std::erase_if(names, [](const std::string& name) { return name.find('\0') != std::string::npos; });
  if (names.empty()) return "there are none to choose from";
  const std::string* near = nearest(unknown, names);
  if (near == nullptr) return "expected " + listed(names);
  const std::string question = "did you mean '" + *near + "'?";
  const bool few = names.size() > 1 && names.size() <= few_names;
  return few ? question + " (expected " + listed(names) + ")" : question;
}

}  // namespace meander
