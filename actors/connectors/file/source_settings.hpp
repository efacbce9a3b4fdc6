#pragma once

// What the four ways of running a `file_source` have in common.

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <meander/detail/field_notes.hpp>
#include <meander/time.hpp>

#include "actors/connectors/file/file_pattern.hpp"
#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

struct follow_rule {
  std::optional<std::chrono::milliseconds> poll;
  /// A last line without a line end is read once its file has been unchanged for this long.
  std::optional<std::chrono::milliseconds> last_line_after;
};

struct source_settings {
  file_pattern pattern;
  input_hints hints;
  std::optional<time_reader> time;
  options declared_types;
  std::optional<follow_rule> follow;
  /// Its `needed` are only those that no check could look for before the job began.
  detail::field_notes notes;

  /// The same settings, with one of the pattern's files named in messages.
  source_settings for_file(const std::string& path) const;
};

/// The type that each CSV column got in the first file that had a value for it, which later files keep.
class settled_types {
 public:
  void learn(const input_layout& layout);
  void impose(input_layout& layout) const;
  std::vector<std::string> columns() const;

  void serialize(auto& archive) { archive(types_); }

 private:
  std::map<std::string, column_type> types_;
};

/// Gives a column the spelling that the job or an earlier file has for it, if only letter case
/// differs and no other column could be meant.
void respell_header(const source_settings& settings, const std::vector<std::string>& earlier,
                    std::vector<std::string>& columns);

/// Throws `fatal_error` if an edited job would give another letter case to columns that have been put out.
void require_same_spelling(const source_settings& settings, const std::vector<std::string>& columns);

/// Throws `job_error` if the job names a column that the header lacks.
void check_header(const source_settings& settings, const std::vector<std::string>& columns);

/// The whole layout of an input that starts with this sample.
input_layout study(input_sample sample, const source_settings& settings, const settled_types& earlier = {});

/// Whether enough of an input has been written to study it: its header and one record.
bool shows_layout(input_sample sample, const input_hints& hints);

/// "gauges.csv line 12", or "gauges.json record 12".
std::string describe_place(const std::string& name, std::uint64_t place);

/// Places must rise over a source's life, so a source of several files counts its records. This turns a
/// chunk's places within the file `name` into those after `counted`, and moves that on.
void count_places(source_output& chunk, const std::string& name, std::uint64_t& counted);

/// Throws `fatal_error`, with the nearest name, unless the path is that of a regular file.
file_details inspect_input(files& node_files, const std::string& path);
/// The same for the files of a pattern, of which there must be one.
std::vector<found_file> find_inputs(files& node_files, const file_pattern& pattern);

std::unique_ptr<source_operation> read_one_file(source_settings settings, const task_context& context);
std::unique_ptr<source_operation> read_matching_files(source_settings settings, const task_context& context);
std::unique_ptr<source_operation> follow_files(source_settings settings, const task_context& context);
std::unique_ptr<source_operation> read_standard_input(source_settings settings, const task_context& context);
/// For a scan. Requires that standard input is a regular file.
std::unique_ptr<source_operation> peek_at_standard_input(source_settings settings,
                                                         const task_context& context);

}  // namespace meander
