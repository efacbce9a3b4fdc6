#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <meander/time.hpp>

#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/formats/stop_index.hpp"

namespace meander {

/// Reads the times of plain CSV and JSON lines, several times as fast as their records can be read. It checks
/// nothing else, so it may give a time for a record that would be rejected.
class time_skimmer {
 public:
  /// Keeps the references.
  time_skimmer(const input_layout& layout, const input_hints& hints, time_reader& time);

  /// Adds the place and time of some whole lines, and stops at one that must be read in full. Returns how
  /// much of the text it took.
  std::size_t skim(std::string_view text, line_quota quota, std::uint64_t& last_place, source_output& out);

 private:
  /// Fills `found_` and `ends_` for the lines whose time it is certain of, and returns how many they are.
  std::size_t find_times(std::string_view text, line_quota quota, auto time_in);
  std::size_t find_csv_times(std::string_view text, line_quota quota);
  // These give nothing where they are not certain.
  std::string_view quoted_cell(std::string_view line, bool has_quotes);
  /// `stops` are the line's colons and backslashes, which count from `text`.
  value time_in_json(std::string_view line, const char* text, std::span<const std::uint16_t> stops) const;
  /// False if the line must be read in full.
  bool read_unusual(value content, timestamp& time);

  const input_layout& layout_;
  time_reader& time_;
  const time_parser& declared_times_;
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
  /// For each line, its time as it is written, and where the next begins.
  std::vector<value> found_;
  std::vector<std::uint16_t> ends_;
  arena spelled_;
  stop_index index_;
};

}  // namespace meander
