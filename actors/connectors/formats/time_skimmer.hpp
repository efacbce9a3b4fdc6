#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <meander/time.hpp>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// Reads the times of plain CSV and JSON lines, several times as fast as their records can be read. It checks
/// nothing else, so it may give a time for a record that would be rejected.
class time_skimmer {
 public:
  /// Keeps the references.
  time_skimmer(const input_layout& layout, const input_hints& hints, time_reader& time);

  /// Adds the place and time of up to `limit` whole lines, and stops at one that must be read in full.
  /// Returns how much of the text it took.
  std::size_t skim(std::string_view text, std::size_t limit, std::uint64_t& last_place, source_output& out);

 private:
  // These give null where they are not certain.
  value time_in_csv(std::string_view line, bool may_have_quotes);
  value time_in_json(std::string_view line) const;

  const input_layout& layout_;
  time_reader& time_;
  std::optional<std::size_t> column_;
  /// The last name in the time's path.
  std::string_view key_;
  /// In JSON, `types` can turn one kind of value into the other.
  bool takes_text_ = true;
  bool takes_integers_ = true;
  std::vector<csv_cell> cells_;
  /// One cell, from which `time_` reads.
  table row_;
  value* cell_;
};

}  // namespace meander
