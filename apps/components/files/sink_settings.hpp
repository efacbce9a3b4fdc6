#pragma once

// What a `file_sink` that rolls and one that does not have in common.

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <meander/operation.hpp>

#include "file_print.hpp"
#include "row_writer.hpp"

namespace meander {

enum class if_exists : std::uint8_t { fail, append, replace };

struct roll_rule {
  std::optional<std::uint64_t> bytes;
  std::optional<std::chrono::milliseconds> every;
};

struct sink_settings {
  std::string path;
  file_format format = file_format::jsonl;
  if_exists existing = if_exists::fail;
  bool escape_formulas = true;
  std::optional<char> delimiter;
  std::vector<std::string> columns;
  std::optional<roll_rule> roll;

  writing_state blank_text() const { return {.columns = columns, .delimiter = delimiter.value_or(',')}; }
};

/// A sink's operation::output_seal(): what it had written at its last checkpoint.
struct sink_seal {
  static constexpr std::uint64_t version = 1;

  std::uint64_t part = 0;
  file_print written;
  /// Otherwise a crash may have left more than this.
  bool complete = false;
  /// The input has ended, so no later part is the job's.
  bool is_last_part = false;

  void serialize(auto& archive) { archive(part, written, complete, is_last_part); }
};

/// The seal of the discarded run whose output this one may replace, if there was one.
std::optional<sink_seal> inherited_seal(const task_context& context);

/// Throws `fatal_error` unless the existing file is one that the seal vouches for.
void require_own_output(const std::optional<sink_seal>& inherited, file& existing, const std::string& path);

/// Opens the file that a restored sink was writing. Throws `fatal_error` if it is gone.
std::unique_ptr<file> reopen_output(files& node_files, const std::string& path);

/// Throws `job_error` if the change sets an option of this sink that its written header has fixed.
void keep_header(const change& proposed, const std::string& sink, const writing_state& text);

/// "out-000003.jsonl" for part 3 of "out.jsonl".
std::string part_path(const std::string& path, std::uint64_t part);

std::unique_ptr<operation> write_one_file(sink_settings settings, const task_context& context);
std::unique_ptr<operation> write_parts(sink_settings settings, const task_context& context);

}  // namespace meander
