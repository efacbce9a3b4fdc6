#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <meander/files.hpp>

namespace meander {

/// The last few mebibytes that were appended to a file. logrotate's `copytruncate` destroys what comes
/// between its two steps, and a checkpoint may have passed by then, so only memory still has it.
class recent_output {
 public:
  explicit recent_output(std::uint64_t offset = 0) : start_(offset) {}

  void add(std::string_view bytes);

  /// The offset of the oldest byte that is held.
  std::uint64_t start() const { return start_; }
  /// Requires an offset among those held.
  std::string_view from(std::uint64_t offset) const {
    return std::string_view(bytes_).substr(offset - start_);
  }
  /// Where the last whole line of a copy of the file ends. Nothing unless the copy ends with text that is
  /// held.
  std::optional<std::uint64_t> whole_lines_in(file& copy) const;

 private:
  std::uint64_t start_;
  std::string bytes_;
};

}  // namespace meander
