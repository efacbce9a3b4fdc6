#pragma once

#include <string>
#include <vector>

#include <meander/files.hpp>

#include "storage/base/disk.hpp"

namespace meander {

/// What a node lets its jobs touch. The default allows nothing.
struct file_access {
  /// Any path, whatever `roots` says.
  bool unrestricted = false;
  /// Absolute paths of the folders under which files may be read and written.
  std::vector<std::string> roots;
  bool standard_streams = false;

  /// For a job that runs in the user's own process.
  static file_access everything() { return {.unrestricted = true, .roots = {}, .standard_streams = true}; }
};

/// Gives components a disk, as far as the node allows. Thread-safe. The disk must outlive this object and
/// the files that it opens.
class node_files final : public files {
 public:
  node_files(disk& storage, file_access allowed);

  std::unique_ptr<file> open_to_read(const std::string& path) override;
  std::unique_ptr<file> open_to_write(const std::string& path) override;
  std::optional<file_details> inspect(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  void remove(const std::string& path) override;
  std::shared_ptr<void> lock(const std::string& path) override;

  std::optional<std::size_t> read_standard_input(std::span<char> into,
                                                 std::chrono::milliseconds patience) override;
  std::unique_ptr<file> peek_standard_input() override;
  void write_standard_output(std::string_view bytes) override;

 private:
  /// The path without symbolic links. Throws `fatal_error` unless that is under a root.
  std::string admit(const std::string& path) const;
  void admit_standard_streams() const;

  disk& disk_;
  file_access allowed_;
};

}  // namespace meander
