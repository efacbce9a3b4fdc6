#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace meander {

/// How an output differs from the one expected. A line is a record.
struct output_difference {
  std::uint64_t records = 0;  ///< Expected.
  std::uint64_t lost = 0;
  std::uint64_t repeated = 0;
  /// The fewest records that would have to move.
  std::uint64_t reordered = 0;
  /// Records that are not among those expected. Each stands for one that is missing, which is then not
  /// `lost`.
  std::uint64_t changed = 0;
  /// The first few of each kind.
  std::vector<std::string> examples;

  /// Only if the bytes are the same.
  bool none() const { return lost + repeated + reordered + changed == 0; }
};

output_difference compare_outputs(std::string_view expected, std::string_view actual);
/// "2 lost, 0 repeated, 0 reordered, 1 changed".
std::string difference_text(const output_difference& found);

}  // namespace meander
