#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "actors/connectors/file/file_fingerprint.hpp"
#include "actors/connectors/formats/record_reader.hpp"

namespace meander {

/// How far some content has been read, and which file holds it now.
struct followed_file {
  enum class presence : std::uint8_t {
    named,
    /// The scan missed it. A listing can race with a renaming, so it gets one more look.
    missed,
    /// It was removed or moved away, and lives on in our descriptor.
    nameless,
  };
  enum class progress : std::uint8_t { behind, at_half_line, at_end };

  std::string path;
  /// The path that it had before any rotation.
  std::string origin;
  /// It has moved aside for another, so little more will be written to it.
  bool retired = false;
  std::uint64_t identity = 0;
  /// As of the last scan. Nothing beyond `seen` is read.
  std::int64_t modified_ns = 0;
  file_fingerprint seen;

  progress reached = progress::behind;
  /// Zeros before the text: a writer that does not append leaves them when its file is truncated.
  std::uint64_t hole = 0;
  text_input::mark consumed;
  /// While nothing is consumed, the layout is that of the file which had the path before.
  reading_state reading;

  // Not saved.
  presence present = presence::named;
  /// It may have changed unseen while the job was down.
  bool was_down = false;
  std::weak_ptr<file> opened;
  std::chrono::steady_clock::time_point changed_at = std::chrono::steady_clock::now();

  /// All but the layout.
  void serialize(auto& archive) {
    archive(path, origin, retired, identity, modified_ns, seen, reached, hole, consumed, reading.last_place,
            reading.nesting, reading.inside_long_line);
  }
};

struct followed_list {
  /// In the order in which they are read.
  std::vector<followed_file> files;
  /// Rotated files that are no newer than this were there before the job, which leaves them alone.
  std::int64_t old_rotations_ns = INT64_MIN;

  /// A position is logged with every step, so a layout that neighbours share is saved once.
  void serialize(auto& archive) {
    std::uint64_t count = files.size();
    archive(old_rotations_ns, count);
    for (std::size_t index = 0; index < count; ++index) {
      const bool loading = index == files.size();
      input_layout& layout = (loading ? files.emplace_back() : files[index]).reading.layout;
      bool shared = index > 0 && layout == files[index - 1].reading.layout;
      archive(files[index], shared);
      if (!shared || index == 0)
        archive(layout);
      else if (loading)
        layout = files[index - 1].reading.layout;
    }
  }
};

}  // namespace meander
