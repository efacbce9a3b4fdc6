#pragma once

// What a `file_sink` that rolls and one that does not have in common.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <meander/operation.hpp>

#include "actors/connectors/file/file_fingerprint.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/formats/row_writer.hpp"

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
  bool shared = false;
  std::optional<char> delimiter;
  std::optional<csv_quoting> quoting;
  std::vector<std::string> columns;
  std::optional<roll_rule> roll;

  writing_state blank_text() const {
    return {
        .columns = columns, .delimiter = delimiter.value_or(','), .quoting = quoting.value_or(csv_quoting{})};
  }
};

/// A sink's operation::output_seal(): what it had written at its last checkpoint.
struct sink_seal {
  static constexpr std::uint64_t version = 1;

  std::uint64_t part = 0;
  file_fingerprint written;
  /// Otherwise a crash may have left more than this.
  bool complete = false;

  void serialize(auto& archive) {
    bool unused = false;
    archive(part, written, complete, unused);
  }
};

/// A file from before the job, which the sink is to replace. A node may freeze before its sink starts, and
/// wake to find a successor's output. So a shared sink first saves what it found, and replaces that only once
/// records show that it was not superseded, and only if the file is still the same.
struct earlier_file {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  /// Calls `destroy` if the file is still the same. A node may freeze just before that call, so it holds a
  /// `shared` file's lock, for which a successor then waits.
  void if_unchanged(files& node_files, bool shared, const std::function<void()>& destroy) const;
  void serialize(auto& archive) { archive(path, size, modified_ns); }
};

/// For operation::output_seal(). A sink that appends cannot vouch for what it found.
std::string seal_bytes(const sink_settings& settings, const sink_seal& seal);

/// The seal of the discarded run whose output this one may replace, if there was one.
std::optional<sink_seal> inherited_seal(const task_context& context);

/// Throws `fatal_error` unless the existing file is one that the seal vouches for.
void require_own_output(const std::optional<sink_seal>& inherited, file& existing, const std::string& path);

/// Whether there is a file at the path that starts with these bytes.
bool starts_with(files& node_files, const std::string& path, const file_fingerprint& written);

/// For a restored sink whose file is not as it left it. Throws `fatal_error`, unless the job was resumed and
/// nothing stands in the way of a new file.
void require_leave_to_begin_anew(const task_context& context, const std::string& path, std::uint64_t written);

/// Throws `job_error` if the change sets an option of this sink that its written header has fixed.
void keep_header(const change& proposed, const std::string& sink, const writing_state& text);

std::unique_ptr<operation> write_one_file(sink_settings settings, const task_context& context);
std::unique_ptr<operation> write_parts(sink_settings settings, const task_context& context);

}  // namespace meander
