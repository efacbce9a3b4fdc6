#include "apps/chaos/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

constexpr std::uint64_t examples_of_a_kind = 3;
constexpr std::size_t most_example_bytes = 200;

/// Each with its line feed, so that a missing one is a difference.
std::vector<std::string_view> split_records(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::string excerpt(std::string_view line) {
  if (line.size() > most_example_bytes) return std::string(line.substr(0, most_example_bytes)) + "...";
  return line.ends_with('\n') ? std::string(line.substr(0, line.size() - 1))
                              : std::string(line) + " (no line end)";
}

std::size_t longest_rising_run(const std::vector<std::size_t>& numbers) {
  std::vector<std::size_t> least_ends;
  for (const std::size_t number : numbers) {
    const auto place = std::ranges::lower_bound(least_ends, number);
    if (place == least_ends.end()) {
      least_ends.push_back(number);
    } else {
      *place = number;
    }
  }
  return least_ends.size();
}

}  // namespace

output_difference compare_outputs(std::string_view expected, std::string_view actual) {
  const std::vector<std::string_view> wanted = split_records(expected);
  output_difference found{.records = wanted.size()};
  if (expected == actual) return found;
  const auto count = [&](std::uint64_t& kind, const auto& example) {
    if (kind++ < examples_of_a_kind) found.examples.push_back(example());
  };

  // For each text, the expected lines that no actual one has matched yet, the first last.
  std::unordered_map<std::string_view, std::vector<std::size_t>> unmatched;
  for (std::size_t line = wanted.size(); line-- > 0;) unmatched[wanted[line]].push_back(line);

  const std::vector<std::string_view> got = split_records(actual);
  std::vector<std::size_t> matches;
  std::vector<std::size_t> strangers;
  for (std::size_t line = 0; line < got.size(); ++line) {
    const auto same = unmatched.find(got[line]);
    if (same == unmatched.end()) {
      strangers.push_back(line);
    } else if (same->second.empty()) {
      count(found.repeated,
            [&] { return fmt::format("repeated, at line {}: {}", line + 1, excerpt(got[line])); });
    } else {
      matches.push_back(same->second.back());
      same->second.pop_back();
    }
  }

  found.reordered = matches.size() - longest_rising_run(matches);
  if (const auto late = std::ranges::is_sorted_until(matches); late != matches.end()) {
    found.examples.push_back(fmt::format("reordered: line {} came after line {}: {}", *late + 1, late[-1] + 1,
                                         excerpt(wanted[*late])));
  }

  std::vector<std::size_t> missing;
  for (const auto& [text, lines] : unmatched) missing.insert(missing.end(), lines.begin(), lines.end());
  std::ranges::sort(missing);
  for (std::size_t i = 0; i < strangers.size(); ++i) {
    count(found.changed, [&] {
      return fmt::format("changed, at line {}: {} instead of {}", strangers[i] + 1,
                         excerpt(got[strangers[i]]),
                         i < missing.size() ? excerpt(wanted[missing[i]]) : "nothing");
    });
  }
  for (std::size_t i = strangers.size(); i < missing.size(); ++i) {
    count(found.lost,
          [&] { return fmt::format("lost, line {}: {}", missing[i] + 1, excerpt(wanted[missing[i]])); });
  }
  return found;
}

std::string difference_text(const output_difference& found) {
  return fmt::format("{} lost, {} repeated, {} reordered, {} changed", grouped(found.lost),
                     grouped(found.repeated), grouped(found.reordered), grouped(found.changed));
}

}  // namespace meander
